package facts

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Counters is the growth of the server's counters, without the tool's own part.
type Counters struct {
	Transactions, Rollbacks, Sessions, Deadlocks int64
	BlocksRead, BlocksHit, TempFiles, TempBytes  int64
	WALBytes, WALBuffersFull, Checkpoints        int64
	SamplerWall, SamplerCPU                      time.Duration
	// Span is the time between the readings.
	Span time.Duration
}

func (c *Counters) add(old, now *record.Counters, span time.Duration) {
	c.Transactions += now.Commits + now.Rollbacks - now.OwnTransactions - (old.Commits + old.Rollbacks - old.OwnTransactions)
	c.Rollbacks += now.Rollbacks - old.Rollbacks
	c.Sessions += now.Sessions - now.OwnSessions - (old.Sessions - old.OwnSessions)
	c.Deadlocks += now.Deadlocks - old.Deadlocks
	c.BlocksRead += now.BlocksRead - old.BlocksRead
	c.BlocksHit += now.BlocksHit - old.BlocksHit
	c.TempFiles += now.TempFiles - old.TempFiles
	c.TempBytes += now.TempBytes - old.TempBytes
	c.WALBytes += max(now.WALBytes-old.WALBytes, 0)
	c.WALBuffersFull += max(now.WALBuffersFull-old.WALBuffersFull, 0)
	c.Checkpoints += max(now.Checkpoints-old.Checkpoints, 0)
	c.SamplerWall += max(now.SamplerWall-old.SamplerWall, 0)
	c.SamplerCPU += max(now.SamplerCPU-old.SamplerCPU, 0)
	c.Span += span
}

func (r *Run) addCounters(at time.Duration, now *record.Counters, step *Step) {
	// Fewer commits than before means that somebody reset the statistics.
	if old := r.lastCounters; old != nil && now.Commits >= old.Commits {
		var change Counters
		change.add(old, now, 0)
		step.Counters.add(old, now, at-r.lastCountersAt)
		r.Counters.add(old, now, at-r.lastCountersAt)
		if r.Header.Mode == record.ModeWatch {
			r.Timeline.addTransactions(at, change)
		}
	}
	r.lastCounters, r.lastCountersAt = now, at
}

func (r *Run) addUsage(u *record.Usage, step *Step) {
	for _, t := range u.Tables {
		sum := r.Tables[t.Table]
		t.SeqScans += sum.SeqScans
		t.SeqRows += sum.SeqRows
		t.IndexScans += sum.IndexScans
		t.Inserts += sum.Inserts
		t.Updates += sum.Updates
		t.HOTUpdates += sum.HOTUpdates
		t.Deletes += sum.Deletes
		keep(&r.Tables, t.Table, t)
	}
	for _, s := range u.Statements {
		sum := step.Statements[s.Statement]
		s.Calls += sum.Calls
		s.Time += sum.Time
		s.Rows += sum.Rows
		s.BlocksRead += sum.BlocksRead
		s.TempBytes += sum.TempBytes
		keep(&step.Statements, s.Statement, s)
	}
}
