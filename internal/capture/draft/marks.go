package draft

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// A mark is 18 digits, so that it passes unchanged through any quoting or
// percent-encoding, and is valid JSON with quotes or without. Its first digits
// are drawn at random, so that no input holds one.
type marks struct {
	prefix  string
	pattern *regexp.Regexp
	meant   []meaning
	byText  map[meaning]string
}

// meaning has a template's inside, or a variable.
type meaning struct {
	template string
	variable Variable
	form     string // as in ${NAME:url}
}

// Template returns the mark that is printed as {{inside}}, such as {{id}} or
// {{int 1 9}}. Join it to any text; as a json.Number, it is printed unquoted.
func (d *Draft) Template(inside string) string { return d.marks.of(meaning{template: inside}) }

// Variable returns the mark that is printed as ${NAME}, with name made fit for
// a shell. The user is asked only for those variables that end up in the file.
func (d *Draft) Variable(name, holds string) string { return d.EscapedVariable(name, holds, "") }

// EscapedVariable is Variable for a place that needs a form: "url", "json" or none.
func (d *Draft) EscapedVariable(name, holds, form string) string {
	return d.marks.of(meaning{variable: Variable{fitForShell(name), holds}, form: form})
}

// ExactVariable is Variable for a name that the user or chokepoint chose, and no input.
func (d *Draft) ExactVariable(name, holds string) string {
	return d.marks.of(meaning{variable: Variable{name, holds}})
}

// Target stands for the scheme and host of ${TARGET}. With a path after it, it reads as a link.
func (d *Draft) Target() string {
	return "http://" + d.marks.of(meaning{variable: Variable{Name: "TARGET"}, form: "origin"})
}

// HasMark reports whether text holds a template or a variable.
func (d *Draft) HasMark(text string) bool {
	return d.marks.prefix != "" && strings.Contains(text, d.marks.prefix)
}

func (m *marks) of(what meaning) string {
	if m.prefix == "" {
		m.prefix = strconv.FormatInt(1e10+rand.Int64N(8e10), 10)
		m.pattern, m.byText = regexp.MustCompile(m.prefix+`\d{7}`), map[meaning]string{}
	}
	if m.byText[what] == "" {
		m.byText[what] = fmt.Sprintf("%s%07d", m.prefix, len(m.meant))
		m.meant = append(m.meant, what)
	}
	return m.byText[what]
}

// replace puts what with returns in the place of each mark.
func (m *marks) replace(text string, with func(mark string, what meaning) string) string {
	if m.pattern == nil {
		return text
	}
	return m.pattern.ReplaceAllStringFunc(text, func(mark string) string {
		if index, _ := strconv.Atoi(mark[len(m.prefix):]); index < len(m.meant) {
			return with(mark, m.meant[index])
		}
		return mark
	})
}

// onlyMarks reports whether text has marks, and no letter or digit beside them.
func (d *Draft) onlyMarks(text string) bool {
	rest := d.marks.replace(text, func(string, meaning) string { return "" })
	return rest != text && strings.Trim(rest, " :.-_") == ""
}

// spell gives the scenario's spelling of text that may hold templates.
func (d *Draft) spell(text string) string {
	return d.spellPlain(d.marks.replace(template.Escape(text), func(mark string, what meaning) string {
		if what.template == "" {
			return mark
		}
		return "{{" + what.template + "}}"
	}))
}

// spellPlain is spell for the keys of a scenario that take no template.
func (d *Draft) spellPlain(text string) string {
	text = scenario.EscapeVariables(text)
	if d.HasMark(text) {
		text = strings.ReplaceAll(text, d.Target(), strings.TrimPrefix(d.Target(), "http://"))
		// A "$" right before a variable would escape it.
		text = strings.ReplaceAll(text, "$"+d.marks.prefix, "${DOLLAR:-$}"+d.marks.prefix)
	}
	return d.marks.replace(text, func(_ string, what meaning) string {
		if what.template != "" {
			return "{{" + what.template + "}}"
		}
		if what.form != "" {
			return strings.TrimSuffix(d.variables.use(what.variable), "}") + ":" + what.form + "}"
		}
		return d.variables.use(what.variable)
	})
}

// variables lists the ${NAME}s that were printed.
type variables []Variable

var (
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
	// alreadySet matches what a shell, a CI job or a run has in its environment
	// for other ends. Under such a name, that value would be sent unasked.
	alreadySet = regexp.MustCompile(`^(TARGET|KEYS|DOLLAR|DATABASE_URL|PG[A-Z]+|(AWS|AZURE|CI|GITHUB|SSH)_.*|` +
		`USER|USERNAME|LOGNAME|HOME|HOST|HOSTNAME|PATH|PWD|LANG|LANGUAGE|TERM|SHELL|UID|GID|PORT|NAME|MAIL)$`)
)

func fitForShell(name string) string {
	switch name = strings.Trim(notInName.ReplaceAllString(strings.ToUpper(name), "_"), "_"); {
	case name == "" || name[0] <= '9':
		return "SECRET_" + name
	case alreadySet.MatchString(name):
		return "IMPORTED_" + name
	}
	return name
}

func (v *variables) use(variable Variable) string {
	if !slices.ContainsFunc(*v, func(known Variable) bool { return known.Name == variable.Name }) {
		*v = append(*v, Variable{variable.Name, strings.Map(printable, variable.Meaning)})
	}
	return "${" + variable.Name + "}"
}
