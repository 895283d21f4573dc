package gate_test

import (
	"context"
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
