package tap

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
)

// BenchmarkRehearsalsBesideRealFixes runs pgbench on a hot row, 20 ms from the
// server: as it is, with a rehearsal, and really changed. Use -benchtime 3x.
func BenchmarkRehearsalsBesideRealFixes(b *testing.B) {
	const update, insert = "UPDATE stock SET n = n + 1 WHERE id = 1;\n", "INSERT INTO orders VALUES (1);\n"
	const read = "SELECT count(*) FROM tickets;\n"
	transaction := func(steps ...string) string { return writeFile(b, "BEGIN;\n"+strings.Join(steps, "")+"COMMIT;\n") }
	direct := newShop(b).direct
	f := open(b, direct, Config{Upstream: direct, Delay: 20 * time.Millisecond})
	rate := regexp.MustCompile(`tps = ([0-9.]+)`)
	measure := func(b *testing.B, script string, list ...rehearsal.Rehearsal) float64 {
		check(b, f.Rehearse(list...))
		pgbench := func(length string) string {
			return run(b, "env", "PGOPTIONS=-c synchronous_commit=off", client(b, "pgbench"), "-n", "-c8", length, "-Mprepared", "-f", script, f.tapped)
		}
		pgbench("-t2") // the lessons
		output := pgbench("-T3")
		tps, err := strconv.ParseFloat(rate.FindStringSubmatch(output)[1], 64)
		check(b, err)
		return tps
	}
	faulty := transaction(update, insert, read, read)
	for _, c := range []struct {
		kind       rehearsal.Kind
		sql, fixed string
	}{
		{rehearsal.LockLast, update, transaction(insert, read, read, update)},
		{rehearsal.Drop, read, transaction(update, insert)},
	} {
		b.Run(string(c.kind), func(b *testing.B) {
			var before, tried, fixed []float64
			for b.Loop() {
				before = append(before, measure(b, faulty))
				tried = append(tried, measure(b, faulty, rehearsalOf(b, direct, c.kind, c.sql)))
				fixed = append(fixed, measure(b, c.fixed))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(before), "before-tps")
			b.ReportMetric(median(tried), "tried-tps")
			b.ReportMetric(median(fixed), "fixed-tps")
		})
	}
}
