package gate_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/bulkhead"
	"golang.org/x/sync/semaphore"

	"github.com/chokepoint/chokepoint/gate"
)

// limiter acquires and releases once.
type limiter func(context.Context) error

func eachLimiter(b *testing.B, limit int, run func(*testing.B, limiter)) {
	gated := func(config gate.Config) limiter {
		g, err := gate.New(config)
		if err != nil {
			b.Fatal(err)
		}
		return func(ctx context.Context) error {
			permit, err := g.Acquire(ctx)
			permit.Release()
			return err
		}
	}
	weighted, head := semaphore.NewWeighted(int64(limit)), bulkhead.New[any](uint(limit))
	var unordered sync.Mutex
	var waited atomic.Int64
	epoch := time.Now()
	for _, c := range []struct {
		name string
		once limiter
	}{
		{"gate", gated(gate.Config{Limit: limit})},
		{"gate-predictive", gated(gate.Config{Limit: limit, MaxWait: time.Minute, Predictive: true})},
		{"semaphore", func(ctx context.Context) error {
			defer weighted.Release(1)
			return weighted.Acquire(ctx, 1)
		}},
		{"bulkhead", func(ctx context.Context) error {
			defer head.ReleasePermit()
			return head.AcquirePermit(ctx)
		}},
		{"bulkhead-max-wait", func(ctx context.Context) error {
			defer head.ReleasePermit()
			return head.AcquirePermitWithMaxWait(ctx, time.Minute)
		}},
		// The least that timing the wait and the hold takes, which a gate does for its Stats.
		{"bulkhead-timed", func(ctx context.Context) error {
			defer head.ReleasePermit()
			arrived := time.Since(epoch)
			err := head.AcquirePermit(ctx)
			waited.Add(int64(time.Since(epoch) - arrived))
			return err
		}},
		// One permit in no order: whoever is running takes it again, with no switch of goroutine.
		{"mutex", func(ctx context.Context) error {
			unordered.Lock()
			defer unordered.Unlock()
			return ctx.Err()
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			run(b, c.once)
		})
	}
}

func BenchmarkUncontended(b *testing.B) {
	eachLimiter(b, 10, func(b *testing.B, once limiter) {
		ctx := b.Context()
		for b.Loop() {
			if err := once(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkContended(b *testing.B) {
	eachLimiter(b, 1, func(b *testing.B, once limiter) {
		ctx := b.Context()
		b.SetParallelism(8)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if err := once(ctx); err != nil {
					b.Error(err)
				}
			}
		})
	})
}
