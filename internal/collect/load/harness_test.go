package load

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/chokepoint/chokepoint/internal/alarm"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const ms = time.Millisecond

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// virtual runs a test on virtual time, where every duration is exact. What is
// due at the same instant still happens in any order, so a test must avoid such ties.
func virtual(t *testing.T, test func(t *testing.T)) { synctest.Test(t, test) }

// pipes is an in-memory network on which every address is one server.
type pipes struct {
	accepted chan net.Conn
	closed   chan struct{}
	names    []string // what every name resolves to
	dialErr  func(address string) error

	mu     sync.Mutex
	dialed map[string]int
}

func servePipes(t *testing.T, handler http.HandlerFunc) *pipes {
	p := &pipes{accepted: make(chan net.Conn), closed: make(chan struct{}), names: []string{"192.0.2.1"}, dialed: map[string]int{}}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(p) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Hour) // for handlers that are still asleep
	})
	return p
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error   { close(p.closed); return nil }
func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p *pipes) network() wire.Network {
	return wire.Network{
		Lookup: func(context.Context, string) ([]string, error) { return append([]string(nil), p.names...), nil },
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			p.mu.Lock()
			p.dialed[address]++
			p.mu.Unlock()
			if p.dialErr != nil && p.dialErr(address) != nil {
				return nil, p.dialErr(address)
			}
			client, server := net.Pipe()
			p.accepted <- server
			return client, nil
		},
	}
}

func (p *pipes) engine(t *testing.T, config Config) *Engine {
	t.Helper()
	e, err := newEngine(config, p.network(), alarm.Portable)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func piped(t *testing.T, sc *scenario.Scenario, handler http.HandlerFunc) *Engine {
	t.Helper()
	return servePipes(t, handler).engine(t, Config{Scenario: sc})
}

// onLoopback points a scenario at a real server.
func onLoopback(t testing.TB, sc *scenario.Scenario, url string) *Engine {
	t.Helper()
	sc.Target = url
	e, err := New(Config{Scenario: sc})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// serveRaw gives each connection to handle, and closes it afterwards.
func serveRaw(t testing.TB, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handlers.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		handlers.Wait()
	})
	return "http://" + listener.Addr().String()
}

func only(requests ...scenario.Request) *scenario.Scenario {
	return &scenario.Scenario{Target: "http://service.test", Requests: requests, Seed: 1}
}

func get(path string) *scenario.Scenario {
	return only(scenario.Request{Name: "get", Method: "GET", Path: path})
}

func taking(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

// totals sums a step's records.
type totals struct {
	cutOff             int64
	phases             []record.PhaseName
	loads              map[record.PhaseName][]*record.Load
	scheduled, dropped int64
	byName             map[string]int64
	ok, failed         record.Histogram
	errors             map[string]int64
	statuses           map[int]int64
	bytes, dialed      int64
	traces             []record.Trace
	variables          []record.Variable
}

func (s *totals) add(r record.Record) {
	switch {
	case r.Phase != nil:
		s.phases = append(s.phases, r.Phase.Name)
	case r.Trace != nil:
		s.traces = append(s.traces, *r.Trace)
	case r.Variables != nil:
		s.variables = r.Variables.List
	case r.Load != nil:
		phase := s.phases[len(s.phases)-1]
		s.loads[phase] = append(s.loads[phase], r.Load)
		s.bytes += r.Load.Bytes
		s.dialed += r.Load.Dialed
		for _, series := range r.Load.Requests {
			s.scheduled += series.Scheduled
			s.byName[series.Name] += series.Scheduled
			s.dropped += series.Dropped
			s.cutOff += series.CutOff
			s.ok.Merge(series.OK)
			s.failed.Merge(series.Failed)
			for key, n := range series.Errors {
				s.errors[key] += n
			}
			for status, n := range series.Statuses {
				s.statuses[status] += n
			}
		}
	}
}

// measured sums the intervals of the measure phase.
func (s *totals) measured() (sum record.Load) {
	for _, l := range s.loads[record.PhaseMeasure] {
		sum.Span += l.Span
		sum.EndedOK += l.EndedOK
		sum.Paused += l.Paused
		sum.Pauses += l.Pauses
		sum.Gaps.Merge(l.Gaps)
		sum.Lag.Merge(l.Lag)
		sum.InFlight, sum.Backlog = max(sum.InFlight, l.InFlight), max(sum.Backlog, l.Backlog)
	}
	return sum
}

// attempt runs a step and checks what must hold for every one.
func attempt(ctx context.Context, t testing.TB, e *Engine, step Step) (*totals, error) {
	t.Helper()
	s := &totals{
		loads: map[record.PhaseName][]*record.Load{}, byName: map[string]int64{}, errors: map[string]int64{}, statuses: map[int]int64{},
	}
	err := e.Run(ctx, step, s.add)
	if s.scheduled != s.ok.Count()+s.failed.Count()+s.dropped+s.cutOff {
		t.Errorf("%d scheduled, but %d ok, %d failed and %d dropped", s.scheduled, s.ok.Count(), s.failed.Count(), s.dropped)
	}
	for _, l := range s.loads[record.PhaseWarmup] {
		equal(t, "series in the warm-up", len(l.Requests), 0)
	}
	drain := s.loads[record.PhaseDrain]
	if len(drain) == 0 {
		t.Fatalf("no interval in the drain; the run returned %v", err)
	}
	equal(t, "requests left open", drain[len(drain)-1].InFlight+drain[len(drain)-1].Backlog, 0)
	return s, err
}

func measure(t testing.TB, e *Engine, step Step) *totals {
	t.Helper()
	s, err := attempt(t.Context(), t, e, step)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func between[T ~int | ~int64](t testing.TB, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}
