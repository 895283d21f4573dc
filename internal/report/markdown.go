package report

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"unicode"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// These bound a report, so that it fits a pull-request comment.
const (
	markdownRows     = 40
	markdownItems    = 10
	markdownChars    = 400
	markdownSQLChars = 240
)

// Markdown writes a result short enough for a pull-request comment: the answer
// and the steps, with the evidence folded away.
func Markdown(w io.Writer, r *result.Result) error {
	var m markdown
	m.capacity(r)
	summary := view.Summary(r)
	m.heading(view.Join(" · ", summary[0], view.Confidence(r)))
	m.alerts(view.Alerts(r))
	m.paragraph(strings.Join(summary[1:], " "))
	if r.Capacity == nil {
		m.paragraph(view.Ending(r))
	}
	m.table(view.Steps(r, false))

	var background, system []string
	for _, b := range r.Background {
		background = append(background, view.Join(": ", view.BackgroundLine(r, b), view.ShortSQL(b.Statement, markdownSQLChars)))
	}
	for _, line := range view.System(r) {
		system = append(system, view.Join("; ", line.Text, line.Detail))
	}
	if r.Capacity == nil {
		m.list("Thresholds", thresholdLines(r))
	}
	m.list("Drift", view.Drift(r))
	m.list("Worst moments", view.WorstMoments(r))
	if culprit := view.Culprit(r); culprit != "" {
		m.list("Used up by", []string{view.Join(": ", culprit, view.ShortSQL(r.Verdict.Statement, markdownSQLChars))})
	}
	m.list("Could also be", view.Alternatives(r))
	m.listWithSQL("Would help", markdownFixes(r, r.Fixes))
	m.triedSteps(r)
	m.list("Would not help", r.WouldNot)
	m.list("Background", background)
	m.list("Check first", r.Warnings)
	m.list("System", system)

	var evidence markdown
	evidence.table(view.Ladder(r))
	evidence.list("Who uses them", view.RungUsers(r))
	if cpu := view.StrayCPU(r); cpu != "" {
		evidence.list("Host CPU", []string{cpu})
	}
	if r.Proof != nil {
		evidence.list("Proof", []string{view.ProofSummary(r.Proof)})
	}
	for _, g := range view.First(view.FindingGroups(r), markdownItems) {
		var findings []markdownItem
		for _, f := range g.Items {
			findings = append(findings, markdownItem{text: view.Finding(f.Finding), sql: f.SQL})
			for _, again := range view.First(f.Again, markdownItems) {
				findings[len(findings)-1].notes = append(findings[len(findings)-1].notes, view.Again(again))
			}
		}
		evidence.listWithSQL(view.Join(" of ", "Findings", escapeMarkdown(view.Shorten(g.Request, markdownChars))), findings)
	}
	evidence.list("Ruled out", r.RuledOut)
	evidence.list("Not checked", r.NotChecked)
	m.fold("Evidence", &evidence)

	var requests markdown
	requests.table(view.Uses(r))
	requests.paragraph(view.UsesKey(r))
	steps, _ := view.Requests(r, math.MaxInt) // the table counts what it leaves out
	requests.table(steps)
	m.fold("By request", &requests)
	return m.writeTo(w)
}

func thresholdLines(r *result.Result) (lines []string) {
	for _, t := range r.Thresholds {
		lines = append(lines, view.Outcome(t)+" "+view.Join(": ", t.Text, t.Detail))
	}
	return lines
}

// ExperimentMarkdown is Markdown for an experiment or a comparison.
func ExperimentMarkdown(w io.Writer, e *result.Experiment) error {
	var m markdown
	summary := view.ExperimentSummary(e)
	m.heading(summary[0])
	alerts := view.ExperimentAlerts(e)
	m.alerts(alerts)
	m.paragraph(strings.Join(summary[1:], " "))
	m.table(view.Variants(e))
	m.paragraph(view.ExperimentSource(e))
	if view.HasNoise(e) {
		m.paragraph(view.NoiseKey + ".")
	}
	if requests := view.RequestChanges(e); len(requests.Rows) > 0 {
		m.paragraph(view.RequestChangesKey + ".")
		m.table(requests)
	}
	m.table(view.StatementChanges(e))
	m.list("Not measured", view.Untold(view.Unmeasured(e), alerts))
	m.list("Thresholds fail", view.Untold(view.FailedThresholds(e), alerts))
	m.list("Check first", e.Warnings)

	var evidence markdown
	var verdicts []string
	for _, v := range e.Variants {
		if v.Result != nil {
			verdicts = append(verdicts, v.Name+": "+view.Summary(v.Result)[0])
		}
	}
	evidence.list("Verdicts", verdicts)
	evidence.list("Not compared", e.NotCompared)
	evidence.list("Predicted", view.Predictions(e))
	evidence.list("Within noise", view.Unsettled(e))
	m.fold("Evidence", &evidence)
	return m.writeTo(w)
}

// markdown collects blocks. Its methods escape all but their titles.
type markdown struct {
	blocks []string
}

func (m *markdown) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

func (m *markdown) heading(text string) {
	m.blocks = append(m.blocks, "### "+escapeMarkdown(text))
}

func (m *markdown) paragraph(text string) {
	if text != "" {
		m.blocks = append(m.blocks, escapeBlock(text))
	}
}

func (m *markdown) alerts(alerts []view.Alert) {
	for _, a := range alerts {
		m.blocks = append(m.blocks, "> **"+a.Tag+":** "+escapeMarkdown(view.Shorten(a.Text, markdownChars)))
	}
}

// markdownItem is an item of a list, with any SQL that it offers.
type markdownItem struct {
	number    int // 0 for a bullet
	text, sql string
	notes     []string // a list of its own; empty ones are left out
}

func (m *markdown) list(title string, texts []string) {
	items := make([]markdownItem, len(texts))
	for i, text := range texts {
		items[i].text = text
	}
	m.listWithSQL(title, items)
}

func (m *markdown) listWithSQL(title string, items []markdownItem) {
	if len(items) == 0 {
		return
	}
	lines := []string{"**" + title + "**", ""}
	for _, item := range view.First(items, markdownItems) {
		marker := "- "
		if item.number > 0 {
			marker = fmt.Sprintf("%d. ", item.number)
		}
		indent := strings.Repeat(" ", len(marker))
		lines = append(lines, marker+escapeBlock(view.Shorten(item.text, markdownChars)))
		lines = append(lines, fenced(item.sql, indent)...)
		for _, note := range item.notes {
			if note != "" {
				lines = append(lines, indent+"- "+escapeBlock(view.Shorten(note, markdownChars)))
			}
		}
	}
	if more := len(items) - markdownItems; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	m.blocks = append(m.blocks, strings.Join(lines, "\n"))
}

// fenced sets SQL within a list's item, in a fence that nothing in it can close.
func fenced(sql, indent string) []string {
	statements := view.SQLLines(sql)
	if len(statements) == 0 {
		return nil
	}
	fence := fenceFor(sql)
	lines := []string{indent + fence + "sql"}
	for _, line := range append(statements, fence) {
		lines = append(lines, indent+line)
	}
	return lines
}

func fenceFor(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

func (m *markdown) table(t view.Table) {
	if len(t.Rows) == 0 {
		return
	}
	heading, rule := "|", "|"
	for _, column := range t.Columns {
		heading += " " + escapeMarkdown(column.Name) + " |"
		if column.Text {
			rule += " :-- |"
		} else {
			rule += " --: |"
		}
	}
	lines := []string{heading, rule}
	for _, row := range view.First(t.Rows, markdownRows) {
		line := "|"
		for _, cell := range row {
			line += " " + escapeMarkdown(view.Shorten(cell, markdownChars)) + " |"
		}
		lines = append(lines, line)
	}
	m.blocks = append(m.blocks, strings.Join(lines, "\n"))
	if more := len(t.Rows) - markdownRows; more > 0 {
		m.paragraph(fmt.Sprintf("The HTML report has %d more.", more))
	}
}

func (m *markdown) fold(title string, inner *markdown) {
	if len(inner.blocks) > 0 {
		m.blocks = append(m.blocks, "<details><summary>"+title+"</summary>")
		m.blocks = append(append(m.blocks, inner.blocks...), "</details>")
	}
}

var (
	// Beyond CommonMark's own marks this covers what a forge acts on: bare
	// links, $maths$, and @mentions, which only a character between can stop.
	markdownEscaper = strings.NewReplacer(
		" < ", " < ", " > ", " > ", // a comparison opens no tag
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;", "://", `\://`, "www.", `www\.`,
	)
	listMarker = regexp.MustCompile(`^(\d*)([-+=]|[.)](?: |$))`)
)

func escapeMarkdown(text string) string {
	runes := []rune(markdownEscaper.Replace(strings.TrimSpace(view.Clean(text))))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		// An underscore within a word marks nothing, and table names are full of them.
		if r == '_' && (!inWord(i-1) || !inWord(i+1)) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// escapeBlock is for text that starts a line, where it could also open a list.
func escapeBlock(text string) string {
	return listMarker.ReplaceAllString(escapeMarkdown(text), `$1\$2`)
}
