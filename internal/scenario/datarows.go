package scenario

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/bulk"
)

const (
	// UTF-8 never has these bytes.
	cellEnd = "\xff"
	rowEnd  = 0xfe
	// rowsPerStart keeps the index smaller than the shortest rows.
	rowsPerStart = 16
)

// Rows holds a table of UTF-8 values in no more memory than its file: a string
// for each value would take ten times as much as a short id.
type Rows struct {
	packed []byte // values with cellEnd between them, and rowEnd after each row
	starts []int  // in packed, of one row in rowsPerStart
	count  int
}

// rowsOver returns no rows, and room for them where text is. A row is never
// longer than the text that it came from, so it overwrites only what has been read.
func rowsOver(text []byte) Rows { return Rows{packed: text[:0]} }

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Append adds a row.
func (r *Rows) Append(values ...string) {
	if r.count%rowsPerStart == 0 {
		r.starts = append(r.starts, len(r.packed))
	}
	for i, value := range values {
		if i > 0 {
			r.packed = append(r.packed, cellEnd...)
		}
		r.packed = append(r.packed, value...)
	}
	r.packed = append(r.packed, rowEnd)
	r.count++
}

// Row returns the row of that index, in the room of buffer if there is enough.
func (r *Rows) Row(index int, buffer []string) []string {
	row, _ := cutRow(r.from(index), buffer)
	return row
}

// All yields each row, in a slice that the next one reuses.
func (r *Rows) All() iter.Seq[[]string] { return r.between(0, r.count) }

func (r *Rows) between(from, to int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if from >= to {
			return
		}
		var row []string
		rest := r.from(from)
		for range to - from {
			if row, rest = cutRow(rest, row); !yield(row) {
				return
			}
		}
	}
}

func (r *Rows) from(index int) []byte {
	rest := r.packed[r.starts[index/rowsPerStart]:]
	for range index % rowsPerStart {
		rest = rest[bytes.IndexByte(rest, rowEnd)+1:]
	}
	return rest
}

func cutRow(packed []byte, buffer []string) (row []string, rest []byte) {
	end := bytes.IndexByte(packed, rowEnd)
	row = buffer[:0]
	for value := range strings.SplitSeq(bulk.String(packed[:end]), cellEnd) {
		row = append(row, value)
	}
	return row, packed[end+1:]
}

// dropColumn is for a table that is still being read: it spoils the rows handed out before.
func (r *Rows) dropColumn(index int) {
	kept := rowsOver(r.packed)
	for row := range r.All() {
		kept.Append(slices.Delete(row, index, index+1)...)
	}
	*r = kept
}
