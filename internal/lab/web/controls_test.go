package web_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// fromBrowser marks a request as a form that a browser has sent.
var fromBrowser = []string{"Sec-Fetch-Mode", "navigate", "Accept", "text/html"}

// doubleClick lands its second click after the page has changed to one in that state.
func doubleClick(b *browsertest.Browser, id, state string) {
	b.Hover("#" + id) // which scrolls to it
	at := browsertest.Eval[[2]float64](b, `(({x, y}) => [x + 20, y + 10])(document.getElementById("`+id+`").getBoundingClientRect())`)
	browsertest.Run(b, chromedp.MouseClickXY(at[0], at[1]))
	b.WaitFor(`document.querySelector("[data-asked][data-state=` + state + `]") && document.readyState === "complete"`)
	browsertest.Run(b, chromedp.MouseClickXY(at[0], at[1]))
}

// posts counts what the browser has sent to start or stop a run.
func posts(b *browsertest.Browser, r rig) int {
	return len(slices.DeleteFunc(b.Requests(), func(url string) bool { return url != r.url+"/runs" && !strings.HasSuffix(url, "/stop") }))
}

func expectAnnounced(t *testing.T, b *browsertest.Browser, title, status string) {
	t.Helper()
	got := browsertest.Eval[[2]string](b, `[document.title, document.querySelector("[role=status]:not([data-live], [data-live] *)").textContent]`)
	if !strings.HasPrefix(got[0], title) || !strings.HasPrefix(got[1], status) {
		t.Errorf("the title and the status are %q, want %q and %q", got, title, status)
	}
}

// expectRefusal reloads a refused form, which must send nothing, and keep the reason and the pool's size.
func expectRefusal(t *testing.T, b *browsertest.Browser, r rig, reason, pool string) {
	t.Helper()
	before := posts(b, r)
	browsertest.Run(b, chromedp.Reload())
	got := browsertest.Eval[[2]string](b, `[document.getElementById("refusal").textContent, document.getElementById("switches").elements.pool.value]`)
	if !strings.Contains(got[0], reason) || got[1] != pool || posts(b, r) != before {
		t.Errorf("after a reload, which sent %d forms, the refusal and the pool are %q, want %q and %s", posts(b, r)-before, got, reason, pool)
	}
}

func TestTheControlsDoOnlyWhatWasMeant(t *testing.T) {
	site := demo.Options{Database: pgtest.Database(t)}
	r, b := serve(t, site), browsertest.Start(t)
	// Its backlog keeps such a run going for over half a minute, until it is stopped.
	const throttled = "experiment=pool&policy=throttle&seconds=20"

	b.Open(r.url + "/pool")
	fill(b, map[string]string{"policy": "throttle", "seconds": "20"})
	doubleClick(b, "run", "running")
	r.expect(200, "Run 1 is under way", "POST", "/runs", throttled, fromBrowser...) // a second click that comes sooner
	if n := posts(b, r); n != 1 {
		t.Errorf("a double click on Run sent %d forms", n)
	}

	// A page that has not yet heard of the run still offers to start one.
	fill(b, map[string]string{"pool": "7"})
	browsertest.Eval[bool](b, `(document.getElementById("switches").submit(), true)`)
	b.WaitFor(`location.pathname === "/pool" && document.readyState === "complete"`)
	expectRefusal(t, b, r, "Another run is under way", "7")
	r.expect(200, "Run 1 was stopped", "POST", "/runs/1/stop", "")
	b.WaitFor(`!document.getElementById("refusal")`)
	expectAnnounced(t, b, "Run 1 was stopped", "Run 1, of pool, was stopped.")

	b.Show(browsertest.Screens[2])
	fill(b, map[string]string{"pool": "10"})
	clickThrough(b, "#run", "/runs/2")
	if !browsertest.Eval[bool](b, `["#stop", "#traffic h2"].map((s) => document.querySelector(s).getBoundingClientRect()).every((box) => box.top >= 0 && box.top < innerHeight / 2)`) {
		t.Error("on a phone, Stop and the traffic are not in view")
	}
	b.WaitFor(`parseInt(document.querySelector("#traffic .tiles > :last-child b").textContent) > 50`)
	if *screenshots != "" { // else a slow inspection could outlast the run
		inspect(t, b, "pool-running")
	}
	b.Show(browsertest.Screens[0])
	before := posts(b, r)
	doubleClick(b, "stop", "stopped")
	if n := posts(b, r) - before; n != 1 {
		t.Errorf("a double click on Stop sent %d forms", n)
	}
	expectText(t, b, "Refused\n0 of", "the stop cut off another")
	if chart := browsertest.Eval[string](b, `document.querySelector("#traffic .plot").parentElement.textContent`); strings.Contains(chart, "failed") {
		t.Errorf("what the stop cut off is drawn as failed: %s", chart)
	}
	inspect(t, b, "pool-stopped")
	b.Open(r.url + "/compare?old=pool-throttle&new=2")
	expectText(t, b, "and refused nobody. The stop cut off")
	if text := b.Text(); strings.Contains(strings.ToLower(text), "regression") {
		t.Errorf("a stop is a regression:\n%s", text)
	}
	inspect(t, b, "compare-stopped")
	b.CheckClean(r.url)

	b.Open(r.url + "/runs/2")
	r.page.Store(nil)
	b.WaitFor(`!document.getElementById("offline").hidden`)
	r.open(site)
	b.WaitFor(`!document.getElementById("restarted").hidden && document.getElementById("offline").hidden && location.pathname === "/pool"`)
	if text := b.Text(); strings.Contains(strings.ToLower(text), "run 2") {
		t.Errorf("a run of the lab that ended still shows:\n%s", text)
	}
	inspect(t, b, "restarted")
	r.expect(404, "there is no run", "POST", "/runs/2/stop", "", "Sec-Fetch-Mode", "navigate")
}

func TestARefusedFormKeepsItsValidFields(t *testing.T) {
	r := serveWithoutDatabase(t)
	page := r.expect(200, "give a whole number from 1 to 500", "POST", "/runs", "experiment=pool&hold=1e1&rate=77", fromBrowser...)
	if !strings.Contains(page, `name="rate" value="77"`) {
		t.Errorf("the rate is lost:\n%s", page)
	}
}
