// Package explain owns all the English of a diagnosis. It puts into words what
// the model judged and the study saw, and changes neither.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Case is a run and what was made of it.
type Case struct {
	// Study is that of the limit's server, or else the lead's.
	*study.Study
	// Judgement is nil when the data allows none.
	Judgement *model.Judgement
	// Proof is nil if none was asked for, and Withdrawn is the limit that it refuted.
	Proof     *proof.Outcome
	Withdrawn *model.Rung
}

// Write fills in the parts of a result that are words, or that words go with.
// It needs the result's gauges.
func (c Case) Write(r *result.Result) {
	plan := c.plan()
	r.Verdict, r.Ceilings, r.Fixes = c.verdict(plan), c.ceilings(), c.fixes(plan)
	r.WouldNot, r.Findings = c.wouldNotHelp(), c.findings(r.Gauges)
	r.RuledOut, r.NotChecked, r.Warnings = c.ruledOut(), c.notChecked(), c.warnings(r.Verdict.Limit)
	r.Blocking, r.Proof = c.blocking(), c.proof(r.Verdict)
	r.Run.Unit, r.Nodes = c.unit(), c.nodes()
	if server := c.System[0].Run.Server; server != nil {
		r.Run.Database = fmt.Sprintf("%s on PostgreSQL %s", server.Database, server.Version)
	}
	r.Verdict.Summary = c.withoutFalseComfort(r)
}

// limit returns what caps throughput, or nil.
func (c Case) limit() *model.Rung {
	if c.Judgement == nil {
		return nil
	}
	return c.Judgement.Limit
}

// ownLimit returns the limit if this server's study found it, or nil.
func (c Case) ownLimit() *model.Rung {
	if r := c.limit(); r != nil && r.Server == c.Run.Node {
		return r
	}
	return nil
}

// is reports whether the verdict is one of the limits, and this server's.
func (c Case) is(limits ...result.Limit) bool {
	for _, limit := range limits {
		if c.ownLimit() != nil && c.limit().Limit == limit {
			return true
		}
	}
	return false
}

// queue returns the queue of the lock that is the limit, or nil.
func (c Case) queue() *study.LockQueue {
	if r := c.ownLimit(); r != nil && r.Sign == resource.Queued {
		return c.Queue(r.Limit, r.Object)
	}
	return nil
}

// culprit names the background work that uses a rung up, or returns "".
func (c Case) culprit(r model.Rung) string { return r.Culprit(c.Judgement.Top) }

// user returns the class that uses a rung most; nil if that cannot be told.
func (c Case) user(r model.Rung) *study.Class {
	class := c.Class(r.Uses().Top())
	if class == nil || !class.Apart || r.Limit == result.LoadGenerator {
		return nil
	}
	return class
}

// maxQuoted is how many characters of a statement a sentence quotes.
const maxQuoted = 120

func (c Case) unit() string {
	if c.Watching() {
		return "tx/s"
	}
	return "req/s"
}

// noun is what the throughput counts.
func (c Case) noun() string {
	if c.Watching() {
		return "transaction"
	}
	return "request"
}

// each is the subject of a sentence about one class: its name, if there are others.
func (c Case) each(class *study.Class) string {
	if c.nameOf(class) == "" {
		return "Each " + c.noun()
	}
	return class.Name
}

// nameOf is a class's name where there are others that it was told from, or "".
func (c Case) nameOf(class *study.Class) string {
	if class == nil || !c.Mixed() || !class.Apart {
		return ""
	}
	return class.Name
}

func (c Case) rate(perSecond float64) string { return units.Number(perSecond) + " " + c.unit() }

// load names a level: "16 users".
func load(l *study.Level) string {
	switch {
	case l.Users > 0:
		return units.Count(float64(l.Users), "user")
	case l.Arrivals > 0:
		return units.Number(l.Step.Rate) + " arrivals a second"
	case l.Probe != "":
		return "the probe of " + l.Probe
	}
	return "the watched load"
}

// count writes a mean number of things, to one decimal.
func count(n float64, singular string) string { return units.Count(math.Round(n*10)/10, singular) }

// whole writes a number of things that comes in whole units.
func whole(n float64, singular string) string { return units.Count(math.Round(n), singular) }

func (c Case) quote(id record.StatementID) string {
	statement := c.Statement(id)
	if statement.Text == "" {
		return "a statement that could not be read"
	}
	text := sqltext.Shorten(statement.Text, maxQuoted)
	if statement.Partial && !strings.HasSuffix(text, "…") {
		text += "…"
	}
	return "`" + text + "`"
}

func clientName(c record.Client) string {
	switch {
	case c.Type != "" && c.Application == "":
		return c.Type
	case c.Application != "":
		return fmt.Sprintf("%s (role %s)", c.Application, c.Role)
	case c.Role != "":
		return "role " + c.Role
	}
	return "an unknown client"
}

// sourceName names background work: a client of the database, or another program.
func (c Case) sourceName(name string) string {
	switch source := c.Source(name); {
	case source == nil:
		return cmp.Or(name, "work that no process explains")
	case source.InPool:
		return "the service's own background work, as " + clientName(source.Client)
	default:
		return clientName(source.Client)
	}
}

// shortName leaves out the default schema.
func shortName(table string) string {
	if table == "" {
		return "a table that could not be named"
	}
	return strings.TrimPrefix(table, "public.")
}

// commonestError writes a level's main failure: "62% 503".
func commonestError(l *study.Level) string {
	kinds := facts.Tally[string]{}
	for kind, n := range l.Total.Errors {
		kinds[kind] = float64(n)
	}
	if len(kinds) == 0 {
		return units.Percent(l.FailedShare) + " dropped"
	}
	return units.Percent(l.ErrorShare(kinds.Top())) + " " + kinds.Top()
}

// sentence makes one of a phrase.
func sentence(phrase string) string {
	return strings.ToUpper(phrase[:1]) + phrase[1:] + "."
}

func (c Case) grantAdvice() string {
	return fmt.Sprintf(`Run: GRANT pg_monitor TO "%s";`, strings.ReplaceAll(c.Run.Server.Role, `"`, `""`))
}
