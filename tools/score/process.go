package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const stopGrace = 2 * time.Second

// process is a child that stays up while a case runs.
type process struct {
	name           string
	child          *proc.Process
	stdout, stderr proc.Tail
}

func startProcess(name string, args, env []string) (*process, error) {
	p := &process{name: name}
	var err error
	p.child, err = proc.Start(proc.Command{
		Args: args, Env: append(ownEnvironment(), env...), CleanEnv: true, Stdout: &p.stdout, Stderr: &p.stderr,
	})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// await polls until the process is ready. If it never is, it is stopped.
func (p *process) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-p.child.Done():
			return p.checkAlive()
		case <-ctx.Done():
			p.stop()
			return fmt.Errorf("wait for %s: %w%s", p.name, ctx.Err(), &p.stderr)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

func (p *process) awaitNews(ctx context.Context, news string) error {
	return p.await(ctx, func() bool { return strings.Contains(p.stdout.String(), news) })
}

func (p *process) awaitListener(ctx context.Context, address string) error {
	return p.await(ctx, func() bool {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

func (p *process) checkAlive() error {
	select {
	case <-p.child.Done():
		return fmt.Errorf("%s ended too soon%s", p.name, &p.stderr)
	default:
		return nil
	}
}

func (p *process) stop() { p.child.Stop(stopGrace) }

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
