package facts

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Bounds on the tap's sums in one step.
const (
	maxKinds = 500
	maxKeys  = 16
)

// Tap sums a step's tap records.
type Tap struct {
	record.Tap
}

// Kind returns the sums of one kind of transaction, or nil.
func (t *Tap) Kind(id uint32) *record.TransactionKind {
	for i := range t.Kinds {
		if t.Kinds[i].ID == id {
			return &t.Kinds[i]
		}
	}
	return nil
}

func (t *Tap) add(r *record.Tap) {
	t.Open = r.Open
	t.Connects += r.Connects
	t.ConnectTime += r.ConnectTime
	t.Transactions += r.Transactions
	t.Statements += r.Statements
	t.RoundTrips += r.RoundTrips
	t.Overhead += r.Overhead
	t.Delayed += r.Delayed
	t.Injected += r.Injected
	t.Injections += r.Injections
	t.Dropped += r.Dropped
	addCounts(&t.Errors, r.Errors)
	for _, kind := range r.Kinds {
		sum := t.Kind(kind.ID)
		if sum == nil && len(t.Kinds) < maxKinds {
			t.Kinds = append(t.Kinds, record.TransactionKind{ID: kind.ID, Steps: make([]record.TransactionStep, len(kind.Steps))})
			sum = &t.Kinds[len(t.Kinds)-1]
		}
		if sum != nil && len(sum.Steps) == len(kind.Steps) {
			addKind(sum, kind)
		}
	}
}

func addKind(sum *record.TransactionKind, kind record.TransactionKind) {
	sum.Count += kind.Count
	sum.Failed += kind.Failed
	sum.Open = sum.Open || kind.Open
	sum.Total += kind.Total
	sum.IdleBefore += kind.IdleBefore
	for i, step := range kind.Steps {
		s := &sum.Steps[i]
		s.Statement = step.Statement
		s.Calls += step.Calls
		s.RoundTrips += step.RoundTrips
		s.Start += step.Start
		s.Gap += step.Gap
		s.Server += step.Server
		s.Delay += step.Delay
		s.Rows += step.Rows
		s.Bytes += step.Bytes
		s.Keyed += step.Keyed
		s.Keys = addKeys(s.Keys, step.Keys)
	}
}

// addKeys keeps the most frequent keys, the most frequent first.
func addKeys(sum, keys []record.KeyCount) []record.KeyCount {
	for _, key := range keys {
		if i := slices.IndexFunc(sum, func(k record.KeyCount) bool { return k.Hash == key.Hash }); i >= 0 {
			sum[i].Count += key.Count
		} else {
			sum = append(sum, key)
		}
	}
	slices.SortStableFunc(sum, func(a, b record.KeyCount) int { return cmp.Compare(b.Count, a.Count) })
	return sum[:min(len(sum), maxKeys)]
}
