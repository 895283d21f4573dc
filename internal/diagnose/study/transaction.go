package study

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Transaction is one kind of transaction that requests run through the tap.
type Transaction struct {
	Kind uint32
	// Loaded is its mean at the top level, and Bare its mean unhindered.
	Loaded, Bare Anatomy
	// PerRequest is how many of them a request of the mix runs, and Runs how
	// many a request of each class does.
	PerRequest float64
	Runs       facts.Tally[string]
}

// Anatomy is the course of a transaction.
type Anatomy struct {
	Open    bool // it stays open between round trips
	TotalMS float64
	Stages  []Stage
}

// Stage is one statement of a transaction, with its repeats folded.
type Stage struct {
	ID                                record.StatementID
	Calls, RoundTrips                 float64
	StartMS, GapMS, ServerMS, DelayMS float64
	// Rows and Bytes are what the server sent in answer.
	Rows, Bytes float64
	// SameKey is the share of the transactions that used its commonest key.
	SameKey float64
	// Key is that key's hash, which is the same in any statement.
	Key uint32
}

// TotalMS is the stage's time, with the gap before it.
func (g Stage) TotalMS() float64 { return g.GapMS + g.ServerMS + g.DelayMS }

// Tapped reports whether the top level's transactions passed the tap.
func (s *Study) Tapped() bool { return s.Top != nil && s.Top.Tap.Transactions > 0 }

func meanAnatomy(kind *record.TransactionKind) Anatomy {
	n := float64(kind.Count)
	mean := func(d time.Duration) float64 { return facts.Ratio(facts.MS(d), n) }
	a := Anatomy{Open: kind.Open, TotalMS: mean(kind.Total)}
	for _, step := range kind.Steps {
		g := Stage{
			ID: step.Statement, Calls: facts.Ratio(float64(step.Calls), n), RoundTrips: facts.Ratio(float64(step.RoundTrips), n),
			StartMS: mean(step.Start), GapMS: mean(step.Gap), ServerMS: mean(step.Server), DelayMS: mean(step.Delay),
			Rows: facts.Ratio(float64(step.Rows), n), Bytes: facts.Ratio(float64(step.Bytes), n),
		}
		if len(step.Keys) > 0 && kind.Count >= marks.FewRequests {
			g.SameKey, g.Key = min(float64(step.Keys[0].Count)/n, 1), step.Keys[0].Hash
		}
		a.Stages = append(a.Stages, g)
	}
	return a
}

// runsIn is how often a request of a level runs a kind, beyond what the
// background does anyway.
func (s *Study) runsIn(l *Level, id uint32) float64 {
	kind := l.Tap.Kind(id)
	if kind == nil {
		return 0
	}
	runs := l.PerRequest(kind.Count)
	if s.Rest != nil && s.Rest.Tap.Kind(id) != nil {
		anyway := facts.Ratio(float64(s.Rest.Tap.Kind(id).Count)/s.Rest.Seconds(), l.EndedRate)
		if runs <= marks.Grown*anyway {
			return 0
		}
		runs -= anyway
	}
	// A transaction and its request can end on either side of a step's edge.
	if rounded := math.Round(runs); math.Abs(rounded-runs) < marks.Minor*marks.Grown && rounded > 0 {
		return rounded
	}
	return runs
}

func (s *Study) findTransactions() {
	kinds := slices.Clone(s.Top.Tap.Kinds)
	slices.SortStableFunc(kinds, func(a, b record.TransactionKind) int { return cmp.Compare(b.Total, a.Total) })
	for _, kind := range kinds {
		t := Transaction{Kind: kind.ID, Loaded: meanAnatomy(&kind), PerRequest: s.runsIn(s.Top, kind.ID)}
		if t.PerRequest == 0 {
			continue
		}
		t.Bare = s.unhindered(kind.ID, t.Loaded)
		t.Runs = s.ByClass(func(c *Class) float64 {
			if s.Mixed() && c.Probed() {
				return s.runsIn(c.levels[0], kind.ID)
			}
			return 0
		})
		if s.Weighted(t.Runs).Sum() == 0 {
			t.Runs = s.guessRuns(t)
		}
		s.Transactions = append(s.Transactions, t)
	}
}

// guessRuns charges a transaction to the class that was seen in its statements,
// or else to all alike.
func (s *Study) guessRuns(t Transaction) facts.Tally[string] {
	for _, g := range t.Loaded.Stages {
		if c := s.ClassOf(g.ID); c != nil && !s.isControl(g.ID) && c.Share > 0 {
			return facts.Tally[string]{c.Name: t.PerRequest / c.Share}
		}
	}
	return s.ByClass(func(*Class) float64 { return t.PerRequest })
}

// Runner returns the class that runs a transaction most; nil if that is not known.
func (s *Study) Runner(t Transaction) *Class {
	if c := s.Heaviest(t.Runs); c.Apart {
		return c
	}
	return nil
}

// unhindered returns a transaction's times with one user or, failing that, its
// loaded times less the lock waits that the samples show. The keys are always
// the top level's: a single user may well keep to one key.
func (s *Study) unhindered(id uint32, loaded Anatomy) Anatomy {
	var best *Anatomy
	for _, l := range slices.Concat(s.Bare, s.Probes) {
		if kind := l.Tap.Kind(id); kind != nil && len(kind.Steps) == len(loaded.Stages) {
			if a := meanAnatomy(kind); best == nil || a.TotalMS < best.TotalMS {
				best = &a
			}
		}
	}
	if best == nil {
		best = &Anatomy{Open: loaded.Open, TotalMS: loaded.TotalMS, Stages: slices.Clone(loaded.Stages)}
		for i, g := range loaded.Stages {
			waitMS := g.ServerMS * s.LockedShare(g.ID)
			best.Stages[i].StartMS -= loaded.TotalMS - best.TotalMS
			best.Stages[i].ServerMS -= waitMS
			best.TotalMS -= waitMS
		}
	}
	for i := range best.Stages {
		best.Stages[i].SameKey, best.Stages[i].Key = loaded.Stages[i].SameKey, loaded.Stages[i].Key
	}
	return *best
}

// LockedShare is the part of a statement's time in the server that was spent
// waiting for locks. The wire does not show that; the samples do.
func (s *Study) LockedShare(id record.StatementID) float64 {
	db := s.Top.DB
	for _, sampled := range facts.Keys(db.Locked) {
		if s.sameStatement(sampled, id) {
			return db.Locked[sampled] / (db.Locked[sampled] + db.Running[sampled])
		}
	}
	return 0
}

// sameStatement matches a sampled statement to a tapped one. The server's view
// cuts a long text short, which gives it another ID.
func (s *Study) sameStatement(sampled, tapped record.StatementID) bool {
	const enough = 400
	cut, full := s.Statement(sampled).Text, s.Statement(tapped).Text
	return sampled == tapped || len(cut) > enough && len(full) >= len(cut) && strings.HasPrefix(full, cut[:len(cut)*9/10])
}

// LockTakenBy says which exclusive lock a statement takes, or returns "".
func (s *Study) LockTakenBy(id record.StatementID) (result.Limit, string) {
	shape := s.Statement(id)
	switch {
	case shape.AdvisoryLock && !shape.AdvisoryShared:
		for _, q := range s.Top.Queues {
			if q.Limit == result.AdvisoryLock && q.Statements[id] > 0 {
				return q.Limit, q.Object
			}
		}
		return result.AdvisoryLock, ""
	case shape.LocksTable:
		return result.TableLock, s.TableOf(id, nil)
	case shape.LocksRows && !shape.SkipLocked:
		return result.RowLock, s.TableOf(id, nil)
	}
	return "", ""
}

// ReleasedAtMS is when the lock taken at a stage is let go: as the server
// finishes the transaction's last statement, or the one that unlocks.
func (s *Study) ReleasedAtMS(a Anatomy, at int) float64 {
	if s.Statement(a.Stages[at].ID).AdvisorySession {
		for _, g := range a.Stages[at:] {
			if s.Statement(g.ID).AdvisoryUnlock {
				return g.StartMS + g.ServerMS
			}
		}
	}
	return a.TotalMS - a.Stages[len(a.Stages)-1].DelayMS
}

// Site is the place in a transaction where a hold begins.
type Site struct {
	Transaction
	Stage
	// After are the stages that follow it, and HoldMS the hold of one transaction.
	After  []Stage
	HoldMS float64
}

// Sites finds, in each kind of transaction, the first stage that matches. The
// one with the most hold over the mix comes first.
func (s *Study) Sites(matches func(Stage) bool) []Site {
	var sites []Site
	for _, t := range s.Transactions {
		if at := slices.IndexFunc(t.Bare.Stages, matches); at >= 0 {
			g := t.Bare.Stages[at]
			sites = append(sites, Site{t, g, t.Bare.Stages[at+1:], max(s.ReleasedAtMS(t.Bare, at)-g.StartMS, 0)})
		}
	}
	slices.SortStableFunc(sites, func(a, b Site) int { return cmp.Compare(b.HoldMS*b.PerRequest, a.HoldMS*a.PerRequest) })
	return sites
}

// SitesOf finds where the lock of a queue is taken: by a statement that waits
// for it, or by one whose text says so.
func (s *Study) SitesOf(q *LockQueue) []Site {
	return s.Sites(func(g Stage) bool {
		limit, object := s.LockTakenBy(g.ID)
		return s.sameStatement(q.Statements.Top(), g.ID) || limit == q.Limit && object == q.Object && g.SameKey >= marks.Half
	})
}

// OverSites sums a time of one transaction at each site into time a request, by class.
func OverSites(sites []Site, timeMS func(Site) float64) facts.Tally[string] {
	sums := facts.Tally[string]{}
	for _, site := range sites {
		for name, runs := range site.Runs {
			sums[name] += runs * timeMS(site)
		}
	}
	return sums
}
