// Package capture owns the turning of what a team has, such as curl commands, a
// HAR file or an access log, into a scenario file. It sends nothing, runs no
// shell, and writes no credential from a header or a URL.
package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// The sizes past which input is refused.
const (
	maxHARMB    = 2048
	maxCurlMB   = 64
	maxRequests = 1_000_000
)

// Options says how to import.
type Options struct {
	// Anonymizer replaces personal data; nil keeps bodies byte for byte.
	Anonymizer *anonymize.Anonymizer
	// Host picks the requests to keep; empty means the host with the most.
	Host string
	// ReadFile reads the file of an argument such as -d @FILE; nil refuses those.
	ReadFile func(path string) ([]byte, error)
	// Keys, if it is set, gets a log's real keys as CSV, which the scenario reads from KeysPath.
	Keys     io.Writer
	KeysPath string
	// Params are values for a spec's parameters and properties, by name.
	Params map[string]string
}

// Imported is a scenario with what the user should know about it.
type Imported = draft.Written

// File is one input, perhaps gzipped. Errors start with its name, if it has one.
type File struct {
	Name    string
	Content io.Reader
}

// Import is ImportFiles for one input without a name.
func Import(source io.Reader, options Options) (*Imported, error) {
	return ImportFiles([]File{{Content: source}}, options)
}

// ImportFiles makes one scenario of all files, and tells the kind of each by its content.
func ImportFiles(files []File, options Options) (*Imported, error) {
	in := newInputs(options)
	var names []string
	for _, file := range files {
		if err := in.read(file); err != nil {
			return nil, named(file.Name, err)
		}
		names = append(names, file.Name)
	}
	if len(names) > 3 {
		names = []string{draft.Plural(len(names), "file")}
	}
	if len(in.seen) == 0 {
		return nil, named(strings.Join(names, ", "), errors.New("it is empty: give an access log, or "+whatToCopy))
	}
	if options.Keys != nil && in.log == nil {
		return nil, errors.New("--keys takes its values from an access log, and none was given")
	}
	if err := in.fill(); err != nil {
		return nil, named(strings.Join(names, ", "), err)
	}
	return in.draft.Write(options.Anonymizer)
}

func named(name string, err error) error {
	if name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// startBytes is how much of a file its kind is told by.
const startBytes = 64 << 10

func (in *inputs) read(file File) error {
	text, err := unpack(file.Content)
	if err != nil {
		return err
	}
	start, err := text.Peek(startBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if start = bytes.TrimSpace(start); len(start) == 0 && errors.Is(err, io.EOF) {
		in.draft.Warnf("%s is empty", file.Name) // as a log is, right after its rotation
		return nil
	}
	for _, k := range kinds {
		if k.recognises(start) {
			if err := in.admit(k); err != nil {
				return err
			}
			return k.read(in, file.Name, text)
		}
	}
	return errors.New("this is not text: unpack a compressed file first, unless it is gzip")
}

// unpack gives the content as UTF-8, if it is text.
func unpack(content io.Reader) (*bufio.Reader, error) {
	text := textfile.NewReader(content)
	if start, _ := text.Peek(2); string(start) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, damagedGzip(err)
		}
		text = textfile.NewReader(gzipReader{unpacked})
	}
	// A log that was truncated while its server wrote to it starts with a hole.
	for {
		start, _ := text.Peek(4096)
		hole, _ := text.Discard(len(start) - len(bytes.TrimLeft(start, "\x00")))
		if hole == 0 {
			return text, nil
		}
	}
}

// gzipReader words its failures for the user.
type gzipReader struct{ *gzip.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(cause error) error {
	return errors.New("the gzip file is damaged or cut short (" + cause.Error() + "): copy it again, or pipe `zcat` of it into `import -`")
}
