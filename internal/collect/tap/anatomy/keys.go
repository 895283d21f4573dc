package anatomy

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	maxKeyParts  = 64 // values in one key
	maxStepKeys  = 32 // keys of one statement in one transaction
	keyCounters  = 2 * maxStepKeys
	reportedKeys = 8
)

// key is the salted hash of the values that pick a statement's rows. 0 is none.
type key uint32

// keyPart is a parameter to hash at each Bind, or a literal already hashed.
type keyPart struct {
	param int
	hash  uint64
}

// keyOf hashes the key of p. bind is the Bind message after its names, if there is one.
func (a *Analysis) keyOf(p *prepared, bind []byte) key {
	if !p.keyed {
		return 0
	}
	var sum uint64
	for _, part := range p.parts {
		if part.param != 0 {
			value, isBinary, ok := wire.Parameter(bind, part.param)
			if !ok {
				return 0
			}
			var text [36]byte
			if isBinary {
				value = asLiteral(value, text[:0])
			}
			part.hash = maphash.Bytes(a.salt, value)
		}
		sum = sum*1099511628211 + part.hash
	}
	return max(key(maphash.Comparable(a.salt, sum)), 1)
}

func (a *Analysis) hashOperands(operands []sqltext.Operand, parts []keyPart) []keyPart {
	for _, operand := range operands {
		parts = append(parts, keyPart{param: operand.Param, hash: maphash.String(a.salt, operand.Literal)})
	}
	return parts
}

// asLiteral spells a binary integer or UUID as a literal would, so that a key
// hashes alike however it was sent. A Bind does not give types, so they are
// guessed from the size; a wrong guess is still the same for equal values.
func asLiteral(value, text []byte) []byte {
	if !slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' }) {
		return value
	}
	switch len(value) {
	case 2:
		return strconv.AppendInt(text, int64(int16(binary.BigEndian.Uint16(value))), 10)
	case 4:
		return strconv.AppendInt(text, int64(int32(binary.BigEndian.Uint32(value))), 10)
	case 8:
		return strconv.AppendInt(text, int64(binary.BigEndian.Uint64(value)), 10)
	case 16:
		const digits = "0123456789abcdef"
		for i, c := range value {
			if i == 4 || i == 6 || i == 8 || i == 10 {
				text = append(text, '-')
			}
			text = append(text, digits[c>>4], digits[c&15])
		}
		return text
	}
	return value
}

// frequentKeys finds the most frequent keys in fixed space, by the
// Space-Saving algorithm: a new key takes over the counter with the least weight.
type frequentKeys []keyCounter

type keyCounter struct {
	key    key
	seen   int64 // since it took the counter, which is a lower bound
	weight int64 // seen, and what it inherited
}

func (f *frequentKeys) add(k key) {
	counters, least := *f, 0
	for i := range counters {
		if counters[i].key == k {
			counters[i].seen++
			counters[i].weight++
			return
		}
		if counters[i].weight < counters[least].weight {
			least = i
		}
	}
	if len(counters) < keyCounters {
		*f = append(counters, keyCounter{key: k, seen: 1, weight: 1})
		return
	}
	counters[least] = keyCounter{key: k, seen: 1, weight: counters[least].weight + 1}
}

func (f frequentKeys) top() []record.KeyCount {
	slices.SortStableFunc(f, func(a, b keyCounter) int { return cmp.Compare(b.seen, a.seen) })
	var top []record.KeyCount
	for _, counter := range f[:min(len(f), reportedKeys)] {
		top = append(top, record.KeyCount{Hash: uint32(counter.key), Count: counter.seen})
	}
	return top
}
