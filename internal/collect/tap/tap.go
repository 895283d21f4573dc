// Package tap owns the pass-through proxy on PostgreSQL's wire protocol, as a
// run sees it: a tap of the run's own, or a standing one in another process.
// It reports what passed and adds the delays that it is asked for. It judges
// nothing, and records no literal, bind value or authentication message.
package tap

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// DefaultListen is where a standing tap listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:6433"

// maxDelay keeps a mistyped unit from hanging the service.
const maxDelay = time.Minute

// Config describes a tap.
type Config struct {
	// Listen is where the service connects. "" is a free port on loopback, and
	// ":6433" is that port on loopback.
	Listen string
	// Upstream is the DSN of the server, or of its pooler. Its hosts, ports and
	// TLS settings are used. So is its password, but only for a client on TLS
	// that has proved that it knows the same.
	Upstream string
	// TLSCert and TLSKey are the PEM files of the certificate that clients are
	// shown. Without them the tap makes its own. TLSCert may hold the key too.
	TLSCert, TLSKey string
	// Note, if set, is told what to change when a client cannot log in through
	// the tap: each text once, from any goroutine.
	Note func(text string)
	// Delay is added to each round trip, those of a new connection too.
	Delay time.Duration
}

// ConfigError is a mistake in a Config, as opposed to a failure to carry it out.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

func configErrorf(format string, args ...any) error {
	return &ConfigError{fmt.Errorf(format, args...)}
}

// Handle is a run's hold on a tap. It is safe for concurrent use.
type Handle interface {
	// Addr returns the host and port to point the service at.
	Addr() string
	// Delay returns the latency that is added to each round trip.
	Delay() time.Duration
	// Standing reports whether the tap is another process's, and outlives Close.
	Standing() bool
	// Collect sends sink a record.Tap about twice a second, for the traffic from
	// now on, and each record.Statement before its first use. It replaces any
	// earlier sink; nil stops the records.
	Collect(sink record.Sink)
	// Flush emits everything up to now before it returns.
	Flush()
	// Example returns one run of a statement, with its values, if the tap saw its
	// text since Open. A standing tap forgets them all at Close.
	Example(record.StatementID) sqltext.Example
	// Inject replaces the injection.
	Inject(Injection) error
	Rehearser
	// Close stops a tap of the run's own, or leaves a standing one as it was
	// found. Nothing is emitted after it.
	Close() error
}

// Injection is a delay added once to each transaction that runs a statement.
// The zero value is none.
type Injection = anatomy.Injection

// Point says which reply an Injection holds back.
type Point = anatomy.Point

// The points at which a delay can be injected.
const (
	AtReply = anatomy.AtReply // the statement's reply, while its lock is held
	AtEnd   = anatomy.AtEnd   // the transaction's last reply, once its locks are free
)

// Open attaches to the standing tap at config.Listen if there is one, and
// otherwise listens there itself. ctx bounds only the opening: a service needs
// its database while it shuts down, so the tap stays until Close.
func Open(ctx context.Context, config Config) (Handle, error) {
	address, err := config.check()
	if err != nil {
		return nil, err
	}
	standing, hello, err := attach(ctx, address, config.Delay)
	if err == nil {
		return newCollector(standing, hello.Addr, hello.Delay, true), nil
	}
	if !errors.Is(err, errNoStandingTap) {
		return nil, err
	}
	own, err := listen(ctx, address, config)
	if err != nil {
		return nil, err
	}
	own.analysis.KeepExamples(true)
	return newCollector(own, own.addr(), config.Delay, false), nil
}

func checkDelay(d time.Duration) error {
	if d < 0 || d > maxDelay {
		return configErrorf("the tap's delay is %v: it must be from 0 to %v, such as 1ms", d, maxDelay)
	}
	return nil
}

func checkInjection(injection Injection) error {
	if injection.Delay != 0 && injection.At != AtReply && injection.At != AtEnd {
		return errors.New("an injected delay needs a point: AtReply or AtEnd")
	}
	return checkDelay(injection.Delay)
}
