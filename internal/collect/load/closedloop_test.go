package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestPhasesAndIntervalsOfAClosedLoop(t *testing.T) {
	virtual(t, func(t *testing.T) {
		e := piped(t, get("/"), func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(30 * ms)
			fmt.Fprint(w, "12345")
		})
		s := measure(t, e, Step{Users: 4, Warmup: 700 * ms, Duration: 3 * time.Second})
		equal(t, "phases", fmt.Sprint(s.phases), "[warmup measure drain]")
		equal(t, "intervals", len(s.loads[record.PhaseMeasure]), 6)
		equal(t, "span", s.measured().Span, 3*time.Second)
		equal(t, "ended", s.measured().EndedOK, 400)
		equal(t, "ok", s.ok.Count(), 400)
		equal(t, "in flight", s.measured().InFlight, 4)
		equal(t, "bytes", s.bytes, 5*4*124)
		equal(t, "median gap of parallel work", s.measured().Gaps.Quantile(0.5), 0)
		equal(t, "connections", s.dialed, 4)
		equal(t, "connections added by a larger step", measure(t, e, Step{Users: 6, Duration: time.Second}).dialed, 2)
	})
}

func TestUsersQueueForCappedConnections(t *testing.T) {
	virtual(t, func(t *testing.T) {
		// No reply falls on the end of an interval: while the connection changes hands, all eight wait.
		const each = 31 * ms
		s := measure(t, piped(t, get("/"), taking(each)), Step{Users: 8, Connections: 1, Warmup: time.Second, Duration: time.Second})
		equal(t, "connections", s.dialed, 1)
		equal(t, "latency", s.ok.Quantile(0.5), 8*each)
		equal(t, "backlog", s.measured().Backlog, 7)
		equal(t, "gap of serial work", s.measured().Gaps.Quantile(0.1), each)
	})
}

func TestASlowSinkDelaysNoRequest(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var worst time.Duration
		err := piped(t, get("/"), taking(ms)).Run(t.Context(), Step{Rate: 100, Warmup: time.Second, Duration: time.Second}, func(r record.Record) {
			time.Sleep(50 * ms)
			if r.Load != nil {
				worst = max(worst, r.Load.Lag.Quantile(1))
			}
		})
		equal(t, "error", err, nil)
		equal(t, "worst lag", worst, 0)
	})
}

func TestACountOfRequestsIsExactAndReusesConnections(t *testing.T) {
	var served atomic.Int64
	e := onLoopback(t, get("/"), serve(t, func(http.ResponseWriter, *http.Request) { served.Add(1) }))
	s := measure(t, e, Step{Users: 64, Requests: 5000})
	equal(t, "ok", s.ok.Count(), 5000)
	equal(t, "served", served.Load(), 5000)
	equal(t, "ended within the phase", s.measured().EndedOK, 5000)
	between(t, "connections", s.dialed, 1, 64)
}

func TestAStepRunsOnUntilEnoughRequestsHaveEnded(t *testing.T) {
	for minimum, want := range map[int64]time.Duration{2: time.Second, 10: 3 * time.Second, 1000: 5 * time.Second} {
		virtual(t, func(t *testing.T) {
			e := piped(t, get("/"), taking(300*ms))
			s := measure(t, e, Step{Users: 1, Duration: time.Second, MinRequests: minimum, MaxDuration: 5 * time.Second})
			equal(t, "span", s.measured().Span, want)
		})
	}
}

func TestPausesAreCountedApartFromLatency(t *testing.T) {
	virtual(t, func(t *testing.T) {
		sc := get("/")
		sc.Requests[0].Think = 70 * ms
		s := measure(t, piped(t, sc, taking(10*ms)), Step{Users: 1, Duration: 1050 * ms, Pause: 20 * ms})
		equal(t, "latency", s.ok.Mean(), 10*ms)
		equal(t, "pauses", s.measured().Pauses, 10)
		equal(t, "paused", s.measured().Paused, 900*ms)
	})
}

func TestAnInterruptAccountsForEveryRequest(t *testing.T) {
	for _, step := range []Step{{Users: 5}, {Users: 9, Connections: 5}, {Rate: 100, Connections: 5}, {Rate: 5}} {
		virtual(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 905*ms)
			defer cancel()
			step.Duration = time.Minute
			s, err := attempt(ctx, t, piped(t, get("/"), taking(time.Minute)), step)
			equal(t, "error", err, context.DeadlineExceeded)
			equal(t, "time", time.Since(start), 905*ms)
			equal(t, "cut off", s.cutOff, s.scheduled)
			for _, l := range s.loads[record.PhaseMeasure] {
				equal(t, "failures in the timeline", l.EndedFailed, 0)
			}

			ctx, cancel = context.WithTimeoutCause(t.Context(), 905*ms, ErrGaveUp)
			defer cancel()
			s, _ = attempt(ctx, t, piped(t, get("/"), taking(time.Minute)), step)
			equal(t, "given up on", s.errors[record.ErrorInterrupted], 5)
			equal(t, "cut off", s.cutOff, 0)
		})
	}
}

func TestFailuresToConnectAreNamedAndDoNotSpin(t *testing.T) {
	for want, cause := range map[string]error{
		record.ErrorRefused: syscall.ECONNREFUSED, record.ErrorOutOfFiles: syscall.EMFILE, record.ErrorOutOfPorts: syscall.EADDRNOTAVAIL,
		record.ErrorNetwork: syscall.EHOSTUNREACH, record.ErrorDNS: &net.DNSError{Name: "service.test"},
	} {
		virtual(t, func(t *testing.T) {
			p := servePipes(t, taking(0))
			p.dialErr = func(string) error { return &net.OpError{Op: "dial", Err: cause} }
			s := measure(t, p.engine(t, Config{Scenario: get("/")}), Step{Users: 1, Duration: time.Second})
			between(t, want, s.errors[want], 10, 30)
			equal(t, "kinds of error", len(s.errors), 1)
		})
	}
}

func TestConnectionsSpreadOverTheAddressesThatWork(t *testing.T) {
	virtual(t, func(t *testing.T) {
		p := servePipes(t, taking(10*ms))
		p.names = []string{"2001:db8::1", "192.0.2.1", "192.0.2.2"}
		p.dialErr = func(address string) error {
			if address == "[2001:db8::1]:80" {
				return syscall.ECONNREFUSED
			}
			return nil
		}
		e := p.engine(t, Config{Scenario: get("/")})
		equal(t, "reach", e.Reach(t.Context()), nil)
		equal(t, "failed", measure(t, e, Step{Users: 10, Duration: 50 * ms}).failed.Count(), 0)
		equal(t, "dials", fmt.Sprint(p.dialed), "map[192.0.2.1:80:6 192.0.2.2:80:5 [2001:db8::1]:80:1]")
	})
}

// sightings counts what a server saw.
type sightings struct {
	mu   sync.Mutex
	seen map[string]int
}

func (s *sightings) of(key func(*http.Request) string) http.HandlerFunc {
	s.seen = map[string]int{}
	return func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen[key(r)]++
		s.mu.Unlock()
		time.Sleep(10 * ms)
	}
}

func byPath(r *http.Request) string { return r.URL.Path }

func TestReplicasTakeTurns(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var hosts sightings
		p := servePipes(t, hosts.of(func(r *http.Request) string { return r.Host + r.URL.Path }))
		s := measure(t, p.engine(t, Config{Scenario: get("/x"), Targets: []string{"http://a:1", "http://b:2/v1/"}}), Step{Users: 3, Requests: 20})
		equal(t, "served", fmt.Sprint(hosts.seen), "map[a:1/x:10 b:2/v1/x:10]")
		equal(t, "counted", fmt.Sprint(s.loads[record.PhaseMeasure][0].Replicas), "[10 10]")
	})
}

func TestAMixFollowsItsWeights(t *testing.T) {
	virtual(t, func(t *testing.T) {
		sc := only(scenario.Request{Name: "read", Path: "/r", Weight: 9}, scenario.Request{Name: "write", Path: "/w", Weight: 1})
		s := measure(t, piped(t, sc, taking(ms)), Step{Users: 4, Requests: 500})
		between(t, "writes", s.byName["write"], 47, 53)
	})
}

func withRows(sc *scenario.Scenario, order scenario.Order, n int) *scenario.Scenario {
	sc.Data = &scenario.Data{Order: order, Columns: []string{"id"}}
	for i := range n {
		sc.Data.Rows.Append(fmt.Sprint("row", i))
	}
	return sc
}

func TestUniqueDataEndsTheLoad(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var paths sightings
		e := piped(t, withRows(get("/{{id}}"), scenario.OrderUnique, 25), paths.of(byPath))
		measure(t, e, Step{Users: 4, Requests: 10})
		s, err := attempt(t.Context(), t, e, Step{Users: 4, Duration: time.Minute})
		if !errors.Is(err, ErrDataExhausted) {
			t.Errorf("got %v, want the data to run out", err)
		}
		equal(t, "ok", s.ok.Count(), 15)
		equal(t, "rows served", len(paths.seen), 25)
		equal(t, "variable", s.variables[0], record.Variable{Name: "id", Sent: 25, Distinct: 25})
	})
}

func TestShardsSplitUsersRequestsAndRows(t *testing.T) {
	for _, step := range []Step{{Users: 7, Requests: 20}, {Users: 2, Requests: 20}, {Rate: 10, Duration: 2 * time.Second}} {
		virtual(t, func(t *testing.T) {
			var paths sightings
			p := servePipes(t, paths.of(byPath))
			var ok int64
			for i := range 3 {
				sc := withRows(get("/{{id}}"), scenario.OrderUnique, 30)
				ok += measure(t, p.engine(t, Config{Scenario: sc, Shard: i, Shards: 3}), step).ok.Count()
			}
			equal(t, "ok", ok, 20)
			equal(t, "rows", len(paths.seen), 20)
		})
	}
	virtual(t, func(t *testing.T) {
		var users sightings
		p := servePipes(t, users.of(byPath))
		for i := range 4 {
			s := measure(t, p.engine(t, Config{Scenario: get("/{{user}}"), Shard: i, Shards: 4}), Step{Users: 3, Duration: 15 * ms})
			equal(t, "span", s.measured().Span, 15*ms)
		}
		equal(t, "users", fmt.Sprint(users.seen), "map[/1:2 /2:2 /3:2]")
	})
}
