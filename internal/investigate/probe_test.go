package investigate

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestEachNameIsProbedAloneAndSamplesNameTheRequest(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	pool, err := pgxpool.New(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/sleeps":
			_, _ = pool.Exec(r.Context(), "SELECT pg_sleep(0.1)")
		case "/waits":
			time.Sleep(100 * time.Millisecond)
		default:
			t.Errorf("%s was sent", r.URL.Path)
		}
	}))
	defer server.Close()
	sc := &scenario.Scenario{Target: server.URL, Database: dsn, Load: scenario.Load{Users: []int{1}, Duration: 2 * time.Second}}
	for weight, name := range []string{"never", "sleeps", "waits"} {
		sc.Requests = append(sc.Requests, scenario.Request{Name: name, Method: "GET", Path: "/" + name, Weight: float64(weight)})
	}

	var step record.Step
	var probes []string
	sent, holds := map[string]int64{}, map[record.Purpose]bool{}
	asleepDuring := map[string]int{}
	r, err := Run(t.Context(), Options{Scenario: sc, Observe: func(r record.Record) {
		switch {
		case r.Step != nil:
			if step = *r.Step; step.Purpose == record.PurposeProbe && step.Users == 0 {
				probes = append(probes, step.Probe)
			}
		case r.Load != nil && step.Probe != "":
			for _, requests := range r.Load.Requests {
				sent[step.Probe+" "+requests.Name] += requests.Scheduled
			}
		case r.Activity != nil:
			holds[step.Purpose] = holds[step.Purpose] || r.Activity.Locks != nil
			if slices.ContainsFunc(r.Activity.Backends, func(b record.Backend) bool { return b.Wait == "Timeout:pgsleep" }) {
				asleepDuring[r.Activity.During]++
			}
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(probes, []string{"waits", "sleeps"}) || len(sent) != 2 || min(sent["waits waits"], sent["sleeps sleeps"]) < minProbeRequests {
		t.Errorf("the probes %q sent %v", probes, sent)
	}
	if !holds[record.PurposeRest] || !holds[record.PurposeProbe] || len(r.Steps) != 1 {
		t.Errorf("locks were read in %v, and the result has %d steps", holds, len(r.Steps))
	}
	if asleepDuring["sleeps"] == 0 || asleepDuring["waits"] > 0 {
		t.Errorf("the database slept during %v", asleepDuring)
	}
}

func TestWhichRunsAreProbed(t *testing.T) {
	mix := []record.RequestInfo{{Name: "a", Weight: 2}, {Name: "b", Weight: 3}, {Name: "a", Weight: 2}, {Name: "c"}}
	if got := namesToProbe(&scenario.Scenario{Database: "db"}, mix); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the names are %q", got)
	}
	if got := namesToProbe(&scenario.Scenario{Database: "db"}, mix[2:]); got != nil {
		t.Errorf("one name alone is probed: %q", got)
	}
	for _, sc := range []scenario.Scenario{
		{},
		{Database: "db", NoProbes: true},
		{Database: "db", Flow: true},
		{Database: "db", Load: scenario.Load{Requests: 10}},
		{Database: "db", Data: &scenario.Data{Order: scenario.OrderUnique}},
	} {
		if got := namesToProbe(&sc, mix); got != nil {
			t.Errorf("%+v is probed", sc)
		}
	}
}

func TestManyNamesShareTheTimeForProbes(t *testing.T) {
	for names, want := range map[int]int{10: 10, 100: 100, 1000: 120} {
		left, probed := probingTime, 0
		for ; probed < names; probed++ {
			step, fits := probeStep("a", names-probed, left, 0)
			if !fits {
				break
			}
			left -= step.Duration
		}
		if probed != want || left < 0 {
			t.Errorf("%d of %d names are probed, with %v left; want %d", probed, names, left, want)
		}
	}
}
