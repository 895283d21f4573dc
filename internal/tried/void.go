package tried

import (
	"fmt"
	"math"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// manyFailures is the change in the share of failed requests that voids a trial.
	manyFailures = 0.01
	// otherWork is the change in the statements of a request that does.
	otherWork = 0.1
)

// whyVoid says, in a clause, why the two sides did not do the same work.
func whyVoid(a *record.Attempt, without, with side) string {
	rehearsal := a.Change.Rehearsal != ""
	if why := Unrehearsed(with.rehearsed); rehearsal && why != "" {
		return why
	}
	rose := func(before, beforeAll, after, afterAll int64) bool {
		return float64(after)/float64(max(afterAll, 1))-float64(before)/float64(max(beforeAll, 1)) > manyFailures &&
			stats.ShareRose(before, beforeAll, after, afterAll, level())
	}
	// A real change that ends failures has mended them, and so has any that ends
	// time-outs. A rehearsal that ends others may only have hidden them.
	if rose(without.failed, without.ok+without.failed, with.failed, with.ok+with.failed) ||
		rehearsal && rose(with.failed-with.overload, with.ok+with.failed-with.overload, without.failed-without.overload, without.ok+without.failed-without.overload) {
		return fmt.Sprintf("%s of the requests failed with it, against %s without", units.Percent(with.failedShare()), units.Percent(without.failedShare()))
	}
	before, after := without.statements(a.RestStatements), with.statements(a.RestStatements)
	if before.most > 0 && after.most > 0 && (after.above(before) || before.above(after)) {
		return fmt.Sprintf("a request made %s statements with it, against %s without, so the service did other work",
			units.Number(after.least), units.Number(before.least))
	}
	return ""
}

// Unrehearsed says, in a clause, why a rehearsal did not act out its change; it
// is empty if it did.
func Unrehearsed(r record.Rehearsed) string {
	calls := r.Applied + r.Declined
	switch {
	case calls == 0:
		return "the statement did not pass the tap often enough to be learned, on the connections of the service's role and database"
	case r.Declined > r.Applied:
		return fmt.Sprintf("the tap declined %s of the calls, because %s", units.Percent(float64(r.Declined)/float64(calls)), r.Because)
	case float64(r.Failed) > manyFailures*float64(calls):
		return fmt.Sprintf("%s of the calls that were held back then failed, or gave another reply", units.Percent(float64(r.Failed)/float64(calls)))
	}
	return ""
}

// perRequest is the statements of a request. What goes on at rest is no
// request's, but load may slow it, so least leaves all of it out and most none.
type perRequest struct {
	least, most float64
	// lowest and highest are those of single blocks, whose mixes differ.
	lowest, highest float64
}

func (s side) statements(atRest float64) perRequest {
	p := perRequest{lowest: math.Inf(1)}
	var all, own, requests float64
	for _, b := range s.blocks {
		if b.Ended == 0 {
			continue
		}
		less := max(float64(b.Statements)-atRest*b.Span.Seconds(), 0)
		all, own, requests = all+float64(b.Statements), own+less, requests+float64(b.Ended)
		p.lowest, p.highest = min(p.lowest, less/float64(b.Ended)), max(p.highest, float64(b.Statements)/float64(b.Ended))
	}
	if requests > 0 {
		p.least, p.most = own/requests, all/requests
	}
	return p
}

func (p perRequest) above(other perRequest) bool {
	return p.least > (1+otherWork)*other.most && p.lowest > other.highest
}
