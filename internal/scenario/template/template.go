package template

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"time"
)

// Template is compiled text. It is safe for concurrent use.
type Template struct {
	slots []slot
	tail  string
}

// slot is literal text, and the variable after it with the escaping of its place.
type slot struct {
	literal  string
	variable *variable
	escape   escaper
}

// Compile parses text that is to be sent in the given place.
func (s *Scope) Compile(text string, place Place) (*Template, error) {
	pieces, tail, err := split(text)
	if err != nil {
		return nil, err
	}
	t := &Template{}
	at := position{place: place}
	for _, p := range pieces {
		v, err := s.lookup(p.placeholder)
		if err != nil {
			return nil, err
		}
		literal := at.pass(unescape(p.literal))
		t.slots = append(t.slots, slot{literal, v, at.escaper()})
	}
	t.tail = at.pass(unescape(tail))
	return t, nil
}

// Varies reports whether two renderings may differ.
func (t *Template) Varies() bool { return len(t.slots) > 0 }

// Append renders the template onto dst and counts the values. It allocates
// nothing once dst is large enough. Values may be nil if nothing varies.
func (t *Template) Append(dst []byte, values *Values) []byte {
	for i := range t.slots {
		dst = t.slots[i].appendValue(append(dst, t.slots[i].literal...), values)
	}
	return append(dst, t.tail...)
}

// maxCopiedBytes is the longest literal text that is worth copying to save a write.
const maxCopiedBytes = 16 << 10

// AppendShared is Append up to the first long stretch of literal text. From there
// on it appends parts to rest, in which such stretches are the template's own, so
// that a large body is held once for all users.
func (t *Template) AppendShared(dst []byte, rest []string, values *Values) ([]byte, []string) {
	kept := -1 // what stays in dst, once a stretch has been shared
	flush := func() {
		if kept >= 0 && len(dst) > kept {
			dst, rest = dst[:kept], append(rest, string(dst[kept:]))
		}
	}
	add := func(literal string) {
		if len(literal) <= maxCopiedBytes {
			dst = append(dst, literal...)
			return
		}
		flush()
		kept, rest = len(dst), append(rest, literal)
	}
	for i := range t.slots {
		add(t.slots[i].literal)
		dst = t.slots[i].appendValue(dst, values)
	}
	add(t.tail)
	flush()
	return dst, rest
}

func (s *slot) appendValue(dst []byte, values *Values) []byte {
	value := values.of(s.variable)
	if s.variable.source == fromUUID {
		s.variable.counter.addUnique()
	} else {
		s.variable.counter.add(value)
	}
	return s.escape(dst, value)
}

// Values is what one user's templates draw on. It is not safe for concurrent use.
type Values struct {
	Seq, User uint64
	// Row and Captured are in the order of the scope's names.
	Row, Captured []string

	random  rand.PCG
	scratch []byte
}

// Start begins the request, or the pass through a flow, numbered seq. Its
// random values depend on seed and seq alone, and so not on which user or which
// shard happens to send it.
func (v *Values) Start(seed, seq uint64) {
	v.Seq = seq
	v.random.Seed(scramble(seed), scramble(seq))
}

// Pick returns a random number from 0 to n-1. An n of 0 stands for 2⁶⁴.
func (v *Values) Pick(n uint64) uint64 {
	if n == 0 {
		return v.random.Uint64()
	}
	scaled, _ := bits.Mul64(v.random.Uint64(), n)
	return scaled
}

// of returns a value that is valid until the next call.
func (v *Values) of(x *variable) []byte {
	out := v.scratch[:0]
	switch x.source {
	case fromColumn:
		out = append(out, v.Row[x.index]...)
	case fromCapture:
		out = append(out, v.Captured[x.index]...)
	case fromUUID:
		out = v.appendUUID(out)
	case fromSeq:
		out = strconv.AppendUint(out, v.Seq, 10)
	case fromUser:
		out = strconv.AppendUint(out, v.User, 10)
	case fromNow:
		out = time.Now().UTC().AppendFormat(out, "2006-01-02T15:04:05.000Z")
	case fromInt:
		out = strconv.AppendInt(out, x.low+int64(v.Pick(uint64(x.high-x.low)+1)), 10)
	case fromZipf:
		out = strconv.AppendInt(out, x.low+int64(x.zipf.draw(v)-1), 10)
	}
	v.scratch = out
	return out
}

func (v *Values) appendUUID(dst []byte) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], v.random.Uint64())
	binary.BigEndian.PutUint64(id[8:], v.random.Uint64())
	id[6] = id[6]&0x0f | 0x40 // version 4
	id[8] = id[8]&0x3f | 0x80 // the RFC 9562 variant
	from := 0
	for _, to := range [...]int{4, 6, 8, 10} {
		dst = append(hex.AppendEncode(dst, id[from:to]), '-')
		from = to
	}
	return hex.AppendEncode(dst, id[from:])
}

// scramble is a bijection that takes neighbouring numbers far apart, so that
// consecutive seeds give unrelated streams.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
