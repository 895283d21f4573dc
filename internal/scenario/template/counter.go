package template

import (
	"hash/maphash"
	"math"
	"math/bits"
	"sync"
)

const (
	// maxExact is how many distinct values are counted one by one.
	maxExact = 1 << 14
	// sketchBits gives a HyperLogLog of 16 KB, with a standard error of 0.8%.
	sketchBits = 14
)

var hashSeed = maphash.MakeSeed()

// counter counts values and distinct values in bounded memory. It keeps
// hashes, never the values.
type counter struct {
	mu     sync.Mutex
	sent   int64
	unique int64               // values that cannot repeat, and so need no memory
	exact  map[uint64]struct{} // until sketch takes over
	sketch *[1 << sketchBits]uint8
}

func (c *counter) addUnique() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent++
	c.unique++
}

func (c *counter) add(value []byte) {
	hash := maphash.Bytes(hashSeed, value)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent++
	if c.sketch != nil {
		c.mark(hash)
		return
	}
	if c.exact == nil {
		c.exact = map[uint64]struct{}{}
	}
	c.exact[hash] = struct{}{}
	if len(c.exact) > maxExact {
		c.sketch = new([1 << sketchBits]uint8)
		for seen := range c.exact {
			c.mark(seen)
		}
		c.exact = nil
	}
}

func (c *counter) mark(hash uint64) {
	register := &c.sketch[hash>>(64-sketchBits)]
	*register = max(*register, uint8(bits.LeadingZeros64(hash<<sketchBits|1))+1)
}

func (c *counter) read() Count {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sketch == nil {
		return Count{Sent: c.sent, Distinct: c.unique + int64(len(c.exact))}
	}
	const registers = float64(1 << sketchBits)
	var harmonic, empty float64
	for _, rank := range c.sketch {
		harmonic += math.Ldexp(1, -int(rank))
		if rank == 0 {
			empty++
		}
	}
	estimate := registers * registers / harmonic / (2 * math.Ln2)
	if estimate < 3*registers && empty > 0 {
		// The harmonic mean is biased while many registers are empty.
		estimate = registers * math.Log(registers/empty)
	}
	return Count{Sent: c.sent, Distinct: min(max(int64(estimate), maxExact), c.sent), Estimated: true}
}
