package resource

import (
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The remedies for waits in the database.
const (
	NearerStandby    model.Remedy = "nearer-standby"
	LowerCommitDelay model.Remedy = "lower-commit-delay"
	AsyncCommit      model.Remedy = "async-commit"
	CommitOnce       model.Remedy = "commit-once"
	WALBuffers       model.Remedy = "wal-buffers"
	ShareFlushes     model.Remedy = "share-flushes"
	WorkMem          model.Remedy = "work-mem"
	SharedBuffers    model.Remedy = "shared-buffers"
	LessContention   model.Remedy = "less-contention"
)

// waitClasses are the limits that show as one class of wait event.
var waitClasses = []struct {
	limit result.Limit
	part  string
	fixes func(*study.Study, *model.Change) []model.Fix
}{
	{result.WALFlush, result.PartCommit, commitFixes},
	{result.DBIO, result.PartIO, diskFixes},
	{result.DBInternal, result.PartInternal, func(_ *study.Study, lifted *model.Change) []model.Fix {
		return []model.Fix{{Remedy: LessContention, Change: lifted}}
	}},
	{result.Unknown, result.PartUnknown, func(*study.Study, *model.Change) []model.Fix { return nil }},
}

// databaseWaits describes each class of wait that takes most of the requests'
// time in the database. How many can wait at once is worked back from the throughput.
func databaseWaits(s *study.Study) []model.Resource {
	var all []model.Resource
	db := s.Top.DB
	for _, w := range waitClasses {
		share := facts.Ratio(db.Parts[w.part], db.Busy)
		r := model.Resource{
			ID: model.ID{Kind: model.Kind(w.limit)}, Limit: w.limit, Node: model.Database, Source: model.Derived, Traits: model.Unsized, Costs: model.Hold,
			DemandMS: waitMS(s, w.part), Capacity: math.Round(db.Parts[w.part]),
			Full: 1, Sure: sureIf(db.Busy >= marks.OneHolder, marks.MostlyWaiting.At(share)), Claims: []model.Place{partPlaces[w.part]},
			// With the cores full, whoever is waited for is itself waiting for a core.
			Owes: wasted(facts.Tally[model.Place]{model.DatabaseCores: 1}),
		}
		if bareMS := s.Weighted(r.DemandMS).Sum(); bareMS > 0 {
			r.Capacity = max(math.Round(s.Top.Rate*bareMS/1000), 1)
			// A wait that load does not lengthen has room for more. But a flush that is most
			// of a request is the thing to mend, whatever else would help too.
			slowed := marks.Slowed.At(s.Top.PerRequestMS(db.Parts[w.part]) / bareMS)
			r.Sure *= max(slowed, sureIf(w.limit == result.WALFlush, marks.OfResponse.At(bareMS/s.BareMS)))
			if slowed < marks.Half && allBusy(s) >= marks.Half {
				r.Lookalikes = []result.Limit{result.Pool}
			}
		}
		if r.Sure == 0 {
			continue
		}
		if r.Statement = db.Running.Top(); w.limit == result.Unknown {
			r.Traits |= model.Nameless
		}
		lifted := removal(r.ID)
		lifted.Saved = []model.Saving{{Costs: everywhere | model.Hold, MS: r.DemandMS}}
		if w.limit == result.WALFlush {
			r.Owes[model.DatabaseCores] = facts.Ratio(s.Growth(w.part), db.Parts[w.part])
			r.Statement = 0
		} else {
			r.Grows, lifted.Effect = model.WithDatabaseServer, model.Estimate(marks.Rewriting)
		}
		r.Fixes = w.fixes(s, lifted)
		if w.limit == result.WALFlush && allBusy(s) >= marks.Half && r.Capacity > 1 {
			r.Grows = model.WithReplicas | model.WithPool // commits that wait together share one flush
			r.Fixes = append(r.Fixes, model.Fix{Remedy: ShareFlushes})
		}
		all = append(all, r)
	}
	return all
}

// waitMS is each class's bare time in a class of wait. A lone commit that sleeps
// in commit_delay shows no wait at all, so a writer's share under load stands in.
func waitMS(s *study.Study, part string) model.ByClass {
	seen := partMS(s, part)
	if part != result.PartCommit {
		return seen
	}
	share := facts.Ratio(s.Top.DB.Parts[part], s.Top.DB.Busy)
	return s.ByClass(func(c *study.Class) float64 {
		return max(seen[c.Name], sureIf(s.Writes(c), share*c.DB.InStatement()))
	})
}

func commitFixes(s *study.Study, lifted *model.Change) []model.Fix {
	var fixes []model.Fix
	// The one fix that loses nothing in a crash. Statements that never leave a transaction open each commit.
	flushMS := lifted.Saved[0].MS
	class := s.Heaviest(flushMS)
	if commits := class.Trips; commits >= marks.FewRequests && class.DB.IdleAfter.Sum() < marks.Trace*class.DB.Busy {
		saved := model.ByClass{class.Name: flushMS[class.Name] * (1 - 1/commits)}
		fixes = append(fixes, model.Fix{Remedy: CommitOnce, Class: class.Name, Count: math.Round(commits), Change: &model.Change{
			Saved: []model.Saving{{Costs: everywhere | model.Hold, MS: saved}},
		}})
	}
	if s.WaitsForStandby() {
		fixes = append(fixes, model.Fix{Remedy: NearerStandby, Change: lifted})
	}
	if s.Setting("commit_delay") > 0 {
		fixes = append(fixes, model.Fix{Remedy: LowerCommitDelay, Change: lifted})
	}
	fixes = append(fixes, model.Fix{Remedy: AsyncCommit, Change: lifted})
	if full := s.Top.Counters.WALBuffersFull; full > 0 {
		fixes = append(fixes, model.Fix{Remedy: WALBuffers, Count: float64(full)})
	}
	return fixes
}

func diskFixes(s *study.Study, lifted *model.Change) []model.Fix {
	if strings.HasPrefix(s.Top.DB.Waits.Top(), "IO:buffile") {
		return []model.Fix{{Remedy: WorkMem, Change: lifted}}
	}
	var fixes []model.Fix
	if scans := s.Scans(); len(scans) > 0 {
		fixes = append(fixes, model.Fix{Remedy: Index, Objects: []string{scans[0].Table}, Statement: scans[0].Statement, Change: lifted})
	}
	return append(fixes, model.Fix{Remedy: SharedBuffers, Change: lifted})
}
