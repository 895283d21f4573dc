package record

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A recording is refused past these limits, which lie far above real use: a
// sample of 10,000 backends is under 1 MiB, and recordings pack about 10 to 1.
const (
	maxLineBytes     = 16 << 20
	maxUnpackedBytes = 64 << 30
	maxPackingRatio  = 200
	ratioGraceBytes  = 16 << 20
)

// Reader reads one recording.
type Reader struct {
	name     string
	header   Header
	packed   *countingReader
	lines    *bufio.Reader
	unpacked int64
	line     int // the last one unpacked
	drained  bool

	batches []*batch // being decoded, in order
	current *batch
	given   int // the line of the last record handed out
	last    time.Duration
}

// NewReader reads and checks the header of a recording. Errors call it name.
func NewReader(name string, in io.Reader) (*Reader, error) {
	r := &Reader{name: name, packed: &countingReader{in: in}, current: &batch{}}
	zip, err := gzip.NewReader(r.packed)
	if err != nil {
		return nil, fmt.Errorf("%s is not a recording: it is not gzipped (%w); give a run's %s", name, err, FileName)
	}
	r.lines = bufio.NewReaderSize(zip, 256<<10)
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is not a recording: it ends before its header", name)
	}
	if err != nil {
		return nil, err
	}
	// The version comes first and alone, as a later format may change the rest.
	var version struct {
		Header struct{ Format int }
	}
	if json.Unmarshal(line, &version) != nil || version.Header.Format < 1 {
		return nil, fmt.Errorf("%s is not a recording: its first line is no header", name)
	}
	if version.Header.Format > FormatWithNodes {
		return nil, fmt.Errorf("%s has format %d, and this chokepoint reads up to format %d; upgrade it",
			name, version.Header.Format, FormatWithNodes)
	}
	var first Record
	if err := json.Unmarshal(line, &first); err != nil {
		return nil, r.damaged(r.line, err)
	}
	if first.Header == nil {
		return nil, fmt.Errorf("%s is not a recording: its first line is no header", name)
	}
	r.header = *first.Header
	return r, r.accept(first)
}

// Header returns the first record, which Next does not repeat.
func (r *Reader) Header() Header { return r.header }

// Next returns the next record, or io.EOF. A file that is cut short, as a
// killed run's is, ends with its last whole line.
func (r *Reader) Next() (Record, error) {
	for len(r.current.records) == 0 {
		if r.current.malformed != nil {
			return Record{}, r.damaged(r.given+1, r.current.malformed)
		}
		if r.current.end != nil {
			return Record{}, r.current.end
		}
		r.readAhead()
		r.current = r.batches[0]
		r.batches = slices.Delete(r.batches, 0, 1)
		<-r.current.done
	}
	rec := r.current.records[0]
	r.current.records = r.current.records[1:]
	if err := r.accept(rec); err != nil {
		return Record{}, err
	}
	if rec.Header != nil {
		return Record{}, r.damaged(r.given, errors.New("a second header; give each recording as a file of its own"))
	}
	return rec, nil
}

func (r *Reader) nextLine() ([]byte, error) {
	r.line++
	var long []byte
	for {
		part, err := r.lines.ReadSlice('\n')
		r.unpacked += int64(len(part))
		switch {
		case len(long)+len(part) > maxLineBytes:
			return nil, r.damaged(r.line, fmt.Errorf("the line unpacks past the limit of %d MiB", maxLineBytes>>20))
		case r.unpacked > maxUnpackedBytes:
			return nil, fmt.Errorf("%s unpacks past the limit of %d GiB", r.name, maxUnpackedBytes>>30)
		case r.unpacked > ratioGraceBytes+maxPackingRatio*r.packed.n:
			return nil, fmt.Errorf("%s unpacks past the limit of %d times its size, which no recording does",
				r.name, maxPackingRatio)
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, part...)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, io.EOF
		case err != nil:
			return nil, r.damaged(r.line, err)
		case long != nil:
			return append(long, part...), nil
		default:
			return part, nil
		}
	}
}

// accept checks a record against those before it.
func (r *Reader) accept(rec Record) error {
	if r.given++; rec.At < r.last {
		return r.damaged(r.given, errors.New("time runs backwards"))
	}
	r.last = rec.At
	return nil
}

func (r *Reader) damaged(line int, cause error) error {
	return fmt.Errorf("%s is damaged at line %d: %w", r.name, line, cause)
}

type countingReader struct {
	in io.Reader
	n  int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.n += int64(n)
	return n, err
}
