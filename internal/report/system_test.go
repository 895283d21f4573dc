package report

import (
	"html"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
)

const (
	indexSQL  = `CREATE INDEX CONCURRENTLY ON public."Products" (tenant_id, lower("displayName"), created_at DESC) WHERE deleted_at IS NULL;`
	vacuumSQL = "VACUUM public.\"a  ``` b\";"
	fixSQL    = indexSQL + "\n" + `ANALYZE public."Products";`
)

var wideSQL = "SELECT " + strings.Repeat(`"Products"."description", `, 30) + `"Products"."id" FROM "Products" WHERE tenant_id = $1`

// systemResult is constructed too: a pooler, a standby that is the limit, and one that is not watched.
func systemResult() *result.Result {
	r := rowLockResult()
	r.Proof, r.Gauges, r.Variables, r.Thresholds, r.Warnings, r.Steps[2].Traces = nil, nil, nil, nil, nil, nil
	r.Nodes = []result.Node{
		{Name: "service", Kind: result.NodeService, Watched: true, Full: new(0.21), Fullest: "1 core", Uses: []string{"pooler-1", "standby-1"}, Host: "host"},
		{Name: "database", Kind: result.NodePrimary, What: "shop on PostgreSQL 16.4", Watched: true, Add: "--cpu database=URL"},
		{Name: "pooler-1", Kind: result.NodePooler, What: "PgBouncer 1.18.0", Watched: true, Full: new(0.6), Fullest: "10 connections", Gap: true, Uses: []string{"database"}, Host: "host"},
		{Name: "standby-1", Kind: result.NodeStandby, What: "shop on PostgreSQL 16.4", Watched: true, Full: new(0.98), Fullest: "2 cores", Limit: true, Follows: "database"},
		{Name: "standby-2", Kind: result.NodeStandby, Add: "--also-db DSN", Follows: "database"},
		{Name: "host", Kind: result.NodeHost, Watched: true, Full: new(0.35), Fullest: "4 cores"},
	}
	r.Verdict = result.Verdict{
		Limit: result.DBCPU, Node: "standby-1", Ceiling: new(8.4), Statement: wideSQL, Code: "shop.py:41", Confidence: result.Medium,
		Summary: "Ceiling: 8.4 req/s, set by the CPU of standby-1.",
	}
	r.Ceilings = []result.Ceiling{
		{Node: "standby-1", Resource: result.DBCPU, Capacity: 2, DemandMS: 238, PerSecond: 8.4, Label: "2 cores", Full: 0.98},
		{Node: "pooler-1", Resource: result.Pooler, Capacity: 10, DemandMS: 714, PerSecond: 14, Label: "10 connections", Full: 0.6},
	}
	r.Fixes = []result.Fix{{Advice: "add an index", Predicted: new(14.0), SQL: fixSQL}}
	r.Findings = []result.Finding{{
		Kind: result.DeadRows, Node: "standby-1", Suspected: true, Statement: wideSQL, Code: "search.py:7",
		Evidence: []string{"Most rows of Products are dead."}, Advice: "vacuum it", SQL: vacuumSQL,
	}}
	r.Statements[0] = result.Statement{Text: wideSQL, Node: "standby-1", Code: "shop.py:41", MSPerRequest: 238}
	r.Statements[1].Node, r.Statements[1].Cut = "database", true
	r.Blocking[0].Node = "database"
	tx := &r.Tap.Transactions[0]
	tx.Node, tx.Steps[0].PoolerWaitMS, tx.Steps[1].Code = "database", 40, "tours.py:88"
	tx.TotalMS, tx.Locks[0].FromMS, tx.Locks[0].ToMS = tx.TotalMS+40, tx.Locks[0].FromMS+40, tx.Locks[0].ToMS+40
	r.Steps[2].Time = []result.TimePart{part(result.PartWorking, 119), part(result.PartCPU, 900), part(result.PartUnknown, 281), part(result.PartPooler, 600)}
	r.Timeline = sampleTimeline(r, 6)
	r.Timeline[17].Lost = []string{"pooler-1"}
	return r
}

func TestOfferedSQLIsWholeInEveryFormat(t *testing.T) {
	s := resultSample(systemResult())
	formats := s.formats()
	formats["narrow"] = s.on(Terminal{Width: 40})
	for name, write := range formats {
		text := html.UnescapeString(written(t, write))
		for _, sql := range []string{indexSQL, vacuumSQL} {
			if !strings.Contains(text, sql) {
				t.Errorf("%s lacks %s", name, sql)
			}
		}
	}
	if text := written(t, s.markdown); !strings.Contains(text, "  ````sql\n  "+vacuumSQL+"\n  ````") {
		t.Errorf("backticks in SQL can end its fence:\n%s", text)
	}
}

func TestTheTerminalKeepsAStatementsWhere(t *testing.T) {
	text := written(t, resultSample(systemResult()).on(Terminal{Width: 80}))
	if n := strings.Count(text, "WHERE tenant_id = $1"); n != 3 {
		t.Errorf("the verdict, the finding and the list show it %d times:\n%s", n, text)
	}
}

func TestTextListsTheSystemOnlyWhenThereIsMoreToIt(t *testing.T) {
	service, database, standby := systemResult().Nodes[0], systemResult().Nodes[1], systemResult().Nodes[3]
	for _, c := range []struct {
		nodes []result.Node
		want  bool
	}{
		{[]result.Node{service, database, {Name: "host", Kind: result.NodeHost, Watched: true}}, false},
		{[]result.Node{service, database, standby}, true},
		{[]result.Node{service, database, {Name: "pooler", Kind: result.NodePooler}}, true},
	} {
		s := resultSample(&result.Result{Nodes: c.nodes})
		if text := written(t, s.on(Terminal{})) + written(t, s.markdown); strings.Count(text, "System") == 2 != c.want {
			t.Errorf("with %s:\n%s", c.nodes[2].Name, text)
		}
	}
}

func TestNodesThatLeadInACircleOrNowhereAreStillDrawn(t *testing.T) {
	page := written(t, resultSample(&result.Result{Nodes: []result.Node{
		{Name: "a", Follows: "b", Uses: []string{"a", "absent"}}, {Name: "b", Follows: "a"}, {},
	}}).html)
	if n := strings.Count(page, `<div class="node`); n != 3 {
		t.Errorf("%d nodes are drawn", n)
	}
}

// wiredNodes names the node at which each wire with a dot ends.
const wiredNodes = `[...document.querySelectorAll(".wires circle")].map(dot => {
	const at = dot.getBoundingClientRect(), x = at.right, y = (at.top + at.bottom) / 2;
	return [...document.querySelectorAll(".node")].find(node => {
		const box = node.getBoundingClientRect();
		return box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
	})?.querySelector("h3").firstChild.textContent.trim();
}).sort().join(" ")`

func checkSystemPage(t *testing.T, b *browsertest.Browser) {
	t.Helper()
	if got := browsertest.Eval[string](b, wiredNodes); got != "database pooler-1 standby-1 standby-1 standby-2" {
		t.Errorf("the wires end at %s", got)
	}
	// The system's clipboard is not the test's to write.
	browsertest.Eval[bool](b, `!!(navigator.clipboard.writeText = async text => { window.copied = text })`)
	browsertest.Eval[bool](b, `document.querySelector("#sql details").open = true`)
	for selector, want := range map[string]string{".fixes button": fixSQL, "#findings button": vacuumSQL, "#sql button": wideSQL} {
		b.Click(selector)
		b.WaitFor(`window.copied !== undefined`)
		if got := browsertest.Eval[string](b, `[window.copied, window.copied = undefined][0]`); got != want {
			t.Errorf("%s copied %q", selector, got)
		}
	}
}
