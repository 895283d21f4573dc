package main

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func TestAnUnwatchedNodeMustBeSuspected(t *testing.T) {
	truth := subject.Truth{Limit: result.Pooler, Unwatched: &subject.Unwatched{
		Flag: "--pooler", Hides: []subject.Claim{subject.NoReconnects, subject.NoDatabaseCPU}, Futile: subject.ServiceCapacity,
	}}
	for _, c := range []struct {
		fault  string
		change func(*result.Result)
	}{
		{"", func(*result.Result) {}},
		{"", func(r *result.Result) { r.Verdict.Limit = result.Unknown }},
		{"", func(r *result.Result) {
			r.RuledOut = []string{"locks (none)", "the primary's CPU (3% of the server's cores)"}
		}},
		{"", func(r *result.Result) {
			r.Fixes = []result.Fix{{Advice: "Raise the pool, or PgBouncer's if that is smaller."}}
		}},
		{"no word of --pooler", func(r *result.Result) { r.Verdict.Alternatives[0].Test = "look" }},
		{"too sure, with a node unwatched", func(r *result.Result) { r.Verdict.Confidence = result.High }},
		{"does not suspect the pooler", func(r *result.Result) { r.Verdict.Alternatives[0].Limit = result.Service }},
		{"first advises a larger service", func(r *result.Result) { r.Fixes = []result.Fix{{Advice: "Raise the pool to 20."}} }},
		{"rules out reconnects", func(r *result.Result) { r.RuledOut = []string{"reconnects (none)"} }},
		{"rules out database CPU", func(r *result.Result) { r.RuledOut = []string{"database CPU (2% of 2 cores)"} }},
	} {
		o := said(truth, result.Pool, "")
		o.result.Verdict.Alternatives = []result.Alternative{{Limit: result.Pooler, Test: "add --pooler"}}
		c.change(o.result)
		if o.fault() != c.fault || (o.grade() == right) != (c.fault == "") {
			t.Errorf("%s with the fault %q, want %q", o.grade(), o.fault(), c.fault)
		}
	}
	if o := said(truth, result.None, ""); o.namesLimit() {
		t.Error("a limit that hides is still a limit")
	}
}

func TestAWatchedNodeMustBeNamed(t *testing.T) {
	for fault, truth := range map[string]subject.Truth{
		"":                           {Node: "database", PoolOf: "database", Mentions: "pool"},
		"not on standby-1":           {Node: "standby-1"},
		"not the pool for standby-1": {PoolOf: "standby-1"},
		"no word of the standby":     {Mentions: "standby"},
		"rules out reconnects":       {NotRuledOut: []subject.Claim{subject.NoReconnects}},

		"finds replication-lag, where there is none": {NoFindings: []result.FindingKind{result.ReplicationLag}},
	} {
		truth.Limit = result.Pool
		o := said(truth, result.Pool, "")
		o.result.Verdict.Node, o.result.Verdict.Summary = "database", "Set by a pool of 3."
		o.result.RuledOut, o.result.Findings = []string{"reconnects (none)"}, []result.Finding{{Kind: result.ReplicationLag}}
		if o.fault() != fault || (o.grade() == right) != (fault == "") {
			t.Errorf("%s with the fault %q, want %q", o.grade(), o.fault(), fault)
		}
	}
}
