package tap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/relay"
)

// attachWait is how long a run waits for the one before it to be noticed gone.
const attachWait = 500 * time.Millisecond

// Standing is a tap that stays up between runs.
type Standing struct {
	proxy   *proxy
	control net.Listener
	delay   time.Duration
	lease   chan struct{} // full while a run is attached
}

// Stand starts a tap that runs can attach to. The caller must call Serve.
func Stand(ctx context.Context, config Config) (*Standing, error) {
	address, err := config.check()
	if err != nil {
		return nil, err
	}
	p, err := listen(ctx, address, config)
	if err != nil {
		return nil, err
	}
	control, err := listenControl(ctx, p.address)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the tap cannot open its control socket: %w", err), p.close())
	}
	return &Standing{proxy: p, control: control, delay: config.Delay, lease: make(chan struct{}, 1)}, nil
}

func listenControl(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	var failures []error
	for _, dir := range controlDirs() {
		listener, err := listenIn(ctx, dir, address)
		if err == nil {
			return listener, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func listenIn(ctx context.Context, dir string, address netip.AddrPort) (net.Listener, error) {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := checkPrivate(dir); err != nil {
		return nil, err
	}
	// This process has the port, so a socket of that name is a killed tap's.
	path := controlPath(dir, address)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err == nil {
		_ = os.Chmod(path, 0o600) // the folder is the guard; not every system heeds a socket's mode
	}
	return listener, err
}

// Addr returns the address that the tap listens on.
func (s *Standing) Addr() netip.AddrPort { return s.proxy.address }

// Upstream returns the server's address, without any credential.
func (s *Standing) Upstream() string { return s.proxy.upstream.String() }

// Serve answers runs until ctx ends, and then closes the tap and its connections.
func (s *Standing) Serve(ctx context.Context) error {
	relay.Accept(ctx, s.control, s.serveRun)
	return s.proxy.close()
}

func (s *Standing) serveRun(conn net.Conn) {
	run := attachment{Standing: s}
	defer run.detach()
	commands, answers := json.NewDecoder(conn), json.NewEncoder(conn)
	for {
		var c command
		if commands.Decode(&c) != nil {
			return
		}
		a, err := run.obey(c)
		if err != nil {
			a.Error = err.Error()
		}
		if answers.Encode(a) != nil {
			return
		}
	}
}

// attachment is one run's connection to the tap.
type attachment struct {
	*Standing
	attached bool
}

func (a *attachment) obey(c command) (answer, error) {
	analysis := a.proxy.analysis
	switch {
	case c.Version != controlVersion:
		return answer{}, errors.New("it is another version of chokepoint; restart it with this one")
	case c.Op == opAttach && !a.attached:
		select {
		case a.lease <- struct{}{}:
			a.attached = true
		case <-time.After(attachWait):
			return answer{}, errors.New("another run is using it; wait for that one to end")
		}
		if c.Delay > 0 {
			analysis.SetDelay(c.Delay)
		}
		analysis.KeepExamples(true)
		return answer{Addr: a.proxy.addr(), Delay: analysis.Delay()}, nil
	case c.Op == opTake && a.attached:
		return answer{Batch: analysis.Take()}, nil
	case c.Op == opInject && a.attached:
		analysis.Inject(c.Injection)
	case c.Op == opRehearse && a.attached:
		a.proxy.acted.Set(c.Rehearsals)
	case c.Op == opRehearsed && a.attached:
		return answer{Accounts: a.proxy.acted.Accounts()}, nil
	case c.Op == opExample && a.attached:
		return answer{Example: analysis.Example(c.Statement)}, nil
	case c.Op == opDetach:
		a.detach()
	default:
		return answer{}, fmt.Errorf("it did not expect the command %q", c.Op)
	}
	return answer{}, nil
}

func (a *attachment) detach() {
	if a.attached {
		a.proxy.analysis.SetDelay(a.delay)
		a.proxy.analysis.Inject(Injection{})
		a.proxy.acted.Set(nil)
		a.proxy.analysis.KeepExamples(false)
		a.attached = false
		<-a.lease
	}
}
