package faults

import (
	"math/rand/v2"
	"time"
)

// roomy is a pool that the top step's 16 users cannot fill.
const roomy = 20

var (
	tablePrefixes = []string{"shop", "fleet", "tenant", "billing", "depot", "clinic", "venue", "course"}
	tableNouns    = []string{"accounts", "orders", "ledgers", "routes", "tickets", "quotas", "parcels", "slots"}
)

// draw is the source of one case's parameters.
type draw struct {
	random *rand.Rand
	// nouns are those not yet used, so that a case's tables never share a name.
	nouns []int
	// shrink divides the sizes of large tables, for tests that measure nothing.
	shrink int
}

func newDraw(seed, stream uint64) *draw {
	random := rand.New(rand.NewPCG(seed, stream))
	return &draw{random: random, nouns: random.Perm(len(tableNouns)), shrink: 1}
}

// between includes both ends.
func (d *draw) between(low, high int) int { return low + d.random.IntN(high-low+1) }

// rows is the size of something that takes long to set up.
func (d *draw) rows(low, high int) int { return d.between(low, high) / d.shrink }

func (d *draw) millis(low, high int) time.Duration {
	return time.Duration(d.between(low, high)) * time.Millisecond
}

func (d *draw) pick(names ...string) string { return names[d.random.IntN(len(names))] }

func (d *draw) lockKey() int64 { return int64(d.between(1000, 2_000_000_000)) }

func (d *draw) table() table {
	noun := tableNouns[d.nouns[0]]
	d.nouns = d.nouns[1:]
	return table(tablePrefixes[d.random.IntN(len(tablePrefixes))] + "_" + noun)
}
