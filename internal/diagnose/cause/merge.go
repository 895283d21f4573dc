package cause

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// merge makes one cause of those with one fix. The widest index comes first,
// since it may serve the narrower ones.
func merge(causes []Cause) []Cause {
	width := func(c Cause) (keys int) {
		for _, n := range c.needs {
			keys += len(n.Keys())
		}
		return keys
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Or(cmp.Compare(width(b), width(a)), cmp.Compare(rank(b), rank(a))) })
	var merged []Cause
	pinned := make([]int, len(causes))
	for _, c := range causes {
		at := 0
		for at < len(merged) && !merged[at].covers(c, &pinned[at]) {
			at++
		}
		if at == len(merged) {
			merged = append(merged, c)
		} else {
			merged[at].credit(c)
		}
	}
	return merged
}

// covers reports whether c's fix is another's too.
func (c *Cause) covers(other Cause, pinned *int) bool {
	// An index is all that these take, whatever they are called.
	justIndex := func(c Cause) bool { return len(c.needs) > 0 && len(c.SQL) == 0 && c.Variant != WrappedColumn }
	switch {
	case c.Object != other.Object:
		return false
	case justIndex(*c) && justIndex(other) && len(other.needs) == 1 && len(c.needs) == 1:
		return c.needs[0].Absorb(other.needs[0], pinned)
	case c.Kind != other.Kind || c.Variant != other.Variant || c.Name != other.Name || !slices.Equal(c.SQL, other.SQL):
		return false
	case len(c.needs) > 0 || len(other.needs) > 0:
		return c.Variant != HiddenKey && slices.EqualFunc(c.needs, other.needs, func(a, b index.Need) bool { return a.Absorb(b, new(len(a.Equal))) })
	}
	// A fix in a statement's text mends only that one.
	return len(c.SQL) > 0 || c.Kind == result.Trigger || c.Kind == result.RowSecurity
}

// credit adds what another cause slows. A foreign key names the pair, as no plan would show it.
func (c *Cause) credit(other Cause) {
	if other.Kind == result.UnindexedForeignKey && c.Kind == result.SeqScan && other.Gain() > c.Gain() {
		c.Kind, c.Variant, c.Figures = other.Kind, other.Variant, other.Figures
	}
	if c.Suspected = c.Suspected && other.Suspected; !c.Suspected {
		c.Refusal, c.DependsOnValue = nil, false
	}
	for _, s := range other.Slows {
		at := slices.IndexFunc(c.Slows, func(t Slowed) bool { return t.Statement == s.Statement })
		if at < 0 {
			c.Slows = append(c.Slows, s)
			continue
		}
		part := &c.Slows[at].Part // two reads of one table
		*part = partOf(marks.Range{Low: part.Low + s.Part.Low, Value: part.Value + s.Part.Value, High: part.High + s.Part.High}, 1)
	}
	slices.SortStableFunc(c.Slows, func(a, b Slowed) int { return cmp.Compare(b.Share*b.Part.Value, a.Share*a.Part.Value) })
}
