package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chokepoint/chokepoint/internal/bulk"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// ReadData reads a CSV or JSON Lines file. An empty order means random.
func ReadData(path string, order Order) (*Data, error) { return readData(path, "", order, nil) }

// ReadData sets the scenario's data from a file. It is surer than the function
// of that name: the requests' variables tell a header from a title above it.
func (s *Scenario) ReadData(path string, order Order) (err error) {
	s.Data, err = readData(path, "", order, s.usedNames())
	return err
}

// readData takes the name of an encoding, or "" for UTF-8, UTF-16 or Windows-1252.
func readData(path, encoding string, order Order, used map[string]bool) (*Data, error) {
	order = cmp.Or(order, OrderRandom)
	if !slices.Contains([]Order{OrderRandom, OrderSequential, OrderUnique}, order) {
		return nil, fmt.Errorf("the order of data must be random, sequential or unique, not %q", order)
	}
	content, notUTF8Line, err := textfile.ReadText(path, encoding, maxDataMB)
	if err != nil {
		return nil, err
	}
	bulk.Hold(len(content))
	data, err := parseData(content, used)
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", path, at.line, at.problem)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	data.File, data.Order = path, order
	if notUTF8Line > 0 {
		data.Warning = fmt.Sprintf("%s stops being UTF-8 at line %d, so all of it was read as Windows-1252. "+
			"If that is wrong, save it as UTF-8, or name its encoding in a scenario's data.encoding.", filepath.Base(path), notUTF8Line)
	}
	return data, nil
}

// DataWarnings returns those of the scenario's data files, each once.
func (s *Scenario) DataWarnings() (warnings []string) {
	for _, v := range append([]Variant{{Data: s.Data}}, s.Variants...) {
		if v.Data != nil && v.Data.Warning != "" && !slices.Contains(warnings, v.Data.Warning) {
			warnings = append(warnings, v.Data.Warning)
		}
	}
	return warnings
}

// lineError is a mistake on one line of a data file.
type lineError struct {
	line    int
	problem string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.problem) }

// leadingComments needs the space, since "#" also heads a column of row numbers.
var leadingComments = regexp.MustCompile(`^(\s*(#|//) [^\n]*\n)+`)

// parseData takes valid UTF-8, and writes the rows over it.
func parseData(content []byte, used map[string]bool) (data *Data, err error) {
	// DOS tools end a file with Ctrl-Z, and old Macs end a line with CR alone.
	text := textfile.Unfence(bytes.TrimSuffix(content, []byte("\x1a")))
	if !bytes.Contains(text, []byte("\n")) {
		for i, c := range text {
			if c == '\r' {
				text[i] = '\n'
			}
		}
	}
	if comments := leadingComments.Find(text); comments != nil {
		blank := bytes.Repeat([]byte("\n"), bytes.Count(comments, []byte("\n")))
		text = text[len(comments)-len(blank):]
		copy(text, blank)
	}
	start := bytes.TrimSpace(text)
	switch {
	case len(start) == 0:
		return nil, errors.New("the file is empty: expected a header row and rows of data")
	case textfile.IsBinary(text):
		return nil, errors.New("this is not text: export a spreadsheet as CSV, and unpack a compressed file")
	case start[0] == '{', start[0] == '[' && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte("{")):
		data, err = parseJSONRows(text, used)
	default:
		data, err = parseCSV(text, used)
	}
	if err == nil && (data.Rows.Len() == 0 || len(data.Columns) == 0) {
		return nil, errors.New("no rows of data: expected a header that names the columns, and at least one row below it")
	}
	return data, err
}

// columnName is the form in which names are compared.
func columnName(text string) string {
	visible := strings.FieldsFunc(text, func(r rune) bool { return unicode.Is(unicode.Cf, r) })
	return norm.NFC.String(template.Normalize(strings.Join(visible, "")))
}
