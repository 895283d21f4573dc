package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/reflow/wordwrap"

	"github.com/chokepoint/chokepoint/internal/report/view"
)

// screen lays text out for a terminal. Its methods clean what they are given
// before they style it, so that the only escape sequences are its own.
type screen struct {
	Terminal
	lines []string
}

const (
	// labelWidth is the column of labels such as "Would not help".
	labelWidth = 17
	// minLabelledWidth is the narrowest terminal with room for that column.
	minLabelledWidth = 60
	gutter           = "  "
	// minTextWidth is how far a text column is cut before another is left out.
	minTextWidth = 20
)

func (s *screen) writeTo(w io.Writer) error {
	text := strings.TrimRight(strings.Join(s.lines, "\n"), "\n")
	_, err := io.WriteString(w, text+"\n")
	return err
}

// gap ends a block with one blank line.
func (s *screen) gap() {
	if n := len(s.lines); n > 0 && s.lines[n-1] != "" {
		s.lines = append(s.lines, "")
	}
}

// paragraph adds wrapped text.
func (s *screen) paragraph(st style, text string) {
	s.wrap(st, text, "", "")
}

// item adds wrapped text whose later lines are indented, to set it off from the next.
func (s *screen) item(st style, text string) {
	s.wrap(st, text, "", gutter)
}

// note adds wrapped text that belongs to the item above it.
func (s *screen) note(st style, text string) {
	s.wrap(st, text, gutter, gutter)
}

func (s *screen) wrap(st style, text, firstIndent, indent string) {
	width := min(s.width(), maxProseWidth)
	text = strings.Join(strings.Fields(view.Clean(text)), " ")
	if text == "" {
		return
	}
	first := wrapped(text, width-len(firstIndent))[0]
	s.lines = append(s.lines, s.paint(st, firstIndent+first))
	if rest := strings.TrimSpace(strings.TrimPrefix(text, first)); rest != "" {
		for _, line := range wrapped(rest, width-len(indent)) {
			s.lines = append(s.lines, s.paint(st, indent+line))
		}
	}
}

// wrapped breaks text at spaces, and within a word that is wider than a line.
func wrapped(text string, width int) []string {
	words := wordwrap.NewWriter(width)
	words.Breakpoints = nil          // a flag or a name stays whole at its hyphens
	_, _ = words.Write([]byte(text)) // it writes to memory
	_ = words.Close()
	return strings.Split(ansi.Hardwrap(words.String(), width, false), "\n")
}

// block sets whatever fill adds beside a label or, on a narrow terminal, under
// it. If fill adds nothing, neither does block.
func (s *screen) block(st style, label string, fill func(*screen)) {
	beside := s.width() >= minLabelledWidth
	indent := gutter
	if beside {
		indent = strings.Repeat(" ", labelWidth)
	}
	inner := screen{Terminal: s.Terminal}
	inner.Width = min(s.width(), maxProseWidth) - len(indent)
	fill(&inner)
	for i, line := range inner.lines {
		switch {
		case i == 0 && beside:
			line = s.paint(st, label) + indent[len(label):] + line
		case i == 0:
			s.lines = append(s.lines, s.paint(st, label))
			line = indent + line
		case line != "":
			line = indent + line
		}
		s.lines = append(s.lines, line)
	}
}

// under indents whatever fill adds beneath a title, if there is one.
func (s *screen) under(title string, fill func(*screen)) {
	if title == "" {
		fill(s)
		return
	}
	s.item(bold, title)
	inner := screen{Terminal: s.Terminal}
	inner.Width = s.width() - len(gutter)
	fill(&inner)
	for _, line := range inner.lines {
		s.lines = append(s.lines, strings.TrimRight(gutter+line, " "))
	}
}

// aside sets a remark at the right of the last line or, without room, under it.
func (s *screen) aside(st style, text string) {
	last := &s.lines[len(s.lines)-1]
	room := min(s.width(), maxProseWidth) - ansi.StringWidth(*last) - ansi.StringWidth(view.Clean(text))
	if text == "" || room < len(gutter) {
		s.paragraph(st, text)
		return
	}
	*last += strings.Repeat(" ", room) + s.paint(st, view.Clean(text))
}

// code adds a statement under the item above it, cut to one line.
func (s *screen) code(sql string) {
	s.note(faint, fitSQL(sql, min(s.width(), maxProseWidth)-len(gutter)))
}

// fitSQL shortens a statement to width cells, of which a character may take two.
func fitSQL(sql string, width int) string {
	for chars := width; ; chars-- {
		if short := view.ShortSQL(sql, chars); ansi.StringWidth(short) <= width || chars <= 0 {
			return short
		}
	}
}

// pasteable adds SQL under the item above it, however wide: a break of ours could fall within a name.
func (s *screen) pasteable(sql string) {
	for _, line := range view.SQLLines(sql) {
		s.lines = append(s.lines, gutter+s.paint(cyan, line))
	}
}

// more counts what a list left out.
func (s *screen) more(n int) {
	if n > 0 {
		s.paragraph(faint, fmt.Sprintf("and %d more", n))
	}
}

// list is a block of items.
func (s *screen) list(st style, label string, items ...string) {
	s.block(st, label, func(s *screen) {
		for _, item := range items {
			s.item(plain, item)
		}
	})
}

// table adds t under a faint heading.
func (s *screen) table(t view.Table) {
	for i, line := range layOut(t, s.width()) {
		line = strings.TrimRight(line, " ")
		if i == 0 {
			line = s.paint(faint, line)
		}
		s.lines = append(s.lines, line)
		if i > 0 && i <= len(t.Notes) {
			s.note(faint, t.Notes[i-1])
		}
	}
}

// tableHead adds the first n rows of t, and counts the rest.
func (s *screen) tableHead(t view.Table, n int) {
	more := len(t.Rows) - n
	t.Rows = view.First(t.Rows, n)
	s.table(t)
	s.more(more)
}

// layOut returns t's heading and rows, all equally wide and within width.
func layOut(t view.Table, width int) []string {
	if len(t.Rows) == 0 {
		return nil
	}
	heading := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		heading[i] = column.Name
	}
	rows := append([][]string{heading}, t.Rows...)
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(ansi.StringWidth(view.Clean(cell)), width))
		}
	}
	if !squeeze(t.Columns, widths, width, minTextWidth) {
		for i, column := range slices.Backward(t.Columns) {
			if column.Optional {
				return layOut(t.Without(i), width)
			}
		}
		squeeze(t.Columns, widths, width, minTextWidth/4)
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if t.Columns[i].SQL {
				cell = fitSQL(cell, widths[i])
			}
			cell = ansi.Truncate(view.Clean(cell), widths[i], "…")
			padding := strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell), 0))
			if cells[i] = padding + cell; t.Columns[i].Text {
				cells[i] = cell + padding
			}
		}
		lines[r] = ansi.Truncate(strings.Join(cells, gutter), width, "…")
	}
	return lines
}

// squeeze narrows the widest text columns, to no less than least, and says
// whether the table then fits.
func squeeze(columns []view.Column, widths []int, room, least int) bool {
	excess := len(gutter)*(len(widths)-1) - room
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, column := range columns {
			if column.Text && widths[i] > least && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		widths[widest]--
	}
	return true
}
