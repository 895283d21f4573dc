package anatomy

import (
	"hash/maphash"
	"sync"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	maxCodes     = 4096 // when there are more, the cache starts again
	maxSightings = 256  // of one transaction
)

// codes saves decoding the same tags twice. It has them by their hash, since
// they are parts of a text with literals.
type codes struct {
	mu     sync.RWMutex
	byHash map[uint64]*record.Code
}

// codeOf returns nil for a statement without tags.
func (a *Analysis) codeOf(tags sqltext.Tags) *record.Code {
	if tags == (sqltext.Tags{}) {
		return nil
	}
	c, hash := &a.codes, maphash.Comparable(a.salt, tags)
	c.mu.RLock()
	known := c.byHash[hash]
	c.mu.RUnlock()
	if known != nil {
		return known
	}
	code := record.Code(tags.Code())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHash == nil || len(c.byHash) >= maxCodes {
		c.byHash = map[uint64]*record.Code{}
	}
	c.byHash[hash] = &code
	return &code
}

// sighting counts a transaction's calls of a statement from one place.
type sighting struct {
	statement record.StatementID
	code      *record.Code
	calls     int64
}

func (tx *transaction) addSighting(r *request) {
	if r.code == nil || r.resumed {
		return
	}
	for i := range tx.sightings {
		if s := &tx.sightings[i]; s.code == r.code && s.statement == r.statement.id {
			s.calls++
			return
		}
	}
	if len(tx.sightings) < maxSightings {
		tx.sightings = append(tx.sightings, sighting{r.statement.id, r.code, 1})
	}
}
