package scenario

import (
	"bytes"
	"regexp"
)

// What psql, mysql and Markdown draw around a table's values.
var (
	tableRule  = regexp.MustCompile(`^[-=+|: \x{2500}-\x{257f}]*[-=─═]{3}[-=+|: \x{2500}-\x{257f}]*$`)
	recordRule = regexp.MustCompile(`^\S{1,2}\[ RECORD \d+ \]`)
	rowCount   = regexp.MustCompile(`^\(\d+ ?\pL+\)$`) // "(2 rows)", in any language
)

// refusePrintedTable finds a table that was printed for people. Its rules and
// its count would be sent as data, and it cannot be read with certainty: its
// values are padded, wrapped and never quoted.
func refusePrintedTable(text []byte, headerLine int) error {
	number, last := 0, bytes.Count(bytes.TrimRight(text, " \r\n"), []byte("\n"))+1
	for line := range bytes.Lines(text) {
		number++
		line = bytes.TrimSpace(line)
		if (number == headerLine || number == headerLine+1) && tableRule.Match(line) ||
			number == last && rowCount.Match(line) ||
			number <= headerLine+1 && recordRule.Match(line) {
			return &lineError{number, "this line belongs to a table as psql prints it, and would be sent as data: " +
				"export it with `psql --csv`, or put quotes around it if it is a value"}
		}
	}
	return nil
}
