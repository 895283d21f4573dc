package service

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const (
	probeEvery   = 25 * time.Millisecond
	probeTimeout = 5 * time.Second
	portAttempts = 3
)

// portTaken matches how runtimes report that they lost their port to another
// program, between its being picked and their binding it.
var portTaken = regexp.MustCompile(`(?i)address already in use|EADDRINUSE`)

type replica struct {
	name    string // for messages
	port    int
	url     string // set once it is ready
	process *proc.Process
	log     *maskedLog
}

func startReplica(ctx context.Context, config Config, number int) (*replica, error) {
	for attempt := 1; ; attempt++ {
		r, err := launch(config, number)
		if err != nil {
			return nil, err
		}
		if err = r.awaitReady(ctx, config); err == nil {
			return r, nil
		}
		r.stop()
		if attempt == portAttempts || ctx.Err() != nil || !portTaken.MatchString(r.log.ending()) {
			return nil, err
		}
	}
}

func launch(config Config, number int) (*replica, error) {
	r := &replica{name: "the service"}
	if config.Replicas > 1 {
		r.name = fmt.Sprintf("replica %d of the service", number)
	}
	var err error
	if r.port, err = proc.FreePort(); err != nil {
		return nil, err
	}
	var env []string
	if config.DatabaseURL != "" {
		env = append(env, "DATABASE_URL="+config.DatabaseURL)
	}
	for name, value := range config.Env {
		env = append(env, name+"="+value)
	}
	env = append(env, "PORT="+strconv.Itoa(r.port), "CHOKEPOINT_REPLICA="+strconv.Itoa(number))

	if r.log, err = openLog(config.LogDir, number, config.secrets()); err != nil {
		return nil, err
	}
	r.process, err = proc.Start(proc.Command{Shell: config.Command, Dir: config.Dir, Env: env, Stdout: r.log, Stderr: r.log})
	if err != nil {
		r.log.close()
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	return r, nil
}

func (r *replica) awaitReady(ctx context.Context, config Config) error {
	timeout := cmp.Or(config.ReadyTimeout, defaultReadyTimeout)
	deadline := time.Now().Add(timeout)
	for {
		notYet := r.probe(ctx, config.Ready)
		if notYet == nil {
			return nil
		}
		if time.Now().After(deadline) {
			r.process.Stop(stopGrace)
			return fmt.Errorf("%s was not ready after %s: %w%s", r.name, timeout, notYet, r.log.ending())
		}
		select {
		case <-r.process.Done():
			return r.death("before it was ready")
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeEvery):
		}
	}
}

// probe says why the replica is not ready, or returns nil.
func (r *replica) probe(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// A service that listens on "localhost" may get either address.
	for _, host := range []string{"127.0.0.1", "::1"} {
		address := net.JoinHostPort(host, strconv.Itoa(r.port))
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			continue
		}
		conn.Close()
		r.url = "http://" + address
		if path == "" {
			return nil
		}
		return r.askReady(ctx, "/"+strings.TrimPrefix(path, "/"))
	}
	return fmt.Errorf("nothing listens on port %d; the command must listen on the port in $PORT", r.port)
}

func (r *replica) askReady(ctx context.Context, path string) error {
	shown, _, _ := strings.Cut(path, "?") // a query may hold a token
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+path, nil)
	if err != nil {
		return fmt.Errorf("the ready path %q is not valid", shown)
	}
	// A bare transport uses no proxy and follows no redirect off the replica.
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("GET %s: %w", shown, err)
	}
	reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("GET %s answers %d, and `ready` needs a 2xx", shown, reply.StatusCode)
	}
	return nil
}

// death describes a replica that has ended.
func (r *replica) death(when string) error {
	how := "exit status 0; its command must stay in the foreground"
	if err := r.process.Err(); err != nil {
		how = err.Error()
	}
	return fmt.Errorf("%s died %s (%s)%s", r.name, when, how, r.log.ending())
}

func (r *replica) stop() {
	r.process.Stop(stopGrace)
	r.log.close()
}
