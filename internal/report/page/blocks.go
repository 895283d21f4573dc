package page

import (
	"cmp"
	"html/template"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Block is a piece of a page: a chart, a table, a whole Section. In a template,
// {{.HTML}} places it.
type Block interface {
	HTML() (template.HTML, error)
}

// Section is a titled card. With no blocks it shows Missing instead and, with
// neither, nothing.
type Section struct {
	// ID is its anchor; clear it to show the same section twice on a page.
	ID string
	// Link names it in the page's contents.
	Link   string
	Title  string
	Lead   string
	Blocks []Block
	// Missing says how to get the data. Text between backticks is set as code.
	Missing string
}

// HTML renders the section.
func (s Section) HTML() (template.HTML, error) { return render("section", s) }

func (s *Section) add(blocks ...Block) {
	s.Blocks = append(s.Blocks, blocks...)
}

func (s *Section) addTable(t view.Table) {
	if len(t.Rows) > 0 {
		s.add(Table(t))
	}
}

func (s *Section) addList(title string, items []string) {
	if len(items) > 0 {
		s.add(list{Title: title, Items: items})
	}
}

func (s *Section) addEntries(entries []entry) {
	if len(entries) > 0 {
		s.add(block{"entries", entries})
	}
}

// phoneColumns is how many columns fit on a phone, where a first one of text counts as two.
const phoneColumns = 5

// Table renders a table. On a phone it sheds optional columns until the reader
// asks for them, and scrolls sideways if it does not fit.
func Table(t view.Table) Block {
	classes := make([]string, len(t.Columns))
	shown := len(t.Columns)
	if shown > 0 && t.Columns[0].Text {
		shown++
	}
	var spare []string
	for i, column := range slices.Backward(t.Columns) {
		if column.Text {
			classes[i] = "text"
		}
		if column.Optional && shown > phoneColumns {
			classes[i] = view.Join(" ", classes[i], "spare")
			shown, spare = shown-1, append([]string{cmp.Or(column.Name, "notes")}, spare...)
		}
	}
	return block{"table", struct {
		view.Table
		Classes []string
		Spare   string
	}{t, classes, strings.Join(spare, ", ")}}
}

func heading(text string) Block { return block{"heading", text} }

// hint is a remark in the tool's own words. Text between backticks is set as code.
func hint(text string) Block { return block{"hint", text} }

// needs says how to get a section's data: by adding a database if none was
// watched, since nothing else will help until then.
func needs(r *result.Result, otherwise string) string {
	if r.Run.Database == "" {
		return "This takes a database to watch: add `--db`."
	}
	return otherwise
}

// columns sets blocks side by side where there is room.
func columns(blocks ...Block) Block { return block{"columns", blocks} }

// block is a named template with its data.
type block struct {
	template string
	data     any
}

func (b block) HTML() (template.HTML, error) { return render(b.template, b.data) }

// tone colours a figure or a title. The words always say the same without it.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	caution tone = "caution"
)

type list struct {
	Title string
	Tone  tone
	Items []string
}

func (l list) HTML() (template.HTML, error) { return render("list", l) }

// entry is a tagged statement with what backs it.
type entry struct {
	Tag     string
	Tone    tone
	Text    string
	Details []string
	Code    string
	Advice  string
	SQL     string
}

// fold hides its blocks until it is opened.
type fold struct {
	ID, Title, Tag, Text string
	Blocks               []Block
}

func (f fold) HTML() (template.HTML, error) { return render("fold", f) }

func render(name string, data any) (template.HTML, error) {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, name, data); err != nil {
		return "", err
	}
	// The template has escaped the markup in users' text, but lets through
	// control characters and bidi overrides.
	return template.HTML(view.CleanDocument(b.String())), nil
}

// tip joins the lines of a chart's tip.
func tip(lines ...string) string {
	return view.Join("\n", lines...)
}
