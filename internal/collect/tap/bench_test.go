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

// likeTheTap makes PgBouncer give each client a new backend of its own. One that it
// kept would have its caches filled and its memory mapped, which shows in a short round.
const likeTheTap = "pool_mode = session\nserver_lifetime = 0"

// BenchmarkBesidePgBouncer runs pgbench directly, through PgBouncer and through
// the tap, in turn, and reports the medians of the rounds. Use -benchtime 9x.
func BenchmarkBesidePgBouncer(b *testing.B) {
	f := newFixture(b)
	run(b, client(b, "pgbench"), "-iq", "-s8", "--unlogged-tables", f.direct)
	pooled := startPgBouncer(b, f.direct)
	for _, load := range []struct{ script, mode string }{
		{"select-only", "simple"}, {"select-only", "prepared"}, {"tpcb-like", "extended"},
	} {
		b.Run(load.script+"/"+load.mode, func(b *testing.B) { f.race(b, pooled, "-b", load.script, "-M", load.mode) })
	}
	b.Run("select-only/TLS", func(b *testing.B) {
		server := newStrictServer(b)
		execute(b, connect(b, server.asAdmin), "GRANT CREATE ON SCHEMA public TO app")
		run(b, client(b, "pgbench"), "-iq", "-s8", "--unlogged-tables", server.asApp)
		f := open(b, server.asApp, Config{Upstream: server.asApp})
		f.tapped = address("app", appPassword, f.Addr(), "sslmode=require")
		f.race(b, address("app", appPassword, server.pooler(b, likeTheTap), "sslmode=require"), "-b", "select-only")
	})
}

func (f *fixture) race(b *testing.B, pooled string, load ...string) {
	targets := []string{f.direct, pooled, f.tapped}
	rate := regexp.MustCompile(`tps = ([0-9.]+)`)
	var rates [3][]float64
	var ratios []float64
	before := f.seen()
	for round := 0; b.Loop(); round++ {
		for turn := range targets {
			i := (round + turn) % len(targets) // none always goes first
			output := run(b, client(b, "pgbench"), slices.Concat(load, []string{"-n", "-c8", "-j2", "-T1", targets[i]})...)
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
%s
`, u.Hostname(), u.Port(), u.User.Username(), password, port, likeTheTap)))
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
