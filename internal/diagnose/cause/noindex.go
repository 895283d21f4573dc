package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// skipsMuch reports whether a read's OFFSET is known to pass over much of its table.
func (x *exam) skipsMuch(r *read) bool {
	return r.Scan != nil && !x.Plan.Generic && r.Scan.Skipped >= max(marks.MostOfTable*r.Size, marks.TinyTableRows)
}

// noIndexHelps finds a statement that must read what it reads.
func (x *exam) noIndexHelps() []Cause {
	r := x.heaviest()
	if r == nil || r.Unseen || r.via != nil || !x.large(r) || x.CallMS > 0 && x.CallMS < r.Size*r.kept.Value*marks.RowMS.Low && !r.Limited {
		return nil
	}
	if r.Limited && r.Offset {
		if deep := x.deepOffset(r); deep != nil {
			return deep
		}
	}
	opaque := slices.ContainsFunc(r.Tests, func(t access.Test) bool { return t.Kind == access.Opaque })
	if r.kept.Value < marks.MostOfTable || r.kept.Unsure && (opaque || !r.Aggregated) || !r.whole && (r.Limited || r.Scan == nil && !r.Counted) {
		return nil
	}
	if needs := x.design(r); r.Limited && len(needs) > 0 && needs[0].Ordered {
		return nil // its index is there, and is not used
	}
	c := x.of(r, result.SeqScan, MostOfTable, marks.Eased)
	if r.Counted {
		c = x.of(r, result.SeqScan, Count, marks.Mended)
	}
	c.DependsOnValue = r.kept.Unsure
	// A statement without conditions or joins can have no other plan.
	c.Suspected = r.kept.Unsure || c.Suspected && (len(r.Tests) > 0 || len(x.reads) > 1)
	return []Cause{c}
}

// deepOffset takes a page that has its index and is still slow to be a late one.
func (x *exam) deepOffset(r *read) []Cause {
	c := x.of(r, result.SeqScan, DeepOffset, marks.Mended)
	switch {
	case r.Scan != nil && !x.Plan.Generic && r.Scan.Skipped >= marks.TinyTableRows:
		c.SkippedRows = r.Scan.Skipped
	case r.Scan != nil && !x.Plan.Generic, x.CallMS < marks.ScanMS, r.kept.Value*r.Size < marks.TinyTableRows:
		return nil
	case len(r.Order) == 0 && slices.ContainsFunc(x.queries, isOrdered):
		return nil // it sorts by what no index can have
	default:
		c.Suspected = c.Suspected || len(x.reads) > 1 || slices.ContainsFunc(r.Tests, func(t access.Test) bool { return t.Kind == access.Opaque })
	}
	return []Cause{c}
}

func isOrdered(q *syntax.Query) bool { return len(q.Order) > 0 }

// passedOver names the index that fits a read of a whole table, or is "".
func (x *exam) passedOver(r *read) string {
	if r.Scan == nil || !r.whole || r.via != nil || !x.large(r) {
		return ""
	}
	if existing, pinpoints := index.Pinpoints(r.Read); pinpoints {
		return existing.Name
	}
	needs := x.design(r)
	if helps, _ := x.helps(r, needs); !helps {
		return ""
	}
	existing, _ := index.Existing(r.Read, needs[0])
	return existing.Name
}

// unusedIndex is the last resort for a table that is read whole.
func (x *exam) unusedIndex() []Cause {
	r := x.heaviest()
	if r == nil || !r.whole || !x.large(r) || r.Scan == nil && !x.counted() {
		return nil
	}
	c := x.of(r, result.SeqScan, Scanned, marks.Guessed)
	if c.Existing = x.passedOver(r); c.Existing != "" {
		c.Variant, c.Suspected = UnusedIndex, x.Plan.Generic && !x.counted()
	}
	return []Cause{c}
}
