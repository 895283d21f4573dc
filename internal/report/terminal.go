// Package report owns how a result is shown: on a terminal, as Markdown, JUnit
// XML or HTML, and live while a run goes on. It only formats: it judges nothing,
// and does no I/O beyond the writer that it is given.
package report

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/term"
)

// Terminal says what the reader's terminal can do. The zero value is a pipe.
type Terminal struct {
	// Interactive is set when lines may be redrawn.
	Interactive bool
	Color       bool
	// Width is in columns; 0 is unknown.
	Width int
}

const (
	defaultWidth = 100
	minWidth     = 10
	// maxProseWidth keeps sentences readable on a very wide terminal.
	maxProseWidth = 120
)

// Detect finds out what w is. It honours NO_COLOR, TERM=dumb and COLUMNS.
func Detect(w io.Writer, lookupEnv func(string) (string, bool)) Terminal {
	env := func(name string) string {
		value, _ := lookupEnv(name)
		return value
	}
	t := Terminal{Width: defaultWidth}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		t.Interactive = env("TERM") != "dumb" && enableEscapes(f)
		t.Color = t.Interactive && env("NO_COLOR") == ""
		t.Width = windowWidth(w, defaultWidth)
	}
	if columns, err := strconv.Atoi(env("COLUMNS")); err == nil && columns > 0 {
		t.Width = columns
	}
	return t
}

// windowWidth is the present width of w's window, if it has one.
func windowWidth(w io.Writer, otherwise int) int {
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return otherwise
}

func (t Terminal) width() int {
	if t.Width <= 0 {
		return defaultWidth
	}
	return max(t.Width, minWidth)
}

// style is the parameter of an SGR sequence. Only the basic colours are used,
// which the terminal's theme keeps readable on its own background.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	blue    style = "34"
	magenta style = "35"
	cyan    style = "36"
)

func (t Terminal) paint(s style, text string) string {
	if !t.Color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}
