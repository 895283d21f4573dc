package diagnose

import (
	"fmt"
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/units"
)

// maxQuoted is how many characters of a statement a sentence quotes.
const maxQuoted = 120

func (s *study) unit() string {
	if s.watching() {
		return "tx/s"
	}
	return "req/s"
}

// noun is what the throughput counts.
func (s *study) noun() string {
	if s.watching() {
		return "transaction"
	}
	return "request"
}

func (s *study) rate(perSecond float64) string { return units.Number(perSecond) + " " + s.unit() }

// load names a level: "16 users".
func (l *level) load() string {
	switch {
	case l.Users > 0:
		return units.Count(float64(l.Users), "user")
	case l.Rate > 0:
		return units.Number(l.Rate) + " arrivals a second"
	}
	return "the watched load"
}

// count writes a mean number of things, to one decimal.
func count(n float64, singular string) string { return units.Count(math.Round(n*10)/10, singular) }

// whole writes a number of things that comes in whole units.
func whole(n float64, singular string) string { return units.Count(math.Round(n), singular) }

func (s *study) quote(id record.StatementID) string {
	text := []rune(s.run.Statements[id].Text)
	switch {
	case len(text) == 0:
		return "a statement that could not be read"
	case len(text) > maxQuoted:
		return "`" + string(text[:maxQuoted]) + "…`"
	}
	return "`" + string(text) + "`"
}

func (s *study) clientName(id int) string {
	c := s.run.Clients[id]
	switch {
	case c.Type != "":
		return c.Type
	case c.Application != "":
		return fmt.Sprintf("%s (role %s)", c.Application, c.Role)
	case c.Role != "":
		return "role " + c.Role
	}
	return "an unknown client"
}

// shortName leaves out the default schema.
func shortName(table string) string {
	if table == "" {
		return "a table that could not be named"
	}
	return strings.TrimPrefix(table, "public.")
}

// commonestError writes a level's main failure: "62% 503".
func commonestError(l *level) string {
	kinds := tally[string]{}
	for kind, n := range l.total.Errors {
		kinds[kind] = float64(n)
	}
	if len(kinds) == 0 {
		return units.Percent(l.failedShare) + " dropped"
	}
	return units.Percent(l.errorShare(kinds.top())) + " " + kinds.top()
}

// bareName is a table's name without its schema.
func bareName(table string) string {
	_, name, _ := strings.Cut(table, ".")
	return name
}

// sentence makes one of a phrase.
func sentence(phrase string) string {
	return strings.ToUpper(phrase[:1]) + phrase[1:] + "."
}
