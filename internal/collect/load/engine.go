// Package load owns the generator: when each request is sent, and how it is
// counted. It hands what it saw to a record.Sink, judges nothing about the
// service, and knows no other collector.
package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/alarm"
	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/collect/load/token"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	// defaultTimeout bounds a request when neither the step nor the scenario does.
	defaultTimeout = 30 * time.Second
	// reachTimeout bounds each connection that Reach opens, and its token.
	reachTimeout = 5 * time.Second
)

// ErrDataExhausted says that unique data ran out. The step's figures stand.
var ErrDataExhausted = errors.New("every row of the unique data has been used; add rows, or choose another order")

// Config says what an engine sends, and to whom.
type Config struct {
	Scenario *scenario.Scenario
	// Targets holds the replicas' base URLs, which take requests in turn. None
	// means the scenario's target.
	Targets []string
	// Shard, from 0, is this engine's place among Shards engines that share one
	// load. Both are 0 for the whole of it.
	Shard, Shards int
}

// Engine sends a scenario's requests. Connections, logins, the token, {{seq}} and
// the place in the data carry over from one step to the next. Call one method at a time.
type Engine struct {
	scenario *scenario.Scenario
	script   *script.Script
	shard    shard
	targets  []*url.URL
	dialers  []*wire.Dialer
	tokens   *token.Keeper // nil without OAuth2
	newAlarm func() alarm.Alarm

	// linesMu guards lines, which a fixed rate adds to while it can be interrupted.
	linesMu sync.Mutex
	lines   []*line
	// passes counts those begun. During a step, the tally's lock guards it.
	passes   uint64
	solo     solo
	sessions sessions
}

// New checks and renders the scenario, and sends nothing. Its errors are the
// user's mistakes.
func New(config Config) (*Engine, error) {
	return newEngine(config, wire.System(), alarm.Precise)
}

func newEngine(config Config, network wire.Network, newAlarm func() alarm.Alarm) (*Engine, error) {
	sc := config.Scenario
	e := &Engine{scenario: sc, shard: shard{config.Shard, max(config.Shards, 1)}, newAlarm: newAlarm}
	if config.Shards < 0 || e.shard.index < 0 || e.shard.index >= e.shard.count {
		return nil, fmt.Errorf("there is no shard %d among %d; they count from 0", config.Shard, config.Shards)
	}
	trust, err := sc.TargetTLS()
	if err != nil {
		return nil, err
	}
	targets := config.Targets
	if len(targets) == 0 {
		targets = []string{sc.Target}
	}
	for _, text := range targets {
		u, err := script.ParseTarget(text)
		if err != nil {
			return nil, err
		}
		e.targets = append(e.targets, u)
		e.dialers = append(e.dialers, wire.NewDialer(network, u, trust, sc.HTTP2))
	}
	if e.script, err = script.Compile(sc, e.targets); err != nil {
		return nil, err
	}
	e.sessions.logins, e.sessions.futile = make(chan struct{}, maxLogins), make([]brake, len(e.script.Requests))
	if sc.Auth.OAuth2 != nil {
		// Tokens are too rare to be worth a connection that stays open.
		transport := &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: network.Dial, TLSClientConfig: sc.OtherTLS(), DisableKeepAlives: true,
		}
		if e.tokens, err = token.NewKeeper(*sc.Auth.OAuth2, transport); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// Continue takes over {{seq}}, the place in the data and the users' logins from
// an engine of the same requests that has ended.
func (e *Engine) Continue(earlier *Engine) {
	e.passes, e.sessions.list = earlier.passes, earlier.sessions.list
}

// Requests describes the scenario's requests.
func (e *Engine) Requests() []record.RequestInfo {
	var infos []record.RequestInfo
	for _, r := range e.script.Requests {
		infos = append(infos, r.Info)
	}
	return infos
}

// Reach connects to each target and gets a token, within a few seconds. It
// sends the targets no request.
func (e *Engine) Reach(ctx context.Context) error {
	for _, dialer := range e.dialers {
		conn, err := dialer.Dial(ctx, time.Now().Add(reachTimeout))
		if ctx.Err() != nil && err != nil {
			return ctx.Err()
		}
		if err != nil {
			return fmt.Errorf("cannot reach the target at %s: %s", dialer.Address(), explain(err))
		}
		conn.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	return e.renewToken(ctx)
}

func (e *Engine) renewToken(ctx context.Context) error {
	if e.tokens == nil {
		return nil
	}
	_, err := e.tokens.Renew(ctx)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return err
}

// Close closes every connection.
func (e *Engine) Close() { e.keepLines(0) }

// line returns the engine's line of that index, making it if need be.
func (e *Engine) line(index int) *line {
	e.linesMu.Lock()
	defer e.linesMu.Unlock()
	for len(e.lines) <= index {
		e.lines = append(e.lines, newLine(e.dialers))
	}
	return e.lines[index]
}

// hangUp ends every request under way.
func (e *Engine) hangUp() {
	e.linesMu.Lock()
	defer e.linesMu.Unlock()
	for _, l := range e.lines {
		l.hangUp()
	}
}

// keepLines closes all but the first n lines.
func (e *Engine) keepLines(n int) {
	e.linesMu.Lock()
	defer e.linesMu.Unlock()
	for len(e.lines) > n {
		e.lines[len(e.lines)-1].hangUp()
		e.lines = e.lines[:len(e.lines)-1]
	}
}

// shard is one engine's place among those that share a load.
type shard struct{ index, count int }

// global returns the number, among all shards, of this one's nth thing.
func (s shard) global(n uint64) uint64 { return n*uint64(s.count) + uint64(s.index) }

// share returns how many of total things fall to this shard.
func (s shard) share(total int64) int64 {
	if s.index >= s.count {
		return 0
	}
	n := total / int64(s.count)
	if int64(s.index) < total%int64(s.count) {
		n++
	}
	return n
}
