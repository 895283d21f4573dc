package web_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

var screenshots = flag.String("screenshots", "", "`folder` in which to save a picture of every view")

// misfit is what the command line would say, and the page must not. The lab has a --db of its own.
var misfit = regexp.MustCompile(`.*(\s--([a-ce-z]|d[^b])|MOST REQUESTS FAILED|does not seem to use).*`)

// inspect checks the open view's words, the folded ones too, and its width on every screen.
func inspect(t *testing.T, b *browsertest.Browser, name string) {
	t.Helper()
	if line := misfit.FindString(browsertest.Eval[string](b, `document.querySelector("main").innerHTML.replace(/<[^>]*>/g, " ")`)); line != "" {
		t.Errorf("%s says: %s", name, line)
	}
	for _, screen := range browsertest.Screens {
		b.Show(screen)
		if b.Overflows() {
			t.Errorf("%s is wider than %s", name, screen.Name)
		}
		if *screenshots != "" {
			b.Screenshot(filepath.Join(*screenshots, name+"-"+screen.Name+".png"))
		}
	}
	b.Show(browsertest.Screens[0])
}

func expectText(t *testing.T, b *browsertest.Browser, wanted ...string) {
	t.Helper()
	text := b.Text()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
}

// clickThrough clicks, and waits for the page that it leads to.
func clickThrough(b *browsertest.Browser, selector, path string) {
	b.Click(selector)
	b.WaitFor(fmt.Sprintf(`location.pathname === %q && document.readyState === "complete"`, path))
}

func fill(b *browsertest.Browser, switches map[string]string) {
	for name, value := range switches {
		browsertest.Eval[string](b, fmt.Sprintf(`document.getElementById("switches").elements[%q].value = %q`, name, value))
	}
}

func TestEachExperimentRunsFromThePage(t *testing.T) {
	r := serve(t, demo.Options{Database: pgtest.Database(t)})
	b := browsertest.Start(t)
	runs := 0
	start := func(experiment, button string, switches map[string]string) (id string) {
		runs++
		id = fmt.Sprint(runs)
		b.Open(r.url + "/" + experiment)
		fill(b, switches)
		clickThrough(b, button, "/runs/"+id)
		return id
	}
	for _, test := range []struct {
		experiment string
		button     string
		switches   map[string]string
		shows      []string
		// obeyed says whether the service got the switches.
		obeyed func(result.Result) bool
	}{
		{"pool", "#run", map[string]string{"policy": "fail-fast", "pool": "2", "hold": "100", "rate": "100"},
			[]string{"Little's ceiling, 20 req/s", "refused", "Request waterfall", "gate-wait", "hold"},
			func(r result.Result) bool { return r.Steps[0].Rate == 100 && r.Steps[0].Statuses[503] > 0 }},
		// Without the UPDATE, what is left to try is a real change, which a given database is spared.
		{"tours", "#try", map[string]string{"update": "never", "tenants": "all", "replicas": "2", "pool": "3"},
			[]string{"all tenants, 2 replicas, pool of 3, fixes tried", "16 users", "Predicted and tried"},
			func(r result.Result) bool {
				return len(r.Steps[2].ReplicaShares) == 2 && r.Variables[0].Distinct > 1 && r.Try != nil
			}},
		{"files", "#run", map[string]string{"lock": "false", "pool": "20", "inventory": "sqlite"},
			[]string{"no lock, pool of 20, SQLite", "16 users"},
			func(r result.Result) bool { return r.Steps[2].OK > 0 && r.Verdict.Limit != result.Connecting }},
	} {
		var id string
		// The page measures by the clock, so a machine too busy to send anything in a step gets longer ones.
		for _, seconds := range []string{"1", "5", "15"} {
			test.switches["seconds"] = seconds
			id = start(test.experiment, test.button, test.switches)
			// Only the script can bring the outcome: the page is not loaded again.
			b.WaitFor(`document.querySelector("#run:enabled")`)
			if !slices.ContainsFunc(r.result(id).Steps, func(s result.Step) bool { return s.Scheduled < int64(s.Users) }) {
				break
			}
		}
		expectText(t, b, test.shows...)
		headline, _, _ := strings.Cut(r.result(id).Verdict.Summary, "\n")
		expectAnnounced(t, b, "Run "+id+" is done", "Run "+id+", of "+test.experiment+", is done. "+headline)
		if got := r.result(id); got.Run.Ended != "complete" || !test.obeyed(got) {
			t.Errorf("%s did not run as set: %+v", test.experiment, got.Steps)
		}
		inspect(t, b, test.experiment+"-done")
		clickThrough(b, "#report", "/runs/"+id+"/report.html")
		expectText(t, b, "Over time", "What was ruled out")
	}
	b.CheckClean(r.url)
}

func TestTheRecordedRunsReadWithoutJavaScript(t *testing.T) {
	r := serveWithoutDatabase(t)
	b := browsertest.Start(t)
	b.AllowScripts(false)
	for name, view := range map[string]struct{ path, shows string }{
		"overview":      {"/", "recorded fail-fast"},
		"pool":          {"/pool", "pool-wait"},
		"files":         {"/files", "not live"},
		"tours":         {"/tours", "The ladder of ceilings"},
		"compare-pool":  {"/compare?old=pool-unbounded&new=pool-predictive", "No policy can pass 200 req/s"},
		"compare-files": {"/compare?old=files-baseline&new=files-pool", "Throughput rose"},
	} {
		b.Open(r.url + view.path)
		expectText(t, b, view.shows, "A live run needs a database")
		inspect(t, b, name)
	}
	b.Show(browsertest.Screens[2])
	b.Open(r.url + "/pool")
	if !browsertest.Eval[bool](b, `/\d not served/.test(document.querySelector("#runs table").innerText)`) {
		t.Error("a phone does not show how many of a run's requests were refused")
	}
	b.Open(r.url + "/compare?old=pool-unbounded&new=pool-predictive")
	if width := browsertest.Eval[float64](b, `document.querySelector("[type=checkbox]").offsetWidth`); width == 0 || width > 24 {
		t.Errorf("the box that shows a phone more columns is %v px wide", width)
	}
	b.Show(browsertest.Screens[0])
	b.Open(r.url + "/tours")
	clickThrough(b, "#compare", "/compare")
	expectText(t, b, "recorded baseline", "recorded update-last", "Throughput rose", "What limits each")
	inspect(t, b, "compare")
	b.CheckClean(r.url)

	fill(b, map[string]string{"pool": "7"})
	clickThrough(b, "#run", "/tours")
	expectRefusal(t, b, r, "none could be started", "7")
}
