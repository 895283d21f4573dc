package anatomy

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// The bounds of one interval.
const (
	maxKinds      = 512
	maxKindSteps  = 4096 // over all kinds
	maxErrorCodes = 256
)

// interval holds the sums since the last Take.
type interval struct {
	totals  record.Tap
	kinds   map[uint32]*kind
	steps   int
	origins record.Origins
}

type kind struct {
	record.TransactionKind
	statements []*statement   // of each step
	keys       []frequentKeys // of each step
}

func (in *interval) addError(code string) {
	if in.totals.Errors == nil {
		in.totals.Errors = map[string]int64{}
	}
	if _, known := in.totals.Errors[code]; code == "" || !known && len(in.totals.Errors) >= maxErrorCodes {
		in.totals.Dropped++
		return
	}
	in.totals.Errors[code]++
}

func (in *interval) addTransaction(tx *transaction) {
	in.totals.Transactions++
	k := in.kindOf(tx)
	if k == nil {
		in.totals.Dropped++
		return
	}
	for _, s := range tx.sightings {
		in.origins.Add(record.Origin{Statement: s.statement, Code: *s.code, Count: s.calls})
	}
	k.Count++
	if tx.failed {
		k.Failed++
	}
	k.Open = k.Open || tx.open
	k.Total += tx.total
	k.IdleBefore += tx.idleBefore
	for i := range tx.steps {
		from, to := &tx.steps[i], &k.Steps[i]
		to.Calls += from.calls
		to.RoundTrips += from.roundTrips
		to.Start += from.start
		to.Gap += from.gap
		to.Server += from.server
		to.Delay += from.delay
		to.Rows += from.rows
		to.Bytes += from.bytes
		if len(from.keys) > 0 {
			to.Keyed++
		}
		for _, key := range from.keys {
			k.keys[i].add(key)
		}
	}
}

// kindOf returns tx's kind, or nil if there is no room for it.
func (in *interval) kindOf(tx *transaction) *kind {
	if tx.incomplete {
		return nil
	}
	id := tx.kindID()
	if k, ok := in.kinds[id]; ok {
		if !slices.EqualFunc(k.statements, tx.steps, func(s *statement, st step) bool { return s.id == st.statement.id }) {
			return nil // two kinds with one hash
		}
		return k
	}
	if len(in.kinds) >= maxKinds || in.steps+len(tx.steps) > maxKindSteps {
		return nil
	}
	k := &kind{TransactionKind: record.TransactionKind{ID: id}, keys: make([]frequentKeys, len(tx.steps))}
	for _, st := range tx.steps {
		k.statements = append(k.statements, st.statement)
		k.Steps = append(k.Steps, record.TransactionStep{Statement: st.statement.id})
	}
	if in.kinds == nil {
		in.kinds = map[uint32]*kind{}
	}
	in.kinds[id], in.steps = k, in.steps+len(tx.steps)
	return k
}

func (in *interval) batch() Batch {
	batch := Batch{Tap: in.totals, Origins: in.origins.Take()}
	listed := map[record.StatementID]bool{}
	for _, k := range in.kinds {
		for i, s := range k.statements {
			k.Steps[i].Keys = k.keys[i].top()
			if !listed[s.id] {
				listed[s.id] = true
				batch.Statements = append(batch.Statements, record.Statement{ID: s.id, Text: s.text, Cut: s.shape.Cut})
			}
		}
		batch.Tap.Kinds = append(batch.Tap.Kinds, k.TransactionKind)
	}
	slices.SortFunc(batch.Tap.Kinds, func(a, b record.TransactionKind) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.ID, b.ID))
	})
	return batch
}
