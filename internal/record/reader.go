package record

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	line     int
	last     time.Duration
}

// NewReader reads and checks the header of a recording. Errors call it name.
func NewReader(name string, in io.Reader) (*Reader, error) {
	r := &Reader{name: name, packed: &countingReader{in: in}}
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
	if version.Header.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this chokepoint reads up to format %d; upgrade it",
			name, version.Header.Format, Format)
	}
	first, err := r.decode(line)
	if err != nil {
		return nil, err
	}
	r.header = *first.Header
	return r, nil
}

// Header returns the first record, which Next does not repeat.
func (r *Reader) Header() Header { return r.header }

// Next returns the next record, or io.EOF. A file that is cut short, as a
// killed run's is, ends with its last whole line.
func (r *Reader) Next() (Record, error) {
	line, err := r.nextLine()
	if err != nil {
		return Record{}, err
	}
	rec, err := r.decode(line)
	if err == nil && rec.Header != nil {
		err = r.damaged(errors.New("a second header; give each recording as a file of its own"))
	}
	return rec, err
}

func (r *Reader) nextLine() ([]byte, error) {
	r.line++
	var long []byte
	for {
		part, err := r.lines.ReadSlice('\n')
		r.unpacked += int64(len(part))
		switch {
		case len(long)+len(part) > maxLineBytes:
			return nil, r.damaged(fmt.Errorf("the line unpacks past the limit of %d MiB", maxLineBytes>>20))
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
			return nil, r.damaged(err)
		case long != nil:
			return append(long, part...), nil
		default:
			return part, nil
		}
	}
}

func (r *Reader) decode(line []byte) (Record, error) {
	var rec Record
	if err := json.Unmarshal(line, &rec); err != nil {
		return rec, r.damaged(err)
	}
	if rec.At < r.last {
		return rec, r.damaged(errors.New("time runs backwards"))
	}
	r.last = rec.At
	return rec, nil
}

func (r *Reader) damaged(cause error) error {
	return fmt.Errorf("%s is damaged at line %d: %w", r.name, r.line, cause)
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

// ReadFiles sends the records of one run to sink, the header first and with At
// as recorded. Each path is a recording or a run's folder; several are the
// shards of one run.
func ReadFiles(paths []string, sink Sink) error {
	var readers []*Reader
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, FileName)
		}
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot read the recording: %w", err)
		}
		defer file.Close()
		reader, err := NewReader(path, file)
		if err != nil {
			return err
		}
		readers = append(readers, reader)
	}
	return merge(readers, sink)
}
