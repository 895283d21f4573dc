package record

import (
	"bytes"
	"encoding/json"
	"runtime"
)

// Decoding JSON is most of the work of reading, so lines are decoded in batches
// on other goroutines. These bound the memory that waits in them.
const (
	batchBytes    = 128 << 10
	batchCapacity = batchBytes + batchBytes/8
	maxBatches    = 8
)

// batch is a stretch of lines. Its goroutine ends by itself, so a reader that
// is abandoned needs no closing.
type batch struct {
	done chan struct{} // guards the fields below until it is closed
	text []byte        // no record refers to it, so the next batch may have it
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
		b := &batch{done: make(chan struct{}), text: r.current.text[:0]}
		if r.current.text = nil; cap(b.text) != batchCapacity {
			b.text = make([]byte, 0, batchCapacity)
		}
		for len(b.text) < batchBytes && b.end == nil {
			var line []byte
			line, b.end = r.nextLine()
			b.text = append(b.text, line...)
		}
		r.batches, r.drained = append(r.batches, b), b.end != nil
		go b.decode()
		if len(b.text) > 2*batchBytes {
			return // a giant line goes alone
		}
	}
}

func (b *batch) decode() {
	defer close(b.done)
	b.records = make([]Record, bytes.Count(b.text, []byte("\n")))
	n, samples := 0, sampleDecoder{words: map[string]string{}}
	for line := range bytes.Lines(b.text) {
		if !samples.decode(line, &b.records[n]) {
			b.malformed = json.Unmarshal(line, &b.records[n])
		}
		if b.malformed != nil {
			b.records = b.records[:n]
			return
		}
		n++
	}
}
