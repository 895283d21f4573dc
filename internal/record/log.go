package record

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// In a log, a recording's packed bytes travel in lines like
//
//	chokepoint-recording STREAM NUMBER BASE64;
//
// STREAM tells apart the writers that share one log, and NUMBER, from 0, shows
// a lost line. Whatever stands around them is ignored.
const logMarker = "chokepoint-recording "

const (
	// logChunkBytes keeps a line under the 4,096 bytes that a pipe writes in one
	// piece, so that another writer's output cannot land inside it.
	logChunkBytes = 2880
	// maxLogBytes bounds the packed recordings of one log, which wait in memory
	// because their lines may be mixed. A node keeps far less of a pod's log.
	maxLogBytes = 512 << 20
	// maxLogPreamble is how much of a file is searched for a first line.
	maxLogPreamble = 16 << 20
)

var logLine = regexp.MustCompile(`^` + logMarker + `(\w{1,32}) (\d{1,9}) `)

// logWriter turns bytes into lines of a log.
type logWriter struct {
	out     io.Writer
	stream  string
	lines   int
	pending []byte
}

func newLogWriter(out io.Writer) *logWriter {
	return &logWriter{out: out, stream: rand.Text()[:8]}
}

// Write only gathers: gzip writes a few bytes at a time.
func (l *logWriter) Write(p []byte) (int, error) {
	l.pending = append(l.pending, p...)
	return len(p), nil
}

func (l *logWriter) flush() error {
	for rest := l.pending; len(rest) > 0; l.lines++ {
		n := min(len(rest), logChunkBytes)
		_, err := fmt.Fprintf(l.out, "%s%s %d %s;\n", logMarker, l.stream, l.lines, base64.RawURLEncoding.EncodeToString(rest[:n]))
		if err != nil {
			return err
		}
		rest = rest[n:]
	}
	l.pending = l.pending[:0]
	return nil
}

// logStream is one recording found in a log.
type logStream struct {
	firstLine, lines int
	packed           []byte
}

// readLog returns a reader for each recording in a log.
func readLog(name string, in *bufio.Reader) ([]*Reader, error) {
	streams, err := splitLog(name, in)
	if err != nil {
		return nil, err
	}
	if len(streams) == 0 {
		return nil, fmt.Errorf("%s is not a recording: it is not gzipped, nor the log of a run with --record-to-log; give a run's %s", name, FileName)
	}
	readers := make([]*Reader, len(streams))
	for i, stream := range streams {
		label := name
		if len(streams) > 1 {
			label = fmt.Sprintf("%s (from line %d)", name, stream.firstLine)
		}
		if readers[i], err = NewReader(label, bytes.NewReader(stream.packed)); err != nil {
			return nil, err
		}
	}
	return readers, nil
}

func splitLog(name string, in *bufio.Reader) ([]*logStream, error) {
	var streams []*logStream
	byID := map[string]*logStream{}
	var read, kept int
	for number := 1; len(streams) > 0 || read < maxLogPreamble; {
		line, err := in.ReadSlice('\n')
		read += len(line)
		if id, index, chunk, ok := parseLogLine(line); ok {
			if index == 0 {
				byID[id] = &logStream{firstLine: number}
				streams = append(streams, byID[id])
			}
			stream := byID[id]
			switch kept += len(chunk); {
			case stream == nil:
				return nil, fmt.Errorf("%s lacks the first %d lines of the recording at line %d: give kubectl logs --tail=-1, "+
					"and follow a long run with -f, since nodes rotate logs", name, index, number)
			case index != stream.lines:
				return nil, fmt.Errorf("%s is damaged at line %d: part %d of a recording stands where part %d belongs; fetch the log again",
					name, number, index, stream.lines)
			case kept > maxLogBytes:
				return nil, fmt.Errorf("%s holds recordings past the limit of %d MiB for a log; record so long a run with --out", name, maxLogBytes>>20)
			}
			stream.packed = append(stream.packed, chunk...)
			stream.lines++
		}
		switch {
		case err == nil:
			number++
		case errors.Is(err, io.EOF):
			return streams, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
	}
	return nil, nil
}

// parseLogLine passes over a broken line, since the number of the next one
// gives it away, and a broken last line is how a killed run ends.
func parseLogLine(line []byte) (stream string, index int, chunk []byte, ok bool) {
	line = line[max(bytes.LastIndex(line, []byte(logMarker)), 0):]
	match := logLine.FindSubmatch(line)
	if match == nil {
		return "", 0, nil, false
	}
	text, _, whole := bytes.Cut(line[len(match[0]):], []byte(";"))
	chunk, err := base64.RawURLEncoding.AppendDecode(nil, text)
	index, _ = strconv.Atoi(string(match[2])) // the pattern allows only digits
	return string(match[1]), index, chunk, whole && err == nil
}
