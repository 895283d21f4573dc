package anatomy

import (
	"slices"
	"time"
)

// maxSteps bounds the distinct statements of one transaction.
const maxSteps = 256

// cost is time and round trips that belong to one step.
type cost struct {
	gap, server, delay time.Duration
	roundTrips         int64
}

type step struct {
	cost
	statement   *statement
	calls       int64
	rows, bytes int64
	started     bool
	start       time.Duration
	keys        []key // distinct
}

type transaction struct {
	steps      []step
	sightings  []sighting
	total      time.Duration
	idleBefore time.Duration
	open       bool
	failed     bool
	incomplete bool // something in it was not understood, or did not fit
	ended      bool
	injected   bool
	delayAtEnd time.Duration
}

// stepOf returns the index of the statement's step, which is added if it is new.
func (tx *transaction) stepOf(s *statement) int {
	for i := len(tx.steps) - 1; i >= 0; i-- {
		if tx.steps[i].statement.id == s.id {
			return i
		}
	}
	n := len(tx.steps)
	if n == maxSteps {
		tx.incomplete = true
		return n - 1
	}
	tx.steps = slices.Grow(tx.steps, 1)[:n+1]
	tx.steps[n] = step{statement: s, keys: tx.steps[n].keys[:0]} // an earlier transaction's memory
	return n
}

func (tx *transaction) charge(index int, c cost) {
	st := &tx.steps[index]
	if !st.started {
		st.started, st.start = true, tx.total+c.gap
	}
	st.gap += c.gap
	st.server += c.server
	st.delay += c.delay
	st.roundTrips += c.roundTrips
	tx.total += c.gap + c.server + c.delay
}

func (st *step) addKey(k key) {
	if k != 0 && len(st.keys) < maxStepKeys && !slices.Contains(st.keys, k) {
		st.keys = append(st.keys, k)
	}
}

// kindID is FNV-1a over the statements' IDs.
func (tx *transaction) kindID() uint32 {
	hash := uint32(2166136261)
	for i := range tx.steps {
		for shift := 0; shift < 32; shift += 8 {
			hash = (hash ^ uint32(tx.steps[i].statement.id)>>shift&0xff) * 16777619
		}
	}
	return hash
}
