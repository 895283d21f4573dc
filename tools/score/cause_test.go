package main

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

const offeredIndex = `CREATE INDEX CONCURRENTLY ON public."Big" (owner_id);`

// indexed is a right result for a missing index, at 100 req/s, after a change.
func indexed(change func(*subject.Cause, *result.Result)) outcome {
	cause := &subject.Cause{Kinds: []result.FindingKind{result.SeqScan}, Objects: []string{"public.Big"}, Index: `Big \(owner_id`}
	o := said(faults.Truth{Limit: result.DBCPU, Cause: cause}, result.DBCPU, "")
	predicted := 250.0
	o.result.Steps = []result.Step{{Users: 16, Throughput: 100}}
	o.result.Findings = []result.Finding{{Kind: result.SeqScan, Object: `public."Big"`}}
	o.result.Fixes = []result.Fix{{Advice: "Index it.", SQL: offeredIndex, Predicted: &predicted}}
	if change != nil {
		change(cause, o.result)
	}
	return o
}

func TestACauseIsNamedByItsFindingAndItsFirstFix(t *testing.T) {
	type cause = subject.Cause
	type res = result.Result
	for _, c := range []struct {
		miss   string
		change func(*cause, *res)
	}{
		{"", nil},
		{"no finding", func(_ *cause, r *res) { r.Findings[0].Kind = result.JIT }},
		{"not public.Big", func(_ *cause, r *res) { r.Findings[0].Object = "public.small" }},
		{"only suspected", func(_ *cause, r *res) { r.Findings[0].Suspected = true }},
		{"does not name export", func(c *cause, _ *res) { c.Holder = "export" }},
		{"the first fix", func(_ *cause, r *res) { r.Fixes = append([]result.Fix{{Advice: "Add cores."}}, r.Fixes...) }},
		{"the first fix", func(_ *cause, r *res) { r.Fixes[0].SQL = `CREATE INDEX ON "Big" (price)` }},
		{"cannot help", func(c *cause, _ *res) { c.NoIndex = true }},
		{"not credited", func(c *cause, _ *res) { c.LeastPromise = 3 }},
		{"the code is", func(c *cause, r *res) { c.Code, r.Verdict.Code = `a\.rb:7`, "b.rb:7" }},
		{"the grant", func(c *cause, _ *res) { c.Unprivileged = true }},
		{"", func(c *cause, r *res) {
			c.Unprivileged, r.Findings[0].Suspected, r.NotChecked = true, true, []string{"plans: GRANT pg_read_all_data TO watcher"}
		}},
		{"is cut", func(c *cause, _ *res) { c.Cut = true }},
		{"", func(c *cause, r *res) {
			c.Cut, r.Findings, r.Statements, r.Warnings = true, nil, []result.Statement{{Cut: true}}, []string{"Raise track_activity_query_size."}
		}},
	} {
		if got := indexed(c.change).causeMiss(); !strings.Contains(got, c.miss) || (got == "") != (c.miss == "") {
			t.Errorf("got %q, want %q", got, c.miss)
		}
	}
}

func TestDecoysAndOffersAreCountedAndHeldToTheirTargets(t *testing.T) {
	var card scorecard
	for _, decoy := range []subject.Decoy{{Kind: result.Trigger}, {Kind: result.SeqScan, Table: "public.small"}, {Kind: result.SeqScan}} {
		card.add(indexed(func(c *subject.Cause, _ *result.Result) { c.Decoys = []subject.Decoy{decoy} }))
	}
	for _, measured := range []offer{
		{SQL: offeredIndex, Throughput: 200}, {SQL: offeredIndex, Throughput: 199},
		{SQL: offeredIndex, Failure: "syntax error"}, {SQL: "what was offered when it was recorded", Throughput: 900},
	} {
		o := indexed(nil)
		o.Offer = &measured
		card.add(o)
	}
	want := causeTally{named: fraction{7, 7}, decoys: fraction{1, 3}, ran: fraction{2, 4}, doubled: fraction{1, 4}}
	if card.all.causes != want {
		t.Errorf("got %+v, want %+v", card.all.causes, want)
	}
	err := card.checkTargets()
	for _, target := range []string{"no decoy named", "all offered SQL runs", "doubles throughput"} {
		if err == nil || !strings.Contains(err.Error(), target) {
			t.Errorf("%q is not missed: %v", target, err)
		}
	}
}

func TestOfferedSQLRunsLineByLineOutsideATransaction(t *testing.T) {
	dsn := pgtest.Database(t)
	if err := runLines(t.Context(), dsn, "CREATE TABLE \"Big\" (owner_id int);\n"+offeredIndex+"\n"); err != nil {
		t.Error(err)
	}
	for _, sql := range []string{"", "CREATE INDEX CONCURRENTLY ON Big (owner_id);", "CREATE INDEX\nON \"Big\" (owner_id);"} {
		if runLines(t.Context(), dsn, sql) == nil {
			t.Errorf("%q ran", sql)
		}
	}
}
