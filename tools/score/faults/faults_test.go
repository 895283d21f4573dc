package faults_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func everyCase(t *testing.T) []faults.Case {
	t.Helper()
	var all []faults.Case
	for _, name := range []string{faults.Catalogue, faults.NewShapes, faults.Mixes, faults.Stalls, faults.Reports} {
		cases, err := faults.Set(name, 1)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, cases...)
	}
	return slices.Concat(all, faults.Small(faults.Causes), faults.Small(faults.ORMs), faults.Small(faults.Tried))
}

func database(t *testing.T, c faults.Case) string {
	t.Helper()
	if len(c.Settings) == 0 {
		return pgtest.Database(t)
	}
	return pgtest.Server(t, pglocal.Options{Settings: c.Settings}).DSN("postgres")
}

func TestEveryCaseAnswersBrokenAndFixed(t *testing.T) {
	for _, c := range everyCase(t) {
		t.Run(c.Name, func(t *testing.T) {
			// Many loops at once, beside other cases, could use up the server's connections.
			if !slices.ContainsFunc(c.Broken.Background, func(b faults.Background) bool { return b.Loops > 15 }) {
				t.Parallel()
			}
			admin := database(t, c)
			logins, err := c.Install(t.Context(), admin)
			if err != nil {
				t.Fatal(err)
			}
			requireAnswer(t, c.Broken, c.Requests, logins)
			if !c.Truth.HasFix() {
				return
			}
			if err := c.Repair(t.Context(), admin); err != nil {
				t.Fatal(err)
			}
			requireAnswer(t, c.Fixed, c.Requests, logins)
		})
	}
}

func requireAnswer(t *testing.T, form faults.Form, requests []faults.Request, logins faults.Logins) {
	t.Helper()
	defer startBackground(t, form, logins)()
	service, err := form.Open(t.Context(), logins.Service)
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	if len(requests) == 0 {
		requests = []faults.Request{{Method: http.MethodGet, Path: "/"}}
	}
	for _, r := range requests {
		reply := httptest.NewRecorder()
		service.ServeHTTP(reply, httptest.NewRequest(r.Method, r.Path, nil))
		if reply.Code != http.StatusOK {
			t.Fatalf("%s answered %d: %s", r.Name(), reply.Code, reply.Body)
		}
	}
	select {
	case err := <-service.Failed:
		t.Error(err)
	default:
	}
}

func startBackground(t *testing.T, form faults.Form, logins faults.Logins) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		if err := form.RunBackground(ctx, logins, func() { close(ready) }); err != nil {
			t.Error(err)
		}
	}()
	select {
	case <-ready:
	case <-done:
	}
	return func() { cancel(); <-done }
}

func TestTheSeedAloneDecidesTheParameters(t *testing.T) {
	parameters := func(seed uint64) (all []any) {
		for _, c := range faults.Cases(seed) {
			all = append(all, c.Truth, c.Setup, c.RoleOptions, c.Broken.Pool)
		}
		return all
	}
	first := parameters(1)
	if !reflect.DeepEqual(first, parameters(1)) {
		t.Error("one seed gave two catalogues")
	}
	if reflect.DeepEqual(first, parameters(2)) {
		t.Error("two seeds gave one catalogue")
	}
}

func TestCasesAreDistinctAndLocksNameTheirObject(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range everyCase(t) {
		if c.Name == "" || c.Description == "" || seen[c.Name] {
			t.Errorf("%q needs a description and a name of its own", c.Name)
		}
		seen[c.Name] = true
		limit := c.Truth.Limit
		hasObject := limit == result.RowLock || limit == result.TableLock || limit == result.AdvisoryLock
		if hasObject != (c.Truth.Object != "") {
			t.Errorf("%s: limit %s with object %q", c.Name, limit, c.Truth.Object)
		}
	}
}

func TestEveryMixIsWellFormedOnAnySeed(t *testing.T) {
	for seed := range uint64(50) {
		cases, err := faults.Set(faults.Mixes, seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			names := map[string]bool{}
			for _, r := range c.Requests {
				names[r.Name()] = r.Weight > 0 || c.Flow
			}
			if n := len(names); n != len(c.Requests) || n < 3 || n > 10 || len(c.Broken.Background) == 0 {
				t.Errorf("%s-%d has the requests %v, and %d kinds of background work", c.Name, seed, c.Requests, len(c.Broken.Background))
			}
			truth := c.Truth
			if blamed := names[truth.Request] || truth.Background != "" || truth.BackgroundStatement != ""; blamed != truth.HasFix() {
				t.Errorf("%s-%d: the limit %s, with a culprit: %t", c.Name, seed, truth.Limit, blamed)
			}
		}
	}
}

func TestAnUnknownSetListsTheKnownOnes(t *testing.T) {
	if _, err := faults.Set("other", 1); err == nil || !strings.Contains(err.Error(), faults.Catalogue) {
		t.Errorf("got %v", err)
	}
}

func TestABadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	_, err := faults.Cases(1)[0].Install(t.Context(), "postgres://u:hunter2@127.0.0.1:port/db")
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
