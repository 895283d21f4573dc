package accesslog

import (
	"hash/maphash"
	"math/rand/v2"
	"slices"
)

// The most that a tally holds.
const (
	maxRows     = 200_000
	maxRowBytes = 20 << 20
)

// tally counts distinct requests in bounded memory. When it is full it draws a
// threshold sample: a row with a count c below the threshold t stays with the
// chance c/t, and then counts as t. So every sum over rows stays unbiased, and
// a frequent row keeps its exact count, which a plain sample would blur.
type tally struct {
	rows []row
	// index goes by hash, so that rebuilding it reads no text.
	index     map[uint64]int32
	seed      maphash.Seed
	bytes     int
	threshold float64
	random    *rand.Rand
}

type row struct {
	request string // as in "shop.test GET /orders/7?full=1"
	host    *host
	count   float64
	hash    uint64
}

func newTally() *tally {
	// The sample's seed is fixed, so that the same log gives the same scenario.
	return &tally{index: map[uint64]int32{}, seed: maphash.MakeSeed(), threshold: 1, random: rand.New(rand.NewPCG(1, 1))}
}

// add takes a request behind its host's name.
func (t *tally) add(h *host, named []byte) {
	hash := maphash.Bytes(t.seed, named)
	if i, known := t.index[hash]; known {
		t.rows[i].count++
		return
	}
	if len(t.rows) >= maxRows || t.bytes >= maxRowBytes {
		t.thin()
	}
	request := string(named)
	t.index[hash] = int32(len(t.rows))
	t.rows = append(t.rows, row{request, h, 1, hash})
	t.bytes += len(request)
}

// thin frees about half of the room.
func (t *tally) thin() {
	for ; ; t.threshold *= 1.1 {
		var rows, bytes float64
		for _, r := range t.rows {
			chance := min(r.count/t.threshold, 1)
			rows, bytes = rows+chance, bytes+chance*float64(len(r.request))
		}
		if rows <= maxRows/2 && bytes <= maxRowBytes/2 {
			break
		}
	}
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return t.random.Float64()*t.threshold >= r.count })
	clear(t.index)
	t.bytes = 0
	for i, r := range t.rows {
		t.rows[i].count = max(r.count, t.threshold)
		t.index[r.hash] = int32(i)
		t.bytes += len(r.request)
	}
}
