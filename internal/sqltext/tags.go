package sqltext

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Tags are the few tags of a statement's comments that say where in a service it
// came from, as they were written. They are parts of the parsed text, so reading
// them allocates nothing, and they are equal however the other tags vary.
type Tags struct {
	route, controller, action, job, file, line, function tag
}

type tag struct {
	value   string
	encoded bool // as sqlcommenter does
}

// Code is Tags made fit to keep. It converts to record.Code.
type Code struct {
	Route      string
	Controller string
	Action     string
	Job        string
	File       string
	Line       int
	Function   string
}

// Tags reads the comments before and after the latest statement, in
// sqlcommenter's form (key='value',…) and in Rails' older one (key:value,…).
func (p *Parser) Tags() (tags Tags) {
	for _, rest := range [2]string{p.lead, p.trail} {
		for {
			var opened, closed bool
			if _, rest, opened = strings.Cut(rest, "/*"); !opened {
				break
			}
			var comment string
			comment, rest, closed = strings.Cut(rest, "*/")
			tags.read(strings.TrimSpace(comment), closed)
		}
	}
	return tags
}

// read stops at what is no tag, and drops a value that may have been cut.
func (t *Tags) read(comment string, closed bool) {
	for comment != "" {
		n := 0
		for n < len(comment) && (isLetter(comment[n]) || isDigit(comment[n]) || comment[n] == '.' || comment[n] == '-') {
			n++
		}
		key, rest := comment[:n], comment[n:]
		var next tag
		switch {
		case strings.HasPrefix(rest, "='"), strings.HasPrefix(rest, ":'"):
			end := 2
			for ; end < len(rest) && rest[end] != '\''; end++ {
				if rest[end] == '\\' {
					end++
				}
			}
			if end >= len(rest) {
				return
			}
			next, comment = tag{rest[2:end], true}, rest[end+1:]
		case strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, ": "): // prose has a space there
			var more bool
			if next.value, comment, more = strings.Cut(rest[1:], ","); !more && !closed {
				return
			}
		default:
			return
		}
		if field := t.field(key); field != nil && next.value != "" {
			*field = next
		}
		comment = strings.TrimLeft(comment, ", \n")
	}
}

func (t *Tags) field(key string) *tag {
	switch key {
	case "route", "http.route":
		return &t.route
	case "controller", "namespaced_controller", "controller_with_namespace":
		return &t.controller
	case "action":
		return &t.action
	case "job", "job_class", "sidekiq_job", "task", "celery_task":
		return &t.job
	case "file", "source_location", "callsite", "code.filepath", "code.file.path":
		return &t.file
	case "line", "code.lineno", "code.line.number":
		return &t.line
	case "function", "func", "func_name", "code.function", "code.function.name":
		return &t.function
	}
	return nil
}

const maxTagLength = 120

// place is a file and a line, with the column or Ruby's method that may follow.
var place = regexp.MustCompile("^(.+?):(\\d+)(?::\\d+)?(?::in [`']?([^']*)'?)?$")

// Code decodes the tags and bounds them, in memory of its own.
func (t Tags) Code() Code {
	c := Code{Route: withoutIDs(t.route.text()), Controller: t.controller.text(), Action: t.action.text(), Job: t.job.text(), File: t.file.text()}
	line := t.line.text()
	for _, text := range []string{line, c.File} { // marginalia's line is a whole place
		if match := place.FindStringSubmatch(text); match != nil {
			c.File, line, c.Function = match[1], match[2], match[3]
		}
	}
	if number, err := strconv.Atoi(line); err == nil && number > 0 && c.File != "" {
		c.Line = number
	}
	if function := t.function.text(); function != "" {
		c.Function = function
	}
	if extra := len(c.File) - maxTagLength; extra > 0 { // a path's end says the most
		c.File = c.File[extra:]
	}
	for _, text := range []*string{&c.Route, &c.Controller, &c.Action, &c.Job, &c.File, &c.Function} {
		*text = strings.Clone(strings.ToValidUTF8((*text)[:min(len(*text), maxTagLength)], ""))
	}
	return c
}

func (t tag) text() string {
	text := t.value
	if t.encoded {
		// Python doubles each % for its driver, which undoes that only where there are parameters.
		text = strings.ReplaceAll(strings.ReplaceAll(text, "%%", "%"), `\'`, "'")
		if decoded, err := url.QueryUnescape(text); err == nil {
			text = decoded
		}
	}
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, text))
}

var (
	// A ? is a pattern's own after a parenthesis, and at the end of a segment.
	queryString = regexp.MustCompile(`(^|[^(])(\?[^/)$]|[#;]).*`)
	goMethod    = regexp.MustCompile(`^([A-Z]+)--`)
	placeholder = regexp.MustCompile(`^[:*]|[<{(\[]`)
	// A word may have one digit, as v2 and oauth2 do.
	concreteID = regexp.MustCompile(`^-?\d+$|\d.*\d|[@=%]|[[:alnum:]]{24}`)
)

// withoutIDs makes a pattern of a route that is a request's own path.
func withoutIDs(route string) string {
	route = goMethod.ReplaceAllString(queryString.ReplaceAllString(route, "$1"), "$1 ")
	segments := strings.Split(route, "/")
	for i, segment := range segments {
		if concreteID.MatchString(segment) && !placeholder.MatchString(segment) {
			segments[i] = ":id"
		}
	}
	return strings.Join(segments, "/")
}
