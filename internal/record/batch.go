package record

import (
	"bytes"
	"encoding/json"
	"runtime"
)

// Decoding JSON is most of the work of reading, so lines are decoded in batches
// on other goroutines. These bound the memory that waits in them.
const (
	batchBytes = 128 << 10
	maxBatches = 8
)

// batch is a stretch of lines. Its goroutine ends by itself, so a reader that
// is abandoned needs no closing.
type batch struct {
	done chan struct{} // guards the fields below until it is closed
	// records stops short of the first line that is not a record, and
	// malformed then says what is wrong with that line.
	records   []Record
	malformed error
	// end is why no line follows this batch: io.EOF, or a refusal.
	end error
}

// readAhead keeps enough batches under way to occupy the cores.
func (r *Reader) readAhead() {
	for !r.drained && len(r.batches) < min(2*runtime.GOMAXPROCS(0), maxBatches) {
		b := &batch{done: make(chan struct{})}
		text := make([]byte, 0, batchBytes+batchBytes/8)
		for len(text) < batchBytes && b.end == nil {
			var line []byte
			line, b.end = r.nextLine()
			text = append(text, line...)
		}
		r.batches, r.drained = append(r.batches, b), b.end != nil
		go b.decode(text)
		if len(text) > 2*batchBytes {
			return // a giant line goes alone
		}
	}
}

func (b *batch) decode(text []byte) {
	defer close(b.done)
	b.records = make([]Record, bytes.Count(text, []byte("\n")))
	n := 0
	for line := range bytes.Lines(text) {
		if b.malformed = json.Unmarshal(line, &b.records[n]); b.malformed != nil {
			b.records = b.records[:n]
			return
		}
		n++
	}
}
