// Package textfile owns the reading of text as editors, spreadsheets and
// Windows save it: with a byte order mark, in UTF-16 or in Windows-1252. It
// knows no file format.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var utf8Mark = []byte("\xef\xbb\xbf")

// Read returns a file's bytes as they are, and refuses one of over limitMB.
func Read(path string, limitMB int) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := readAll(file, limitMB)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

func readAll(file *os.File, limitMB int) ([]byte, error) {
	size := sizeOf(file)
	if size > int64(limitMB)<<20 {
		return nil, tooLarge(limitMB)
	}
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := content.ReadFrom(Limit(file, limitMB))
	return content.Bytes(), err
}

// sizeOf is 0 where the size is not known.
func sizeOf(file *os.File) int64 {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// Open is os.Open with errors worded for the user.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("cannot read %s: it is a folder, not a file", path)
	}
	file, err := os.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, cause.Err)
	}
	return file, err
}

// Limit returns a reader that fails once r has given more than limitMB.
func Limit(r io.Reader, limitMB int) io.Reader {
	return &limitedReader{source: r, limitMB: limitMB}
}

type limitedReader struct {
	source    io.Reader
	limitMB   int
	readBytes int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	if l.readBytes += int64(n); l.readBytes > int64(l.limitMB)<<20 {
		return 0, tooLarge(l.limitMB)
	}
	return n, err
}

func tooLarge(limitMB int) error {
	return fmt.Errorf("larger than the limit of %d MB", limitMB)
}

// Decode returns content as UTF-8 without a byte order mark. What is neither
// UTF-16 nor UTF-8 is taken for Windows-1252.
func Decode(content []byte) []byte {
	from := utf16Of(content)
	if from == nil {
		if content = bytes.TrimPrefix(content, utf8Mark); utf8.Valid(content) {
			return content
		}
		from = charmap.Windows1252
	}
	// These decoders replace what they cannot read, and never fail.
	text, _ := from.NewDecoder().Bytes(content)
	return text
}

// NewReader converts a stream from UTF-16 and drops a byte order mark. Other
// bytes pass unchanged: one cannot tell Windows-1252 from a stream's start.
func NewReader(r io.Reader) *bufio.Reader {
	buffered := bufio.NewReaderSize(r, 64<<10)
	start, _ := buffered.Peek(4) // a failure comes again with the first read
	if from := utf16Of(start); from != nil {
		return bufio.NewReaderSize(transform.NewReader(buffered, from.NewDecoder()), 64<<10)
	}
	if bytes.HasPrefix(start, utf8Mark) {
		_, _ = buffered.Discard(len(utf8Mark))
	}
	return buffered
}

// utf16Of recognises UTF-16 by its mark, or by the zero bytes of two Latin
// letters. It returns nil for anything else.
func utf16Of(b []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(b, []byte("\xff\xfe")), len(b) >= 4 && b[0] != 0 && b[1] == 0 && b[2] != 0 && b[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(b, []byte("\xfe\xff")), len(b) >= 4 && b[0] == 0 && b[1] != 0 && b[2] == 0 && b[3] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// Unfence drops the Markdown fence around text that was pasted from a chat or a
// wiki. Lines keep their numbers.
func Unfence(text []byte) []byte {
	fence := []byte("```")
	inner, closed := bytes.CutSuffix(bytes.TrimRight(text, " \r\n"), fence)
	if end := bytes.IndexByte(inner, '\n'); closed && end >= 0 && bytes.HasPrefix(inner, fence) {
		return inner[end:]
	}
	return text
}

// IsBinary reports whether content is no text at all.
func IsBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// Line returns the number, from 1, of the line that holds the byte at offset.
func Line(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
