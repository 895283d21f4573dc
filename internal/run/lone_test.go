package run

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// loneRequest is a request's work in the database, with nothing else to hide what watching it costs.
var loneRequest = []string{"BEGIN", "SELECT n FROM stock WHERE id = 1", "UPDATE stock SET n = n + 1 WHERE id = 1", "COMMIT"}

// BenchmarkLoneRequest reports the mean time of one user's request, unwatched and
// as a step with one user watches it. An iteration is a round of a quarter of a
// second for each way, and the figures are the medians of the rounds.
func BenchmarkLoneRequest(b *testing.B) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, direct := b.Context(), pgtest.Database(b)
	handle, err := tap.Open(ctx, tap.Config{Upstream: direct})
	must(err)
	defer func() { must(handle.Close()) }()
	handle.Collect(func(record.Record) {})
	tapped, err := dsn.Redirect(direct, handle.Addr())
	must(err)
	setUp, err := pgx.Connect(ctx, direct)
	must(err)
	_, err = setUp.Exec(ctx, "CREATE UNLOGGED TABLE stock (id int PRIMARY KEY, n int); INSERT INTO stock VALUES (1, 0)")
	must(err)
	must(setUp.Close(ctx))

	meanUS := func(database string, sampled bool) float64 {
		conn, err := pgx.Connect(ctx, database)
		must(err)
		defer func() { must(conn.Close(ctx)) }()
		if sampled {
			sampler, err := pgstat.Open(ctx, pgstat.Config{DSN: direct, BackendCPU: host.ProcessCPU})
			must(err)
			defer sampler.Close()
			sampler.TimeHolds(true)
			sampler.Start(func(record.Record) {})
		}
		repeat := func(length time.Duration) float64 {
			began, requests := time.Now(), 0.0
			for ; time.Since(began) < length; requests++ {
				for _, sql := range loneRequest {
					_, err := conn.Exec(ctx, sql)
					must(err)
				}
			}
			return float64(time.Since(began).Microseconds()) / requests
		}
		repeat(50 * time.Millisecond) // the backends' caches fill
		return repeat(250 * time.Millisecond)
	}

	ways := []struct {
		name, database string
		sampled        bool
		us, ratios     []float64
	}{
		{name: "bare", database: direct}, {name: "sampled", database: direct, sampled: true},
		{name: "tapped", database: tapped}, {name: "both", database: tapped, sampled: true},
	}
	for round := 0; b.Loop(); round++ {
		for turn := range ways {
			way := &ways[(round+turn)%len(ways)] // none always goes first
			way.us = append(way.us, meanUS(way.database, way.sampled))
		}
		for i := range ways {
			ways[i].ratios = append(ways[i].ratios, ways[i].us[round]/ways[0].us[round])
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	for i, way := range ways {
		if b.ReportMetric(median(way.us), way.name+"-µs"); i > 0 {
			b.ReportMetric(median(way.ratios), way.name+"/bare")
		}
	}
}
