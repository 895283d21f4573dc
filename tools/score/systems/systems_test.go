package systems

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == ServiceCommand {
		fmt.Fprintln(os.Stderr, Serve(context.Background()))
		os.Exit(1)
	}
	pgtest.Main(m)
}

func TestTheSeedAloneDecidesTheParameters(t *testing.T) {
	if !reflect.DeepEqual(Cases(1), Cases(1)) || reflect.DeepEqual(Cases(1), Cases(2)) {
		t.Error("one seed must give one list of cases, and two seeds two")
	}
}

func TestEveryCaseIsWellFormedOnAnySeed(t *testing.T) {
	for seed := range uint64(50) {
		for _, c := range Cases(seed) {
			if c.truth.HasFix() == (c.fixed.routes == nil) || reflect.DeepEqual(c.broken, c.fixed) {
				t.Errorf("%s-%d: the limit %s does not go with its fixed form", c.name, seed, c.truth.Limit)
			}
			names := []string{""}
			for _, r := range c.broken.routes {
				if slices.Contains(names, r.name()) {
					t.Errorf("%s-%d has %s twice", c.name, seed, r.name())
				}
				names = append(names, r.name())
			}
			if !slices.Contains(names, c.truth.Request) {
				t.Errorf("%s-%d blames %s, which it lacks", c.name, seed, c.truth.Request)
			}
		}
	}
}

// These three have every kind of server between them. The synchronous one goes
// first: were the primary left waiting for its standby, the next would hang.
func TestSystemsAnswerAndCanBeWatched(t *testing.T) {
	server := pgtest.Server(t, pglocal.Options{Settings: map[string]string{"fsync": "off"}})
	for i, want := range []struct{ name, flags string }{
		{"nodes-synchronous-link", "[--also-db]"}, {"nodes-healthy", "[--pooler --also-db]"}, {"nodes-row-on-second", "[--also-db]"},
	} {
		t.Run(want.name, func(t *testing.T) {
			cases := Cases(1)
			c := cases[slices.IndexFunc(cases, func(c Case) bool { return c.name == want.name })]
			admin, err := server.CreateDatabase(t.Context(), fmt.Sprint("case_", i))
			if err != nil {
				t.Fatal(err)
			}
			direct := func(dsn string) (string, error) { return dsn, nil }
			running, err := c.Start(t.Context(), subject.Broken, subject.Place{Dir: t.TempDir(), Admin: admin, Server: server, Route: direct})
			if err != nil {
				t.Fatal(err)
			}
			defer func() {
				if err := running.Stop(); err != nil {
					t.Error(err)
				}
			}()
			var flags []string
			for pair := range slices.Chunk(running.Flags, 2) {
				flags = append(flags, pair[0])
				query := map[string]string{"--pooler": "SHOW POOLS", "--also-db": "SELECT 1"}[pair[0]]
				if err := execute(t.Context(), pair[1], query); err != nil {
					t.Errorf("%s: %v", pair[0], err)
				}
			}
			if fmt.Sprint(flags) != want.flags {
				t.Errorf("watched by %v, want %s", flags, want.flags)
			}
			requireAnswers(t, running.Target)
		})
	}
}

func requireAnswers(t *testing.T, scenario string) {
	t.Helper()
	content, err := os.ReadFile(scenario)
	var file struct {
		Target   string
		Requests []route
	}
	if err != nil || json.Unmarshal(content, &file) != nil || len(file.Requests) == 0 {
		t.Fatalf("the scenario is %q: %v", content, err)
	}
	for _, r := range file.Requests {
		request, _ := http.NewRequestWithContext(t.Context(), r.Method, file.Target+r.Path, nil)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			t.Errorf("%s answered %s: %s", r.name(), reply.Status, body)
		}
	}
}

func TestALinkCarriesItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		began := time.Now()
		copyAtRate(&out, bytes.NewReader(make([]byte, 3_000_000)), 1_000_000)
		if took := time.Since(began).Round(100 * time.Millisecond); took != 3*time.Second || out.Len() != 3_000_000 {
			t.Errorf("carried %d bytes in %s", out.Len(), took)
		}
	})
}
