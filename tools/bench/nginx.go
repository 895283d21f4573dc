//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// The replies that nginx serves.
const (
	smallPath = "/small" // two bytes, to any method
	largePath = "/large"
	largeMB   = 1
	bytesInMB = 1e6
)

// One process and no master, so that stopping it freezes the whole server.
const nginxConfig = `daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 16384; }
http {
    access_log off;
    sendfile on;
    client_max_body_size 0;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {
        listen %s backlog=16384;
        root .;
        location = /small { return 200 "ok"; }
    }
}
`

// nginx is the target of every run.
type nginx struct {
	*proc.Process
	url string
}

func startNginx(ctx context.Context, dir string) (*nginx, error) {
	program, err := find("nginx")
	if err != nil {
		return nil, err
	}
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	address, config := fmt.Sprintf("127.0.0.1:%d", port), filepath.Join(dir, "nginx.conf")
	if err := errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, nginxConfig, address), 0o600),
		os.WriteFile(filepath.Join(dir, largePath), make([]byte, largeMB*bytesInMB), 0o600),
		raiseFileLimit(),
	); err != nil {
		return nil, err
	}
	var log proc.Tail
	process, err := proc.Start(proc.Command{Args: []string{program, "-e", "stderr", "-p", dir, "-c", config}, Stderr: &log})
	if err != nil {
		return nil, err
	}
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return &nginx{process, "http://" + address}, nil
		}
		select {
		case <-process.Done():
			return nil, fmt.Errorf("nginx did not start:%s", &log)
		case <-ctx.Done():
			process.Stop(time.Second)
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// raiseFileLimit gives children the hard limit; Go raises only its own.
func raiseFileLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// freeze stops the server for about d, and returns for how long it really did.
func (n *nginx) freeze(d time.Duration) (time.Duration, error) {
	if err := n.Signal(syscall.SIGSTOP); err != nil {
		return 0, err
	}
	stopped := time.Now()
	time.Sleep(d)
	return time.Since(stopped), n.Signal(syscall.SIGCONT)
}
