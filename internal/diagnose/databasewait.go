package diagnose

import (
	"fmt"
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// databaseWaits are the limits that show as one class of wait event.
var databaseWaits = []struct {
	limit       result.Limit
	part, cause string
	remedies    func(*study, *relief) []remedy
}{
	{result.WALFlush, result.PartCommit, "the wait for commits to become durable", (*study).commitRemedies},
	{result.DBIO, result.PartIO, "the database's reads and writes of disk", (*study).diskRemedies},
	{result.DBInternal, result.PartInternal, "contention inside PostgreSQL", (*study).internalRemedies},
}

// databaseWaitLimit answers when the queue is in the database, and most of the
// time there goes to one class of wait. With the cores full such waits are a
// symptom: whoever holds a lightweight lock is waiting for a core.
func (s *study) databaseWaitLimit() *answer {
	db := s.top.db
	if db.busy < 1.5 || s.hostFull() || !s.poolFull() && s.databaseQueueing() < 0.5*s.queueing() {
		return nil
	}
	for _, w := range databaseWaits {
		waiting := db.parts[w.part]
		if waiting < 0.5*db.busy {
			continue
		}
		bareMS := s.barePartMS(w.part)
		if w.limit == result.WALFlush {
			// A lone commit that sleeps in commit_delay shows no wait at all.
			bareMS = max(bareMS, waiting/db.busy*s.bareHoldMS())
		}
		atOnce := math.Round(waiting)
		if bareMS > 0 {
			atOnce = max(math.Round(s.peak*bareMS/1000), 1)
		}
		a := &answer{
			rung:     s.fit(rung{resource: w.limit, label: whole(atOnce, "wait") + " at once", capacity: atOnce}, bareMS),
			cause:    w.cause,
			lifting:  relief{responseMS: bareMS, connectionMS: bareMS, lockMS: bareMS},
			wouldNot: []string{"more replicas", "a larger pool"},
		}
		a.lines = []string{fmt.Sprintf("Each %s needs %s of it, and about %s are served at once: %s.",
			s.noun(), units.Millis(a.demandMS), units.Number(atOnce), s.quotient(a.rung))}
		a.evidence = []string{fmt.Sprintf("At %s, %s of the service's time in the database went to it, most of all to %s.",
			s.top.load(), units.Percent(waiting/db.busy), db.waits.top())}
		a.remedies = w.remedies(s, new(a.lifted()))
		if w.limit == result.WALFlush && s.poolFull() && atOnce >= 1.5 {
			a.replicasHelp, a.wouldNot = true, []string{"more database cores"}
			a.remedies = append(a.remedies, remedy{"raise the pool: commits that wait together share one flush", nil})
		}
		return a
	}
	return nil
}

func (s *study) commitRemedies(lifted *relief) []remedy {
	var remedies []remedy
	if s.top.db.waits.top() == "IPC:syncrep" {
		remedies = append(remedies, remedy{
			"move the synchronous standby nearer, or set synchronous_commit = local for these transactions; a failover can then lose the latest commits", lifted})
	}
	if delayUS := s.setting("commit_delay"); delayUS > 0 {
		remedies = append(remedies, remedy{fmt.Sprintf("lower commit_delay, which is %s", units.Millis(delayUS/1000)), lifted})
	}
	writerDelayMS := s.setting("wal_writer_delay")
	if writerDelayMS == 0 {
		writerDelayMS = 200 // the default
	}
	remedies = append(remedies, remedy{fmt.Sprintf(
		"set synchronous_commit = off for these transactions; a crash can then lose the last %s of commits, but corrupts nothing",
		units.Millis(3*writerDelayMS)), lifted})
	if commits := facts.Ratio(float64(s.run.Counters.Transactions), s.requestsEver()); commits >= 2.5 {
		remedies = append(remedies, remedy{fmt.Sprintf("commit once for each request instead of about %s times", units.Number(math.Round(commits))), nil})
	}
	if full := s.top.Counters.WALBuffersFull; full > 0 {
		remedies = append(remedies, remedy{fmt.Sprintf("raise wal_buffers from %s: they ran full %s in the top step",
			units.Bytes(s.setting("wal_buffers")), units.Count(float64(full), "time")), nil})
	}
	return remedies
}

func (s *study) diskRemedies(lifted *relief) []remedy {
	if strings.HasPrefix(s.top.db.waits.top(), "IO:buffile") {
		return []remedy{{s.workMemAdvice(), lifted}}
	}
	c := s.run.Counters
	remedies := []remedy{{fmt.Sprintf("raise shared_buffers from %s, or the host's memory: %s of block reads miss it",
		units.Bytes(s.setting("shared_buffers")), units.Percent(facts.Ratio(float64(c.BlocksRead), float64(c.BlocksRead+c.BlocksHit)))), lifted}}
	if scans := s.seqScans(); len(scans) > 0 {
		remedies = append([]remedy{{"index " + shortName(scans[0].Table) + ", which is read from end to end", lifted}}, remedies...)
	}
	return remedies
}

func (s *study) internalRemedies(lifted *relief) []remedy {
	wait := s.top.db.waits.top()
	advice := "use fewer connections at once, and look up " + wait + " in PostgreSQL's table of wait events"
	switch {
	case wait == "LWLock:lockmanager":
		advice = "touch fewer partitions and indexes in each transaction, so that its locks fit the fast path"
	case wait == "LWLock:buffercontent":
		advice = "spread the writes: all of them go to the same page of a table or an index"
	case wait == "LWLock:walinsert", wait == "LWLock:walbufmapping":
		advice = "write less WAL, and raise wal_buffers from " + units.Bytes(s.setting("wal_buffers"))
	case strings.Contains(wait, "subtrans"):
		advice = "use fewer savepoints, and end long transactions"
	case strings.Contains(wait, "multixact"):
		advice = "share-lock the same rows less: foreign keys to a few hot parents do this"
	}
	return []remedy{{advice, lifted}}
}
