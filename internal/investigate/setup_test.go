package investigate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestARampLogsItsUsersInApartFromItsSteps(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	pool, err := pgxpool.New(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var purpose atomic.Value
	purpose.Store(record.Purpose("before the recording"))
	loginsIn := make(chan any, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			loginsIn <- purpose.Load()
			_, _ = pool.Exec(r.Context(), "SELECT pg_sleep(0.05) AS login")
			_, _ = fmt.Fprint(w, `{"value": "opensesame"}`)
		} else if r.Header.Get("X-Pass") != "opensesame" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	sc, err := scenario.Parse("s.yaml", []byte(`
setup: {method: POST, path: /login, capture: {pass: value}}
headers: {X-Pass: "{{pass}}"}
flows: [{weight: 3, requests: /a}, {requests: [/b, /c]}]
load: {max_users: 2, duration: 200ms}`), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	sc.Target, sc.Database = server.URL, dsn

	var header record.Header
	dir := t.TempDir()
	r, err := Run(t.Context(), Options{Scenario: sc, OutDir: dir, Observe: func(r record.Record) {
		switch {
		case r.Header != nil:
			header = *r.Header
		case r.Step != nil:
			purpose.Store(r.Step.Purpose)
		case r.Phase != nil && r.Phase.Name != record.PhaseDone && purpose.Load() == record.PurposeSetup:
			t.Errorf("the setup has the phase %s", r.Phase.Name)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if len(loginsIn) != 2 || fmt.Sprint(<-loginsIn, ", ", <-loginsIn) != "before the recording, setup" {
		t.Error("the two users did not log in once each, and outside the steps")
	}
	if len(r.Steps) != 2 || r.Steps[1].Failed > 0 || len(r.Steps[1].Requests) != 3 {
		t.Errorf("the steps are %+v", r.Steps)
	}
	if header.Flow || header.RequestsPerArrival() != 1.25 || header.Requests[0].Weight != 3*header.Requests[2].Weight {
		t.Errorf("the diagnosis would misread the shares of %+v", header)
	}
	var recorded bytes.Buffer
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if err := record.Read(nil, files, func(r record.Record) { _ = json.NewEncoder(&recorded).Encode(r) }); err != nil {
		t.Fatal(err)
	}
	if text := recorded.String(); strings.Contains(text, "opensesame") || !strings.Contains(text, "GET /c") {
		t.Error("the recording holds what the setup captured, or lacks the requests")
	}
}
