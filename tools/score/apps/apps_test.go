package apps

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestATruthNamesOnlyWhatItsCaseHas(t *testing.T) {
	for _, c := range append(Cases(1), Tried(1)...) {
		if name := c.truth.Request; name != "" && !slices.ContainsFunc(c.requests, func(r request) bool { return r.Name == name }) {
			t.Errorf("%s blames the request %q, which it does not send", c.name, name)
		}
		if name := c.truth.Background; name != "" && (c.broken.job == nil || c.broken.job.name != name) {
			t.Errorf("%s blames the job %q, which it does not run", c.name, name)
		}
		if changes := !reflect.DeepEqual(c.broken, c.fixed); changes != c.truth.HasFix() {
			t.Errorf("%s has the limit %s, but whether its forms differ is %t", c.name, c.truth.Limit, changes)
		}
		if c.tapped && c.distance == 0 {
			t.Errorf("%s reads a tap that it does not start", c.name)
		}
	}
}

func TestAHalfInstalledPackageIsMissing(t *testing.T) {
	t.Setenv("CHOKEPOINT_TOOLS", t.TempDir())
	for _, name := range []string{"mediawiki", "nginx"} {
		if err := os.MkdirAll(installed(name, ""), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(installed("nginx", "installed"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, want := (Case{app: mediawiki}).Missing(), []string{"mediawiki", "pgbouncer"}; !slices.Equal(got, want) {
		t.Errorf("missing %v, want %v", got, want)
	}
}

func TestWarmingReachesEveryPageAndChecksTheAnswers(t *testing.T) {
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path, true)
		fmt.Fprint(w, "a page")
	}))
	defer server.Close()
	warm := func(answer string) error {
		path := fmt.Sprintf("/{{int 1 %d}}", wikiPages)
		return traffic{Target: server.URL, Requests: []request{get("page", path, answer)}}.warm(t.Context())
	}

	if err := warm("a page"); err != nil {
		t.Fatal(err)
	}
	for page := 1; page <= wikiPages; page++ {
		if _, ok := seen.Load(fmt.Sprintf("/%d", page)); !ok {
			t.Errorf("page %d was left cold", page)
		}
	}
	if err := warm("an issue"); err == nil || !strings.Contains(err.Error(), "a page") {
		t.Errorf("a wrong answer with status 200 gave %v", err)
	}
}
