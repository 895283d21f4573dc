package scrape

import (
	"context"
	"sync"
	"time"
)

// Rounds reads several sources, each apart, so that a slow one delays no other.
// Its methods are safe for concurrent use.
type Rounds struct {
	// ctx ends at Stop.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// Each of asks asks for a reading at once; the channel that it carries is closed after it.
	asks []chan chan struct{}
}

// NewRounds returns rounds that outlive ctx, and end only at Stop.
func NewRounds(ctx context.Context) *Rounds {
	r := &Rounds{}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

// Go calls read now, and again after each interval that it returns, which counts
// from the start of the call.
func (r *Rounds) Go(read func(context.Context) time.Duration) {
	ask := make(chan chan struct{})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asks = append(r.asks, ask)
	r.running.Go(func() {
		for asked := make(chan struct{}); r.ctx.Err() == nil; {
			began := time.Now()
			interval := read(r.ctx)
			close(asked)
			select {
			case <-r.ctx.Done():
			case asked = <-ask:
			case <-time.After(interval - time.Since(began)):
				asked = make(chan struct{})
			}
		}
	})
}

// Now has every source read at once, and waits for that no longer than patience.
func (r *Rounds) Now(patience time.Duration) {
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	r.mu.Lock()
	asks := r.asks
	r.mu.Unlock()
	var all sync.WaitGroup
	for _, ask := range asks {
		all.Go(func() {
			done := make(chan struct{})
			select {
			case ask <- done:
			case <-ctx.Done():
			}
			select {
			case <-done:
			case <-ctx.Done():
			}
		})
	}
	all.Wait()
}

// Stop returns once no reading is under way, and none follows.
func (r *Rounds) Stop() {
	r.cancel()
	r.running.Wait()
}
