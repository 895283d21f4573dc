package pgstat

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// scheduledTime is the CPU time of a process with one thread.
func scheduledTime(pid int) (time.Duration, bool) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
	var ns int64
	if err == nil {
		_, err = fmt.Sscan(string(text), &ns)
	}
	return time.Duration(ns), err == nil
}

// BenchmarkSamplerCost reports the share of a core that the sampler's backend
// takes, mostly while half of the backends wait for one row. An iteration is a second.
func BenchmarkSamplerCost(b *testing.B) {
	for _, c := range []struct {
		backends, waiters int
		holds             bool
	}{{20, 10, false}, {200, 100, false}, {20, 10, true}, {20, 0, true}} {
		b.Run(fmt.Sprintf("backends=%d/waiters=%d/holds=%t", c.backends, c.waiters, c.holds), func(b *testing.B) {
			dsn := pgtest.Server(b, pglocal.Options{Settings: map[string]string{"max_connections": fmt.Sprint(c.backends + 80)}}).DSN("postgres")
			connect(b, dsn, createTenants, "BEGIN", updateTenant)
			for i := 1; i < c.backends; i++ {
				if client := connect(b, dsn, "SELECT * FROM tenants"); i <= c.waiters {
					client.block(updateTenant)
				}
			}
			w := watch(b, Config{DSN: dsn, BackendCPU: scheduledTime})
			w.TimeHolds(c.holds)
			pid, _ := w.Backend()
			time.Sleep(2 * time.Second) // the caches fill and the pace settles
			first := len(w.all())
			before, _ := scheduledTime(pid)
			for b.Loop() {
				time.Sleep(time.Second)
			}
			after, ok := scheduledTime(pid)
			if !ok {
				b.Fatal("the backend's CPU time cannot be read")
			}
			reportCost(b, after-before, w.all()[first:])
		})
	}
}

func reportCost(b *testing.B, cpu time.Duration, records []record.Record) {
	var samples, readings float64
	for _, r := range records {
		if r.Activity != nil {
			samples++
			if r.Activity.Locks != nil {
				readings++
			}
		}
	}
	seconds := b.Elapsed().Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*cpu.Seconds()/seconds, "%core")
	b.ReportMetric(float64(cpu.Microseconds())/samples, "µs/sample")
	b.ReportMetric(samples/seconds, "samples/s")
	b.ReportMetric(readings/seconds, "locks/s")
}
