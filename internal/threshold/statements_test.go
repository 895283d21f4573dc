package threshold

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestStatementsAreThoseOfEachRequestAlone(t *testing.T) {
	tapped := func(calls float64) result.Work {
		return result.Work{Requests: 100, Tapped: result.Counts{Servers: []string{"database"}, Calls: map[string]float64{"BEGIN": 1, "SELECT ?": calls - 1}}}
	}
	run := func(servers int, alone map[string]result.Work, names ...string) *result.Result {
		r := &result.Result{
			Steps:   []result.Step{{Users: 2}},
			Profile: &result.Profile{Planned: map[string]result.Planned{}, Alone: alone, Steps: []result.StepProfile{{}, {Work: tapped(3)}, {Work: tapped(9)}}},
		}
		for _, name := range names {
			r.Profile.Planned[name] = result.Planned{}
		}
		for range servers {
			r.Nodes = append(r.Nodes, result.Node{Kind: result.NodePrimary, Watched: true})
		}
		return r
	}
	probes := map[string]result.Work{"browse": tapped(5.11), "history": tapped(22), "pay": tapped(5.4)}
	mix := run(1, probes, "browse", "history", "pay")
	for _, c := range []struct {
		text   string
		r      *result.Result
		passed bool
		detail string
	}{
		{"statements{browse} <= 5", mix, true, "were 5 for each browse"},
		{"statements{pay} <= 5", mix, false, "were 5.4 for each pay"},
		{"statements <= 5", mix, false, "were 22 for each history"},
		{"statements{other} <= 5", mix, false, `no request named "other"`},
		{"statements <= 5", run(1, nil, "browse"), true, "were 3 for each browse"},
		{"statements <= 50", run(1, probes, "browse", "rare"), false, "rare was not sent alone"},
		{"statements <= 50", run(2, probes, "browse", "pay"), false, "on every server"},
	} {
		parsed, _ := Parse(c.text)
		if got := parsed.Evaluate(c.r); got.Passed != c.passed || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: got %+v, want passed=%v and %q", c.text, got, c.passed, c.detail)
		}
	}
}
