package gate_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chokepoint/chokepoint/gate"
)

func (r *rig) holdFor(d time.Duration) {
	permit := r.hold()
	time.Sleep(d)
	permit.Release()
}

func TestNewNamesTheFieldThatIsWrong(t *testing.T) {
	for want, config := range map[string]gate.Config{
		"limit is 0":  {},
		"limit is -1": {Limit: -1},
		"MaxWait":     {Limit: 1, MaxWait: -1},
		"MaxQueue":    {Limit: 1, MaxQueue: -1},
		"MaxPerKey":   {Limit: 1, MaxPerKey: -1},
	} {
		if g, err := gate.New(config); g != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestPredictiveRefusesOnArrivalPastTheBudgetOrTheDeadline(t *testing.T) {
	onGate(t, policies["predictive"], func(t *testing.T, r *rig) {
		r.holdFor(40 * time.Millisecond)
		permit := r.hold()
		hurried, cancel := context.WithTimeout(r.ctx, 39*time.Millisecond)
		defer cancel()
		r.start(hurried).refused(gate.Predicted)
		first, second := r.start(r.ctx).waits(), r.start(r.ctx).waits()
		if got := r.start(r.ctx).refused(gate.Predicted).RetryAfter; got != 120*time.Millisecond {
			t.Errorf("retry after %s, want three holds", got)
		}
		permit.Release()
		first.admitted().Release()
		second.admitted().Release()
	})
}

func TestPredictiveAdmitsWhenIdleAndRecoversFromSlowHolds(t *testing.T) {
	onGate(t, policies["predictive"], func(_ *testing.T, r *rig) {
		r.holdFor(time.Second)
		permit := r.hold()
		r.start(r.ctx).refused(gate.Predicted)
		permit.Release()
		for range 20 {
			r.holdFor(time.Millisecond)
		}
		permit = r.hold()
		c := r.start(r.ctx).waits()
		permit.Release()
		c.admitted().Release()
	})
}

func TestAFullQueueRefusesOnArrival(t *testing.T) {
	onGate(t, gate.Config{Limit: 1, MaxQueue: 1}, func(_ *testing.T, r *rig) {
		permit, c := r.hold(), r.start(r.ctx).waits()
		r.start(r.ctx).refused(gate.QueueFull)
		permit.Release()
		c.admitted().Release()
	})
}

func TestAStuckKeyTakesNeitherThePermitsNorTheQueueOfOthers(t *testing.T) {
	onGate(t, gate.Config{Limit: 2, MaxPerKey: 1, MaxQueue: 1, MaxWait: budget}, func(_ *testing.T, r *rig) {
		defer r.hold().Release()
		behindItself := r.start(r.ctx).waits()
		r.start(r.ctx).refused(gate.KeyLimit)
		second := r.start(gate.WithKey(r.ctx, "second")).admitted()
		third := r.start(gate.WithKey(r.ctx, "third")).waits()
		second.Release()
		third.admitted().Release()
		time.Sleep(budget)
		behindItself.refused(gate.KeyLimit)
	})
}

func TestTheObserverSeesEveryWaitAndHold(t *testing.T) {
	var seen []string
	observe := func(_ context.Context, e gate.Event) {
		text := string(e.Phase) + " " + e.Duration.String()
		if errors.Is(e.Err, gate.ErrRefused) {
			text += " refused"
		}
		seen = append(seen, text)
	}
	onGate(t, gate.Config{Limit: 1, MaxWait: budget, Observe: observe}, func(t *testing.T, r *rig) {
		permit, c := r.hold(), r.start(r.ctx)
		time.Sleep(time.Second)
		c.refused(gate.TimedOut)
		permit.Release()
		permit.Release()
		if want := []string{"gate-wait 0s", "gate-wait 100ms refused", "gate-hold 1s"}; !slices.Equal(seen, want) {
			t.Errorf("got %q, want %q", seen, want)
		}
	})
}

// 500 arrivals a second for 5 s meet 10 permits, each held for 50 ms.
func TestUnderOverloadThePolicyChangesOnlyWhoPays(t *testing.T) {
	overload := func(config gate.Config) (stats gate.Stats, took time.Duration) {
		config.Limit = 10
		onGate(t, config, func(_ *testing.T, r *rig) {
			start := time.Now()
			var all sync.WaitGroup
			for range 2500 {
				r.calls.Add(1)
				all.Go(func() {
					if permit, err := r.Acquire(r.ctx); err == nil {
						time.Sleep(50 * time.Millisecond)
						permit.Release()
					}
				})
				time.Sleep(2 * time.Millisecond)
			}
			all.Wait()
			stats, took = r.Stats(), time.Since(start)
		})
		return stats, took
	}
	results := map[string]gate.Stats{}
	for _, name := range []string{"throttle", "fail-fast", "predictive"} {
		s, took := overload(policies[name])
		if rate := float64(s.Admitted) / took.Seconds(); rate < 197 || rate > 200 {
			t.Errorf("%s served %.1f a second, want just under 200", name, rate)
		}
		results[name] = s
	}
	throttle, failFast, predictive := results["throttle"], results["fail-fast"], results["predictive"]
	if throttle.Refused != 0 || failFast.RefusedWait != time.Duration(failFast.Refused)*budget {
		t.Errorf("throttle: %+v\nfail-fast: %+v", throttle, failFast)
	}
	if predictive.RefusedWait != 0 || float64(predictive.Admitted) < 0.98*float64(failFast.Admitted) {
		t.Errorf("predictive: %+v\nfail-fast: %+v", predictive, failFast)
	}
}

func TestAnUncontendedAcquireAndReleaseAllocatesNothing(t *testing.T) {
	for name, config := range policies {
		g, err := gate.New(config)
		if err != nil {
			t.Fatal(err)
		}
		ctx := t.Context()
		if allocations := testing.AllocsPerRun(1000, func() {
			permit, err := g.Acquire(ctx)
			if err != nil {
				t.Fatal(err)
			}
			permit.Release()
		}); allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestGateImportsOnlyTheStandardLibraryAndItsAdaptersNothingOfTheTool(t *testing.T) {
	const self = "github.com/chokepoint/chokepoint/gate"
	beyondStandard := func(pattern string) []string {
		out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", pattern).Output()
		if err != nil {
			t.Fatalf("go list %s: %v", pattern, err)
		}
		return strings.Fields(string(out))
	}
	if got := beyondStandard("."); !slices.Equal(got, []string{self}) {
		t.Errorf("gate compiles %q", got)
	}
	for _, path := range beyondStandard("./...") {
		if strings.HasPrefix(path, strings.TrimSuffix(self, "gate")) && !strings.HasPrefix(path, self) {
			t.Errorf("an adapter compiles %s", path)
		}
	}
}

func TestAnObserverThatPanicsLosesNoPermit(t *testing.T) {
	g, err := gate.New(gate.Config{Limit: 1, Observe: func(context.Context, gate.Event) { panic("bug") }})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if recover() == nil || g.Stats().InUse != 0 {
			t.Errorf("want the panic passed on and no permit in use: %+v", g.Stats())
		}
	}()
	_, _ = g.Acquire(t.Context())
}

func TestAWaitAllocatesNothing(t *testing.T) {
	for _, name := range []string{"throttle", "predictive"} {
		onGate(t, policies[name], func(t *testing.T, r *rig) {
			held, permits := r.start(r.ctx).admitted(), make(chan gate.Permit)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				defer close(permits)
				for ctx.Err() == nil {
					r.calls.Add(1)
					permit, _ := r.Acquire(ctx)
					permits <- permit
				}
			}()
			if allocations := testing.AllocsPerRun(100, func() {
				synctest.Wait()
				held.Release()
				held = <-permits
			}); allocations != 0 {
				t.Errorf("%s: %v allocations", name, allocations)
			}
			synctest.Wait()
			cancel()
			<-permits
			held.Release()
		})
	}
}
