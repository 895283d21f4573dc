package explain

import (
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// waiter returns the class that waits in a queue most; nil if unknown.
func (c Case) waiter(q *study.LockQueue) *study.Class { return c.ClassOf(q.Statements.Top()) }

func (c Case) blockedByOthers() []result.Finding {
	q := c.ForeignQueue()
	if q == nil {
		return nil
	}
	return of(c.waiter(q), finding(result.BlockedByOthers, q.Object, "Shorten that client's transactions, or run it at another time. A migration should set lock_timeout.",
		fmt.Sprintf("Requests wait for %s, held by another client: %s.", lockLabel(q.Limit, q.Object, 1), clientName(c.Run.Clients[q.HolderClients.Top()])),
		"Its latest statement is "+c.quote(q.HolderStatements.Top())+"."))
}

func (c Case) unrelatedContention() (findings []result.Finding) {
	for _, q := range c.Top.OtherQueues {
		if q.Waiters >= marks.Much && c.Queue(q.Limit, q.Object) == nil {
			findings = append(findings, finding(result.UnrelatedContention, q.Object, "",
				fmt.Sprintf("%s of other clients wait for %s. The service's requests do not, so it is not their limit.",
					count(q.Waiters, "backend"), lockLabel(q.Limit, q.Object, 1)))...)
		}
	}
	return findings
}

func (c Case) deadlocks() []result.Finding {
	var tapped int64
	for _, l := range c.Levels {
		tapped += l.Tap.Errors[study.DeadlockDetected]
	}
	broken := max(c.Run.Counters.Deadlocks, tapped)
	if broken == 0 && c.DeadlockedShare() < marks.Minor {
		return nil
	}
	var class *study.Class
	object, text := "", "Transactions wait for one another in a circle."
	if i := slices.IndexFunc(c.Top.Queues, func(q *study.LockQueue) bool { return q.Cycles > 0 }); i >= 0 {
		object, class = c.Top.Queues[i].Object, c.waiter(c.Top.Queues[i])
	}
	if broken > 0 {
		text = fmt.Sprintf("The server broke %s during the run.", units.Count(float64(broken), "deadlock"))
	}
	return of(class, finding(result.Deadlocks, object, "Take locks in one fixed order, such as by primary key. The server's log names both statements.", text))
}

func (c Case) serializationFailures() []result.Finding {
	each, r := c.Retries(), c.ownLimit()
	if each < marks.Negligible || r != nil && r.Sign == resource.Polled {
		return nil
	}
	text := fmt.Sprintf("There are %s serialization failures (SQLSTATE %s) for each %s.", units.Number(each), study.SerializationFailure, c.noun())
	if !c.Tapped() {
		text = fmt.Sprintf("Load brings %s rollbacks for each %s, most likely serialization failures; --tap shows their SQLSTATE.", units.Number(each), c.noun())
	}
	var class *study.Class
	if c.is(result.Conflicts) {
		class = c.user(*r)
	}
	return of(class, finding(result.SerializationFailures, "", "Keep the transactions short and apart, and retry with a random back-off.", text))
}

func (c Case) noSkipLocked() []result.Finding {
	for _, q := range c.Top.Queues {
		if q.Waiters >= marks.Much && c.JobQueue(q) {
			findings := c.about(q.Statements.Top(), of(c.waiter(q), finding(result.NoSkipLocked, q.Object, "Add SKIP LOCKED after FOR UPDATE.",
				fmt.Sprintf("Workers take jobs from %s with %s, so all of them wait for the same first row.", shortName(q.Object), c.quote(q.Statements.Top())))))
			if findings[0].Suspected = c.Statement(q.Statements.Top()).Partial; findings[0].Suspected {
				findings[0].Evidence = append(findings[0].Evidence, "The end of its text was cut, so this is suspected from the rows that they wait for.")
			}
			return findings
		}
	}
	return nil
}

// sameData says how the test itself may have made a key hot, or returns "".
func (c Case) sameData() string {
	q := c.queue()
	if q == nil || q.Foreign >= marks.Half || !c.is(result.RowLock, result.AdvisoryLock) || c.JobQueue(q) || c.Run.Header.Mode != record.ModeRun {
		return ""
	}
	name := c.nameOf(c.user(*c.limit()))
	if !slices.ContainsFunc(c.Run.Header.Requests, func(r record.RequestInfo) bool { return r.Varies && (name == "" || r.Name == name) }) {
		if name != "" {
			return "every " + name + " sent the same data"
		}
		return "every request sent the same data"
	}
	for _, v := range c.Run.Variables {
		if v.Distinct == 1 && v.Sent > 1 {
			return "{{" + v.Name + "}} had the same value in every request"
		}
	}
	return ""
}

func (c Case) sameKey() []result.Finding {
	q := c.queue()
	if q == nil {
		return nil
	}
	var evidence []string
	if sites := c.SitesOf(q); len(sites) > 0 && sites[0].SameKey >= marks.Half && !c.JobQueue(q) {
		evidence = append(evidence, units.Percent(sites[0].SameKey)+" of the transactions lock the same key.")
	}
	if how := c.sameData(); how != "" {
		evidence = append(evidence, sentence(how))
	}
	if evidence == nil {
		return nil
	}
	return of(c.user(*c.limit()), finding(result.SameKey, q.Object, "If real traffic spreads over many keys, vary them here too, with a data file or {{int 1 1000}}.", evidence...))
}

// hotUpdates says whether fillfactor matters to a hot row, or returns "".
func (c Case) hotUpdates() (text string, matters bool) {
	if !c.is(result.RowLock) {
		return "", false
	}
	t := c.Run.Tables[c.limit().Object]
	share := facts.Ratio(float64(t.HOTUpdates), float64(t.Updates))
	switch {
	case t.Updates < marks.EnoughSamples/2:
		return "", false
	case share >= marks.MostRequests:
		return fmt.Sprintf("fillfactor (%s of the updates are HOT already)", units.Percent(share)), false
	}
	return fmt.Sprintf("only %s of the updates to %s are HOT: an indexed column changes, or its pages are full; a lower fillfactor would cut bloat, but not the wait for the lock",
		units.Percent(share), shortName(t.Table)), true
}
