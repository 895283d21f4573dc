package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText is Read and Decode in the memory of the result alone, which is valid
// UTF-8. If it took the file for Windows-1252, it also returns the first line
// that is not UTF-8.
//
// An encoding may be given by a name that browsers accept, such as shift_jis. A
// byte order mark overrules it.
func ReadText(path, encodingName string, limitMB int) (text []byte, notUTF8Line int, err error) {
	file, err := Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	content, err := rereadable(file, limitMB)
	if err == nil && encodingName == "" {
		text, notUTF8Line, err = convertGuessed(content)
	} else if err == nil {
		text, err = convertNamed(content, encodingName)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return text, notUTF8Line, nil
}

// rereadable holds in memory only what cannot be read twice, such as a pipe.
func rereadable(file *os.File, limitMB int) (*io.SectionReader, error) {
	if size := sizeOf(file); size > 0 && size <= int64(limitMB)<<20 {
		return io.NewSectionReader(file, 0, size), nil
	}
	content, err := readAll(file, limitMB)
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), err
}

// cutMark returns content without the mark of UTF-8, and its first bytes as they were.
func cutMark(content *io.SectionReader) (rest *io.SectionReader, start []byte) {
	start = make([]byte, 4)
	n, _ := content.ReadAt(start, 0) // a failure comes again with the next read
	if start = start[:n]; bytes.HasPrefix(start, utf8Mark) {
		content = io.NewSectionReader(content, int64(len(utf8Mark)), content.Size()-int64(len(utf8Mark)))
	}
	return content, start
}

func convertGuessed(content *io.SectionReader) (text []byte, notUTF8Line int, err error) {
	content, start := cutMark(content)
	if from := utf16Of(start); from != nil {
		text, _, err = convert(content, from.NewDecoder())
		return text, 0, err
	}
	text, line, err := convert(content, encoding.UTF8Validator)
	if !errors.Is(err, encoding.ErrInvalidUTF8) {
		return text, 0, err
	}
	text, _, err = convert(content, charmap.Windows1252.NewDecoder())
	return text, line, err
}

func convertNamed(content *io.SectionReader, name string) (text []byte, err error) {
	from, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: give a name such as utf-8, windows-1252, iso-8859-2, shift_jis or gbk", name)
	}
	content, start := cutMark(content)
	var line int
	if bytes.HasPrefix(start, utf8Mark) || from == unicode.UTF8 && !hasUTF16Mark(start) {
		text, line, err = convert(content, encoding.UTF8Validator)
	} else {
		text, _, err = convert(content, unicode.BOMOverride(from.NewDecoder()))
		if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 { // which stands for what a decoder cannot read
			line, err = Line(text, at), encoding.ErrInvalidUTF8
		}
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return nil, fmt.Errorf("line %d is not valid %s: mend it, or name the file's real encoding", line, name)
	}
	return text, err
}

func hasUTF16Mark(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
}

// convert reads content twice, first for the size of the result. It returns the
// line at which it stopped.
func convert(content *io.SectionReader, t transform.Transformer) (text []byte, line int, err error) {
	converted := func() io.Reader { return transform.NewReader(io.NewSectionReader(content, 0, content.Size()), t) }
	var lines lineCounter
	size, err := io.Copy(&lines, converted())
	if err == nil {
		text = make([]byte, size)
		_, err = io.ReadFull(converted(), text)
	}
	return text, int(lines) + 1, err
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
