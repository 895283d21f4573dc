package template

import (
	"hash/maphash"
	"sync"

	"github.com/axiomhq/hyperloglog"
)

// maxExact is how many distinct values are counted one by one.
const maxExact = 1 << 14

var hashSeed = maphash.MakeSeed()

// counter counts values and distinct values in bounded memory. It keeps
// hashes, never the values.
type counter struct {
	mu     sync.Mutex
	sent   int64
	unique int64               // values that cannot repeat, and so need no memory
	exact  map[uint64]struct{} // until sketch takes over
	sketch *hyperloglog.Sketch // 16 KB, with a standard error of 0.8%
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
		c.sketch.InsertHash(hash)
		return
	}
	if c.exact == nil {
		c.exact = map[uint64]struct{}{}
	}
	c.exact[hash] = struct{}{}
	if len(c.exact) > maxExact {
		c.sketch = hyperloglog.NewNoSparse()
		for seen := range c.exact {
			c.sketch.InsertHash(seen)
		}
		c.exact = nil
	}
}

func (c *counter) read() Count {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sketch == nil {
		return Count{Sent: c.sent, Distinct: c.unique + int64(len(c.exact))}
	}
	return Count{Sent: c.sent, Distinct: min(max(int64(c.sketch.Estimate()), maxExact), c.sent), Estimated: true}
}
