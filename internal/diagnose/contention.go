package diagnose

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// foreignQueue returns the lock of another client that requests waited for
// most, in any step; nil if that was little of their time.
func (s *study) foreignQueue() *lockQueue {
	for _, l := range slices.Concat([]*level{s.top}, s.levels, s.ones) {
		for _, q := range l.queues {
			if q.foreign >= 0.5 && q.waiters >= 0.1*max(l.present, l.db.busy) {
				return q
			}
		}
	}
	return nil
}

func (s *study) blockedByOthers(*answer) []result.Finding {
	q := s.foreignQueue()
	if q == nil {
		return nil
	}
	holder := s.clientName(q.holderClients.top())
	return finding(result.BlockedByOthers, q.object, "Shorten that client's transactions, or run it at another time. A migration should set lock_timeout.",
		fmt.Sprintf("Requests wait for %s, held by another client: %s.", s.lockRung(q).label, holder),
		"Its latest statement is "+s.quote(q.holderStatements.top())+".")
}

func (s *study) unrelatedContention(*answer) []result.Finding {
	var findings []result.Finding
	for _, q := range s.top.otherQueues {
		shared := slices.ContainsFunc(s.top.queues, func(ours *lockQueue) bool { return ours.limit == q.limit && ours.object == q.object })
		if q.waiters >= 0.3 && !shared {
			findings = append(findings, finding(result.UnrelatedContention, q.object, "",
				fmt.Sprintf("%s of other clients wait for %s. The service's requests do not, so it is not their limit.",
					count(q.waiters, "backend"), s.lockRung(q).label))...)
		}
	}
	return findings
}

func (s *study) deadlocks(*answer) []result.Finding {
	var broken, tapped int64
	for _, l := range s.levels {
		tapped += l.Tap.Errors[deadlockDetected]
	}
	if broken = max(s.run.Counters.Deadlocks, tapped); broken == 0 && s.deadlockedShare() < 0.1 {
		return nil
	}
	object, text := "", "Transactions wait for one another in a circle."
	if i := slices.IndexFunc(s.top.queues, func(q *lockQueue) bool { return q.cycles > 0 }); i >= 0 {
		object = s.top.queues[i].object
	}
	if broken > 0 {
		text = fmt.Sprintf("The server broke %s during the run.", units.Count(float64(broken), "deadlock"))
	}
	return finding(result.Deadlocks, object, "Take locks in one fixed order, such as by primary key. The server's log names both statements.", text)
}

func (s *study) serializationFinding(a *answer) []result.Finding {
	each := s.serializationFailures()
	if each < 0.05 || a.polled {
		return nil
	}
	text := fmt.Sprintf("There are %s serialization failures (SQLSTATE %s) for each %s.", units.Number(each), serializationFailure, s.noun())
	if !s.tapped() {
		text = fmt.Sprintf("Load brings %s rollbacks for each %s, most likely serialization failures; --tap shows their SQLSTATE.", units.Number(each), s.noun())
	}
	return finding(result.SerializationFailures, "", "Keep the transactions short and apart, and retry with a random back-off.", text)
}

// byIdentifier matches the filter with which an ORM fetches one row, LIMIT and all.
var byIdentifier = regexp.MustCompile(`(?i)(\b|_)(id|key|uuid)"? = \?`)

// jobQueue reports whether a queue is of workers who all want the first free
// row: the same statement, and a different row each time.
func (s *study) jobQueue(q *lockQueue) bool {
	statement := s.run.Statements[q.statements.top()]
	if q.limit != result.RowLock || !statement.ForUpdate || !statement.Limit || statement.SkipLocked {
		return false
	}
	if _, share := q.rows.most(); q.rows.sum() >= 4 && len(q.rows) > 2 {
		return share < 0.5
	}
	return !q.single() && !byIdentifier.MatchString(statement.Text)
}

func (s *study) noSkipLocked(*answer) []result.Finding {
	for _, q := range s.top.queues {
		if q.waiters >= 0.3 && s.jobQueue(q) {
			return finding(result.NoSkipLocked, q.object, "Add SKIP LOCKED after FOR UPDATE.",
				fmt.Sprintf("Workers take jobs from %s with %s, so all of them wait for the same first row.", shortName(q.object), s.quote(q.statements.top())))
		}
	}
	return nil
}

// sameData says how the test itself may have made a key hot, or returns "".
func (s *study) sameData(a *answer) string {
	q := a.queue
	if q == nil || q.foreign >= 0.5 || q.limit != result.RowLock && q.limit != result.AdvisoryLock || s.jobQueue(q) || s.run.Header.Mode != record.ModeRun {
		return ""
	}
	if !slices.ContainsFunc(s.run.Header.Requests, func(r record.RequestInfo) bool { return r.Varies }) {
		return "every request sent the same data"
	}
	for _, v := range s.run.Variables {
		if v.Distinct == 1 && v.Sent > 1 {
			return "{{" + v.Name + "}} had the same value in every request"
		}
	}
	return ""
}

func (s *study) sameKey(a *answer) []result.Finding {
	var evidence []string
	if a.queue != nil {
		if site, tapped := s.tappedLock(a.queue); tapped && site.stages[site.at].sameKey >= 0.5 && !s.jobQueue(a.queue) {
			evidence = append(evidence, units.Percent(site.stages[site.at].sameKey)+" of the transactions lock the same key.")
		}
	}
	if how := s.sameData(a); how != "" {
		evidence = append(evidence, sentence(how))
	}
	if evidence == nil {
		return nil
	}
	return finding(result.SameKey, a.object, "If real traffic spreads over many keys, vary them here too, with a data file or {{int 1 1000}}.", evidence...)
}

// hotUpdates says whether fillfactor matters to a hot row, or returns "".
func (s *study) hotUpdates(a *answer) (text string, matters bool) {
	t := s.run.Tables[a.object]
	if a.resource != result.RowLock || t.Updates < 10 {
		return "", false
	}
	share := facts.Ratio(float64(t.HOTUpdates), float64(t.Updates))
	if share >= 0.9 {
		return fmt.Sprintf("fillfactor (%s of the updates are HOT already)", units.Percent(share)), false
	}
	return fmt.Sprintf("only %s of the updates to %s are HOT: an indexed column changes, or its pages are full; a lower fillfactor would cut bloat, but not the wait for the lock",
		units.Percent(share), shortName(a.object)), true
}
