package report

import (
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	barHeading  = "where the time goes"
	minBarWidth = 10
	maxBarWidth = 24
)

// glyph draws one part of a request's time. Each part has a character of its
// own, so that a bar reads without colour.
type glyph struct {
	char  string
	style style
}

var glyphs = map[string]glyph{
	result.PartWorking:   {"█", blue},
	result.PartRowLock:   {"░", red},
	result.PartTableLock: {"▒", red},
	result.PartOtherLock: {"▓", red},
	result.PartCPU:       {"#", green},
	result.PartIO:        {"≈", cyan},
	result.PartCommit:    {"=", magenta},
	result.PartInternal:  {"%", magenta},
	result.PartSleep:     {"z", faint},
	result.PartIdleTx:    {"-", yellow},
	result.PartUnknown:   {"?", plain},
	result.PartPooler:    {":", cyan},
	result.PartService:   {"·", plain},
	result.PartQueued:    {"·", plain},
	result.PartGenerator: {"~", faint},
}

func (s *screen) glyph(part string, cells int) string {
	g, ok := glyphs[part]
	if !ok {
		g = glyph{"?", plain}
	}
	return s.paint(g.style, strings.Repeat(g.char, cells))
}

func textSteps(s *screen, r *result.Result) {
	if len(r.Steps) == 0 {
		return
	}
	table := view.Steps(r, false)
	lines := layOut(table, s.width())
	barWidth := min(s.width()-ansi.StringWidth(lines[0])-len(gutter), maxBarWidth)
	timed := slices.ContainsFunc(r.Steps, func(step result.Step) bool { return view.Total(step.Time) > 0 })
	if timed && barWidth >= minBarWidth {
		s.stepsWithBars(r, lines, barWidth)
	} else {
		s.table(table)
	}
	for i, step := range r.Steps {
		if errors := view.Errors(step.Errors); errors != "" {
			s.item(red, "failed at "+view.Load(r, i)+": "+errors)
		}
	}
}

func (s *screen) stepsWithBars(r *result.Result, lines []string, barWidth int) {
	heading := barHeading
	if barWidth < len(heading) {
		heading = "time"
	}
	s.lines = append(s.lines, s.paint(faint, lines[0]+gutter+heading))
	var drawn []string
	for i, step := range r.Steps {
		line := lines[i+1] + gutter
		for p, cells := range apportion(step.Time, barWidth) {
			name := step.Time[p].Name
			line += s.glyph(name, cells)
			if cells > 0 && !slices.Contains(drawn, name) {
				drawn = append(drawn, name)
			}
		}
		s.lines = append(s.lines, strings.TrimRight(line, " "))
	}
	s.legend(drawn, ansi.StringWidth(lines[0])+len(gutter))
}

// legend starts under the bars, or as near to there as lets it fit.
func (s *screen) legend(parts []string, column int) {
	var lines []string
	for _, part := range parts {
		entry := s.glyph(part, 1) + " " + s.paint(faint, ansi.Truncate(view.Clean(part), s.width()-2, "…"))
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+gutter+entry) <= s.width() {
			lines[last] += gutter + entry
		} else {
			lines = append(lines, entry)
		}
	}
	for _, line := range lines {
		column = min(column, s.width()-ansi.StringWidth(line))
	}
	for _, line := range lines {
		s.lines = append(s.lines, strings.Repeat(" ", max(column, 0))+line)
	}
}

// apportion shares width cells among the parts. Rounding each boundary, not
// each part, makes every bar exactly as long as the others.
func apportion(parts []result.TimePart, width int) []int {
	total := view.Total(parts)
	cells := make([]int, len(parts))
	if math.IsInf(total, 0) {
		return cells
	}
	sum, used := 0.0, 0
	for i, part := range parts {
		if part.MS > 0 {
			sum += part.MS
			cells[i] = int(math.Round(sum/total*float64(width))) - used
			used += cells[i]
		}
	}
	return cells
}
