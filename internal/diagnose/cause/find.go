package cause

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Find returns the causes, the one whose fix removes most of the server's time
// first. One that is only suspected counts for half.
func Find(e Evidence) []Cause {
	var causes []Cause
	for _, s := range e.Statements {
		// A statement that sleeps is slow whatever its plan.
		if (s.CallMS == 0 || s.CallMS >= marks.LookupMS) && !s.Shape.Sleeps {
			causes = append(causes, e.examine(s).causes()...)
		}
	}
	causes = merge(causes)
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(b.Slows[0].Part.Value, a.Slows[0].Part.Value))
	})
	e.writeIndexes(causes)
	return causes
}

// rank halves the gain of a cause that may be none.
func rank(c Cause) float64 {
	if c.Suspected {
		return c.Gain() * marks.Half
	}
	return c.Gain()
}

// causes goes from what a statement is seen to do towards what is left when
// nothing is: a trigger or old statistics are blamed only for unexplained time.
func (x *exam) causes() []Cause {
	overheads := slices.Concat(x.jit(), x.planning())
	if slices.ContainsFunc(overheads, func(c Cause) bool { return c.Kind == result.JIT && c.Slows[0].Part.Value >= marks.Half }) {
		return overheads
	}
	causes := x.foreignKeys()
	for _, r := range x.reads {
		causes = append(causes, x.ofRead(r)...)
	}
	causes = append(causes, x.misledPlanner(causes)...)
	for _, fallback := range []func() []Cause{x.triggers, x.unlessStale, x.unusedIndex} {
		if explained(causes)+explained(overheads) < marks.Half {
			causes = append(causes, fallback()...)
		}
	}
	if explained(causes) >= marks.Half {
		overheads = slices.DeleteFunc(overheads, func(c Cause) bool { return c.Suspected })
	}
	causes = append(overheads, causes...)
	for i, c := range causes {
		if c.Suspected {
			causes[i].Refusal, c.Slows[0].Part.Low = x.refusal(), marks.Guessed.Low
		}
	}
	return causes
}

// unlessStale says that no index can help, but does not trust old statistics to say so.
func (x *exam) unlessStale() []Cause {
	stale, causes := x.staleStatistics(), x.noIndexHelps()
	if len(causes) > 0 && len(stale) > 0 && causes[0].Variant != DeepOffset {
		causes[0].Suspected, causes[0].Slows[0].Part = true, stale[0].Slows[0].Part
		return append(stale, causes...)
	}
	if len(causes) > 0 {
		return causes
	}
	return stale
}

// explained is the part of one statement's time that its causes may account for.
func explained(causes []Cause) (part float64) {
	for _, c := range causes {
		part += c.Slows[0].Part.High
	}
	return part
}

// ofRead finds why one read is costly.
func (x *exam) ofRead(r *read) []Cause {
	if r.weight < marks.Minor {
		return nil
	}
	dead, decisive := x.deadRows(r)
	if decisive {
		return dead
	}
	for _, find := range []func(*read) []Cause{x.rowSecurity, x.missingIndex, x.pendingList} {
		if causes := find(r); len(causes) > 0 {
			return causes
		}
	}
	return dead
}
