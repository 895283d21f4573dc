package scenario

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// The layout is guessed from this many rows, with the header among the first few.
const (
	sampleRows = 200
	// With the wrong separator, one quoted value can run to the end of the file.
	sampleBytes = 4 << 20
	titleRows   = 20
)

// csvRow is a row that is not blank.
type csvRow struct {
	line  int
	cells []string
}

// csvLayout is one way to read a file.
type csvLayout struct {
	separator rune
	header    csvRow
	// score ranks layouts: by the variables that the header names, then by having
	// several columns, by the rows in a thousand that fit it, and by its width.
	score [4]int
}

var separatorLine = regexp.MustCompile(`^"?sep=(.)"?\r?(\n)`)

func parseCSV(text []byte, used map[string]bool) (*Data, error) {
	separators := []rune{',', ';', '\t', '|'}
	if match := separatorLine.FindSubmatchIndex(text); match != nil {
		separators, text = []rune(string(text[match[2]:match[3]])), text[match[4]:]
	}
	layout := guessLayout(text, separators[0], used)
	for _, separator := range separators[1:] {
		if other := guessLayout(text, separator, used); slices.Compare(other.score[:], layout.score[:]) > 0 {
			layout = other
		}
	}
	if err := refusePrintedTable(text, layout.header.line); err != nil {
		return nil, err
	}

	data := &Data{Rows: rowsOver(text)}
	var positions []int // of the columns that have a name
	for i, cell := range layout.header.cells {
		name := columnName(cell)
		if name != "" && slices.Contains(data.Columns, name) {
			return nil, &lineError{layout.header.line, fmt.Sprintf("two columns are named %q: rename one", name)}
		} else if name != "" {
			data.Columns, positions = append(data.Columns, name), append(positions, i)
		}
	}
	if len(positions) == 0 {
		return data, nil
	}
	width := len(layout.header.cells)
	rows := newCSVReader(text, layout.separator)
	rows.records.ReuseRecord = true
	values, firstLine, lastLine := make([]string, len(positions)), 0, 0
	for {
		row, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return data, refuseNotes(&data.Rows, firstLine, lastLine)
		case err != nil:
			return nil, err
		case row.line <= layout.header.line, width > 1 && slices.Equal(row.cells, layout.header.cells):
			continue // the header comes again where files were joined
		case len(row.cells) <= positions[len(positions)-1], filled(row.cells[min(width, len(row.cells)):]) > 0:
			return nil, &lineError{row.line, fmt.Sprintf(
				"this row has %d values, but the header on line %d has %d: put quotes around a value that holds %q, "+
					"and remove notes and totals", len(row.cells), layout.header.line, width, layout.separator)}
		}
		for i, position := range positions {
			values[i] = row.cells[position]
		}
		data.Rows.Append(values...)
		firstLine, lastLine = cmp.Or(firstLine, row.line), row.line
	}
}

func guessLayout(text []byte, separator rune, used map[string]bool) csvLayout {
	layout := csvLayout{separator: separator}
	if end := bytes.IndexByte(text[min(len(text), sampleBytes):], '\n'); end >= 0 {
		text = text[:sampleBytes+end]
	}
	var sample []csvRow
	for rows := newCSVReader(text, separator); len(sample) < sampleRows; {
		row, err := rows.next()
		if err != nil {
			break // the full reading reports it, if this separator wins
		}
		sample = append(sample, row)
	}
	if len(sample) == 0 {
		return layout
	}
	index, named := findHeader(sample, used)
	layout.header = sample[index]
	width, fitting := len(layout.header.cells), 0
	for _, row := range sample[index:] {
		if len(row.cells) == width {
			fitting++
		}
	}
	layout.score = [4]int{named, min(width, 2), 1000 * fitting / len(sample[index:]), width}
	return layout
}

// findHeader returns the row that names the most variables, and how many.
// Failing that, it is the first row that is as wide as the table.
func findHeader(sample []csvRow, used map[string]bool) (index, named int) {
	top := sample[:min(len(sample), titleRows)]
	for i, row := range top {
		found := map[string]bool{}
		for _, cell := range row.cells {
			if name := columnName(cell); used[name] {
				found[name] = true
			}
		}
		if len(found) > named {
			index, named = i, len(found)
		}
	}
	if named > 0 {
		return index, named
	}
	// A spreadsheet pads a title to the table's width, so count filled cells too.
	width := median(sample, func(cells []string) int { return len(cells) })
	usual := median(sample, filled)
	if width == 1 && len(top) > 2 && strings.Contains(top[0].cells[0], " ") {
		// Only a gap sets a title off from a single column.
		if gap := top[1].line - top[0].line; gap > 1 && gap > top[2].line-top[1].line {
			return 1, 0
		}
	}
	index = slices.IndexFunc(top, func(row csvRow) bool {
		return len(row.cells) >= width-1 && filled(row.cells) >= max(usual-1, min(usual, 2))
	})
	return max(index, 0), 0
}

func median(rows []csvRow, measure func([]string) int) int {
	values := make([]int, len(rows))
	for i, row := range rows {
		values[i] = measure(row.cells)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// csvReader adds to encoding/csv what it hides: whether a cell had quotes.
type csvReader struct {
	records   *csv.Reader
	text      []byte
	lineStart int // the offset of line in text
	line      int
}

func newCSVReader(text []byte, separator rune) *csvReader {
	records := csv.NewReader(bytes.NewReader(text))
	records.Comma, records.FieldsPerRecord, records.LazyQuotes = separator, -1, true
	records.TrimLeadingSpace = separator != '\t'
	return &csvReader{records: records, text: text, line: 1}
}

// closedCell matches a quoted cell that ends where it should.
var closedCell = regexp.MustCompile(`^"(?:[^"]|"")*"(?:[^"\pL\pN ]|$)`)

// next skips blank rows, and trims the cells that have no quotes. It never looks
// again at the text of a row that it has returned.
func (r *csvReader) next() (csvRow, error) {
	for {
		cells, err := r.records.Read()
		if err != nil {
			return csvRow{}, err
		}
		first, _ := r.records.FieldPos(0)
		for i, cell := range cells {
			source := r.from(r.records.FieldPos(i))
			if !bytes.HasPrefix(source, []byte(`"`)) {
				cells[i] = strings.TrimSpace(cell)
			} else if strings.ContainsAny(cell, "\"\n") && !closedCell.Match(source) {
				// LazyQuotes, which lets 27" through, would swallow the rows below.
				return csvRow{}, &lineError{r.line, `a quoted value does not end at its closing quote: write a quote inside it as ""`}
			}
		}
		end := int(r.records.InputOffset())
		r.line, r.lineStart = r.line+bytes.Count(r.text[r.lineStart:end], []byte("\n")), end
		if filled(cells) > 0 {
			return csvRow{first, cells}, nil
		}
	}
}

// from returns the text from a position on. Positions must not go backwards.
func (r *csvReader) from(line, column int) []byte {
	for ; r.line < line; r.line++ {
		r.lineStart += bytes.IndexByte(r.text[r.lineStart:], '\n') + 1
	}
	return r.text[min(r.lineStart+column-1, len(r.text)):]
}
