package tap

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// BenchmarkBesidePgBouncer runs pgbench directly, through PgBouncer and through
// the tap, in turn, and reports the medians of the rounds. Use -benchtime 5x.
func BenchmarkBesidePgBouncer(b *testing.B) {
	f := newFixture(b)
	pgbench := client(b, "pgbench")
	run(b, pgbench, "-iq", "-s8", "--unlogged-tables", f.direct)
	targets := []string{f.direct, startPgBouncer(b, f.direct), f.tapped}
	rate := regexp.MustCompile(`tps = ([0-9.]+)`)

	for _, load := range []struct{ script, mode string }{
		{"select-only", "simple"}, {"select-only", "prepared"}, {"tpcb-like", "extended"},
	} {
		b.Run(load.script+"/"+load.mode, func(b *testing.B) {
			var rates [3][]float64
			var ratios []float64
			before := f.seen()
			for round := 0; b.Loop(); round++ {
				for turn := range targets {
					i := (round + turn) % len(targets) // none always goes first
					output := run(b, pgbench, "-n", "-c8", "-j2", "-T2", "-b", load.script, "-M", load.mode, targets[i])
					tps, err := strconv.ParseFloat(rate.FindStringSubmatch(output)[1], 64)
					check(b, err)
					rates[i] = append(rates[i], tps)
				}
				ratios = append(ratios, rates[2][round]/rates[1][round])
			}
			after := f.seen()
			if after.Dropped > 0 {
				b.Errorf("the tap dropped %d observations", after.Dropped)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(rates[0]), "direct-tps")
			b.ReportMetric(median(rates[1]), "pgbouncer-tps")
			b.ReportMetric(median(rates[2]), "tap-tps")
			b.ReportMetric(median(ratios), "tap/pgbouncer")
			b.ReportMetric(float64(after.Dropped), "dropped")
			b.ReportMetric(float64(after.Overhead-before.Overhead)/1e3/float64(after.RoundTrips-before.RoundTrips), "own-µs/trip")
		})
	}
}

// BenchmarkDelay reports the delay achieved for each round trip when 1 ms is asked for.
func BenchmarkDelay(b *testing.B) {
	dsn := pgtest.Shared(b).DSN("postgres")
	f := open(b, dsn, Config{Upstream: dsn, Delay: time.Millisecond})
	db := connect(b, f.tapped)
	for b.Loop() {
		execute(b, db, "SELECT 1")
	}
	s := f.seen()
	b.ReportMetric(float64(s.Delayed)/1e3/float64(s.RoundTrips), "delay-µs/trip")
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// startPgBouncer starts a session pooler in front of dsn and returns its DSN.
func startPgBouncer(b *testing.B, dsn string) string {
	u, err := url.Parse(dsn)
	check(b, err)
	password, _ := u.User.Password()
	port, err := proc.FreePort()
	check(b, err)
	user := proc.Unprivileged()
	dir, err := proc.NewTempDir("pgbouncer", user)
	check(b, err)
	b.Cleanup(func() { check(b, dir.Remove()) })
	settings := filepath.Join(dir.Path, "pgbouncer.ini")
	check(b, user.WriteFile(settings, fmt.Appendf(nil, `[databases]
* = host=%s port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
`, u.Hostname(), u.Port(), u.User.Username(), password, port)))
	pooler, err := proc.Start(proc.Command{Args: []string{testtools.Program(b, "pgbouncer"), settings}, User: user})
	check(b, err)
	b.Cleanup(func() { pooler.Stop(time.Second) })

	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	eventually(b, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	pooled, err := redirect(dsn, addr)
	check(b, err)
	return pooled
}
