package record

import (
	"slices"
	"time"
	"unicode/utf8"
)

// sampleDecoder reads lines of Activity, which are nearly all of a recording,
// several times as fast as encoding/json. It knows only the spelling that Writer
// gives them, and leaves any other line, and so every error, to that package.
type sampleDecoder struct {
	rest   []byte
	failed bool

	// These last from line to line, to spare allocations.
	words    map[string]string
	backends []Backend
	waits    []LockWait
	held     []HeldLock
}

// decode reports whether it knew the line. If not, rec is untouched.
func (d *sampleDecoder) decode(line []byte, rec *Record) bool {
	d.rest, d.failed = line, false
	at := number[time.Duration](d, `{"at_ns":`)
	if len(d.rest) == len(line) || !d.skip(`,"activity":{`) {
		return false
	}
	a := &Activity{}
	// Every field is optional here, so the first that is present has no comma.
	comma := false
	opens := func(key string) bool {
		if !comma {
			key = key[1:]
		}
		found := d.skip(key)
		comma = comma || found
		return found
	}
	if opens(`,"backends":[`) {
		a.Backends = list(d, &d.backends, d.backend)
	}
	if opens(`,"during":`) {
		a.During = d.text("")
	}
	if opens(`,"locks":{`) {
		a.Locks, comma = &Locks{}, false
		if opens(`,"waits":[`) {
			a.Locks.Waits = list(d, &d.waits, d.wait)
		}
		if opens(`,"held":[`) {
			a.Locks.Held = list(d, &d.held, d.heldLock)
		}
		a.Locks.AllHeld = opens(`,"all_held":true`)
		d.expect("}")
	}
	if d.failed || string(d.rest) != "}}\n" {
		return false
	}
	rec.At, rec.Activity = at, a
	return true
}

func (d *sampleDecoder) backend() Backend {
	d.expect(`{"p":`)
	return Backend{
		PID: number[int](d, ""), Client: number[int](d, `,"c":`), State: State(d.text(`,"s":`)), Wait: d.text(`,"w":`),
		Statement: number[StatementID](d, `,"q":`), TransactionUS: number[int64](d, `,"x_us":`),
		StatementUS: number[int64](d, `,"q_us":`), StateUS: number[int64](d, `,"s_us":`), Wrote: d.skip(`,"xid":true`),
	}
}

func (d *sampleDecoder) wait() LockWait {
	d.expect(`{"pid":`)
	return LockWait{
		PID: number[int](d, ""), Type: d.text(`,"type":`), Mode: d.text(`,"mode":`), Table: d.text(`,"table":`),
		TupleMode: d.text(`,"tuple_mode":`), Row: number[int](d, `,"row":`), Key: d.text(`,"key":`),
		Blocker: number[int](d, `,"blocker":`), Root: number[int](d, `,"root":`), Cycle: d.skip(`,"cycle":true`),
	}
}

func (d *sampleDecoder) heldLock() HeldLock {
	d.expect(`{"pid":`)
	return HeldLock{PID: number[int](d, ""), Mode: d.text(`,"mode":`), Table: d.text(`,"table":`), Key: d.text(`,"key":`)}
}

// list reads the objects of an array that was opened. item stops before its closing brace.
func list[T any](d *sampleDecoder, scratch *[]T, item func() T) []T {
	items := append((*scratch)[:0], item())
	for !d.failed && d.skip("},") {
		items = append(items, item())
	}
	d.expect("}]")
	*scratch = items
	return slices.Clone(items)
}

func (d *sampleDecoder) skip(text string) bool {
	if len(d.rest) < len(text) || string(d.rest[:len(text)]) != text {
		return false
	}
	d.rest = d.rest[len(text):]
	return true
}

func (d *sampleDecoder) expect(text string) { d.failed = !d.skip(text) || d.failed }

// number reads the digits after key, or is 0 if key does not come next.
func number[N ~int | ~int64 | ~uint32](d *sampleDecoder, key string) N {
	const maxDigits = 18 // as many as cannot overflow
	if !d.skip(key) {
		return 0
	}
	var n int64
	i, rest := 0, d.rest
	for ; i < len(rest) && rest[i]-'0' <= 9; i++ {
		n = n*10 + int64(rest[i]-'0')
	}
	d.failed = d.failed || i == 0 || i > maxDigits || i > 1 && rest[0] == '0' || int64(N(n)) != n
	d.rest = rest[i:]
	return N(n)
}

// text reads a string without escapes after key, or is "" if key does not come next.
func (d *sampleDecoder) text(key string) string {
	if !d.skip(key) {
		return ""
	}
	d.expect(`"`)
	i, rest := 0, d.rest
	for i < len(rest) && rest[i] != '"' && rest[i] != '\\' && rest[i] >= ' ' {
		i++
	}
	d.rest = rest[i:]
	d.expect(`"`)
	word, known := d.words[string(rest[:i])]
	if !known {
		if word = string(rest[:i]); utf8.ValidString(word) {
			d.words[word] = word
		} else {
			d.failed = true
		}
	}
	return word
}
