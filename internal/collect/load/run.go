package load

import (
	"context"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// reportEvery is the length of an interval.
const reportEvery = 500 * time.Millisecond

// run is one step under way.
type run struct {
	ctx    context.Context
	engine *Engine
	plan   plan
	tally  *tally
	rota   *rota // nil unless sessions share a fixed rate
	// senders counts the goroutines that send or schedule.
	senders sync.WaitGroup
}

// Run makes one step's load and returns when all of it has drained. It emits
// the phases from the warm-up to the drain, their Load records, then Traces and
// Variables. When ctx ends it stops at once, accounts for what was under way,
// and returns ctx's error.
func (e *Engine) Run(ctx context.Context, step Step, sink record.Sink) error {
	p, err := e.plan(step)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if step.Connections > 0 {
		e.keepLines(p.connections)
	}
	if e.tokens != nil {
		// Without a token the requests fail as record.ErrorAuth, which says it.
		_ = e.renewToken(ctx)
		renewing, cancel := context.WithCancel(ctx)
		var renewer sync.WaitGroup
		renewer.Go(func() { e.tokens.KeepFresh(renewing) })
		defer renewer.Wait()
		defer cancel()
	}
	if err := e.Prepare(ctx, step); err != nil {
		return err
	}

	// The clock starts after the sink has taken the first phase, however slowly.
	first := record.PhaseMeasure
	if p.warmup > 0 {
		first = record.PhaseWarmup
	}
	sink(record.Record{Phase: &record.Phase{Name: first}})
	r := &run{ctx: ctx, engine: e, plan: p, tally: newTally(e, p, first)}
	if p.schedule.rate > 0 {
		if count := e.sessionsFor(step); count > 0 {
			r.rota = newRota(&e.sessions, count)
		}
		r.senders.Go(r.sendAtRate)
	} else {
		r.startUsers()
	}
	release := onInterrupt(ctx, func() {
		r.tally.interrupt()
		e.hangUp()
	})
	r.report(sink)
	release()

	for _, trace := range r.tally.traces.pick() {
		sink(record.Record{Trace: &trace})
	}
	if list := e.script.Variables(); len(list) > 0 {
		sink(record.Record{Variables: &record.Variables{List: list}})
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if r.tally.exhausted {
		return ErrDataExhausted
	}
	return nil
}

// report passes the tally's records on until the senders are done. Only this
// goroutine calls the sink, so a slow sink delays no request.
func (r *run) report(sink record.Sink) {
	done := make(chan struct{})
	go func() {
		r.senders.Wait()
		close(done)
	}()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		records, next := r.tally.collect()
		for _, rec := range records {
			sink(rec)
		}
		timer.Reset(next - r.tally.now())
		select {
		case <-timer.C:
		case <-r.tally.phaseChanged:
		case <-done:
			for _, rec := range r.tally.finish() {
				sink(rec)
			}
			return
		}
	}
}

// onInterrupt has f called if ctx ends before the returned
// function is called. That function waits for f.
func onInterrupt(ctx context.Context, f func()) (release func()) {
	finished := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(finished)
		f()
	})
	return func() {
		if !stop() {
			<-finished
		}
	}
}
