package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// lockSite is the place in a transaction where a lock is taken.
type lockSite struct {
	transaction
	at int // its stage
}

// lockTakenBy says which exclusive lock a statement takes, or returns "".
func (s *study) lockTakenBy(id record.StatementID) (result.Limit, string) {
	shape := s.run.Statements[id]
	switch {
	case shape.AdvisoryLock && !shape.AdvisoryShared:
		for _, q := range s.top.queues {
			if q.limit == result.AdvisoryLock && q.statements[id] > 0 {
				return q.limit, q.object
			}
		}
		return result.AdvisoryLock, ""
	case shape.LocksTable:
		return result.TableLock, s.tableOf(id, nil)
	case shape.LocksRows && !shape.SkipLocked:
		return result.RowLock, s.tableOf(id, nil)
	}
	return "", ""
}

// releasedAtMS is when the lock taken at a stage is let go: as the server
// finishes the transaction's last statement, or the one that unlocks.
func (s *study) releasedAtMS(t transaction, at int) float64 {
	if s.run.Statements[t.stages[at].id].AdvisorySession {
		for _, g := range t.stages[at:] {
			if s.run.Statements[g.id].AdvisoryUnlock {
				return g.startMS + g.serverMS
			}
		}
	}
	return t.totalMS - t.stages[len(t.stages)-1].delayMS
}

// holdMS is how long each request holds the lock of a site.
func (s *study) holdMS(site lockSite) float64 {
	return max(s.releasedAtMS(site.transaction, site.at)-site.stages[site.at].startMS, 0) * site.perRequest
}

// lockSites finds, in each kind of transaction, the first stage that matches.
func (s *study) lockSites(matches func(stage) bool) []lockSite {
	if !s.tapped() {
		return nil
	}
	var sites []lockSite
	_, unhindered := s.transactions()
	for _, t := range unhindered {
		if at := slices.IndexFunc(t.stages, matches); at >= 0 {
			sites = append(sites, lockSite{t, at})
		}
	}
	return sites
}

// sitesOf finds where the lock of a queue is taken: by the statement that waits
// for it, or by one whose text says so.
func (s *study) sitesOf(q *lockQueue) []lockSite {
	return s.lockSites(func(g stage) bool {
		limit, object := s.lockTakenBy(g.id)
		return s.sameStatement(q.statements.top(), g.id) || limit == q.limit && object == q.object && g.sameKey >= 0.5
	})
}

// tappedLock returns the site at which a queue's lock is held longest.
func (s *study) tappedLock(q *lockQueue) (lockSite, bool) {
	var longest lockSite
	sites := s.sitesOf(q)
	for i, site := range sites {
		if i == 0 || s.holdMS(site) > s.holdMS(longest) {
			longest = site
		}
	}
	return longest, len(sites) > 0
}

// tappedHoldMS is a lock's hold with one user, as the tap timed it; 0 if it did not.
func (s *study) tappedHoldMS(q *lockQueue) float64 {
	var sum float64
	for _, site := range s.sitesOf(q) {
		sum += s.holdMS(site)
	}
	if len(s.bare) == 0 {
		return 0
	}
	return sum
}

// across says how many statements run while a queue's lock is held.
func (s *study) across(q *lockQueue) string {
	site, tapped := s.tappedLock(q)
	if !tapped {
		return ""
	}
	var calls float64
	for _, g := range site.stages[site.at+1:] {
		if !s.run.Statements[g.id].Ends {
			calls += g.calls
		}
	}
	if calls < 1.5 {
		return ""
	}
	return ", across " + whole(calls, "more statement")
}

// hotKeyRungs makes a rung of each statement that writes the same key in most
// transactions. A lock taken behind another never has a waiter, so only the tap
// can find it.
func (s *study) hotKeyRungs() []rung {
	if !s.tapped() {
		return nil
	}
	var rungs []rung
	_, unhindered := s.transactions()
	for _, t := range unhindered {
		var taken []string
		for at, g := range t.stages {
			limit, table := s.lockTakenBy(g.id)
			if limit != result.RowLock || g.sameKey < 0.5 || slices.Contains(taken, table) || s.picksAnyRow(g.id) {
				continue
			}
			taken = append(taken, table)
			r := rung{resource: limit, object: table, label: "one row of " + shortName(table), capacity: 1}
			i := slices.IndexFunc(rungs, r.same)
			if i < 0 {
				i, rungs = len(rungs), append(rungs, r)
			}
			rungs[i].demandMS += s.holdMS(lockSite{t, at}) * g.sameKey
		}
	}
	return rungs
}

// picksAnyRow reports whether a statement takes whichever row comes first, so
// that equal parameters do not mean the same row.
func (s *study) picksAnyRow(id record.StatementID) bool {
	return slices.ContainsFunc(s.top.queues, func(q *lockQueue) bool { return q.statements.top() == id && s.jobQueue(q) })
}

// tapRemedies sizes the fixes that the anatomy of the transactions shows.
func (s *study) tapRemedies(a *answer, ladder ladder) []remedy {
	if !s.tapped() {
		return nil
	}
	if a.queue != nil && a.queue.foreign < 0.5 {
		site, tapped := s.tappedLock(a.queue)
		if !tapped || !site.open {
			return nil
		}
		return slices.Concat(s.lockLast(a, site, ladder), s.shorten([]lockSite{site}, "while the lock is held"))
	}
	if a.resource == result.Pool || a.resource == result.ConnectionLimit {
		return s.shorten(s.lockSites(func(stage) bool { return true }), "inside the transaction")
	}
	return nil
}

// lockLast moves the locking statement to just before COMMIT, and with it any
// other hot row's, which would otherwise take its place as the limit.
func (s *study) lockLast(a *answer, site lockSite, ladder ladder) []remedy {
	locking, last := site.stages[site.at], site.stages[len(site.stages)-1]
	statement := s.run.Statements[locking.id]
	// What the service does just before COMMIT comes before the lock, once that is last.
	shortMS := (locking.serverMS + locking.delayMS + last.serverMS) * site.perRequest
	if a.resource != result.RowLock || s.jobQueue(a.queue) || !statement.Writes || shortMS > 0.7*a.demandMS {
		return nil
	}
	moved := a.rung
	moved.demandMS = shortMS
	advice := "move " + statement.Label + " to just before COMMIT"
	remedies := []remedy{{advice, &relief{gone: []rung{a.rung}, added: []rung{moved}}}}
	all := relief{gone: []rung{a.rung}}
	for _, r := range ladder {
		if r.isLock() && !r.same(a.rung) && r.perSecond() < moved.perSecond() {
			all.gone = append(all.gone, r)
			advice += ", and likewise the write to " + shortName(r.object)
			moved.demandMS += locking.totalMS() * site.perRequest
		}
	}
	if all.added = []rung{moved}; len(all.gone) > 1 {
		remedies = append(remedies, remedy{advice, &all})
	}
	return remedies
}

// shorten sizes two ways to cut the time after each site: moving the service's
// own work out, and sending repeated statements together.
func (s *study) shorten(sites []lockSite, where string) []remedy {
	var totalMS, pausedMS, repeatedMS, trips float64
	for _, site := range sites {
		totalMS += s.holdMS(site)
		for _, g := range site.stages[site.at+1:] {
			if g.roundTrips < 2 {
				pausedMS += g.gapMS * site.perRequest
				continue
			}
			// A trip costs the gap, the added delay and an empty query's time.
			eachMS := (g.gapMS+g.delayMS)/g.roundTrips + min(g.serverMS/g.roundTrips, s.roundTripMS())
			repeatedMS += (g.roundTrips - 1) * eachMS * site.perRequest
			trips += g.roundTrips * site.perRequest
		}
	}
	var remedies []remedy
	if pausedMS >= 0.25*totalMS && pausedMS >= 1 {
		remedies = append(remedies, remedy{
			fmt.Sprintf("move the %s that the service spends %s out of the transaction", units.Millis(pausedMS), where),
			&relief{lockMS: pausedMS, connectionMS: pausedMS},
		})
	}
	if repeatedMS >= 0.25*totalMS && trips >= 4 {
		remedies = append(remedies, remedy{
			fmt.Sprintf("batch the %s round trips made %s", units.Number(math.Round(trips)), where),
			&relief{lockMS: repeatedMS, connectionMS: repeatedMS, responseMS: repeatedMS},
		})
	}
	return remedies
}

func (s *study) roundTripMS() float64 {
	if s.run.Server == nil {
		return 0
	}
	return ms(s.run.Server.RoundTrip)
}
