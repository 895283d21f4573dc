package diagnose

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// maxAnatomies is how many kinds of transaction a result shows.
const maxAnatomies = 8

// transaction is the mean of one kind of transaction that the tap saw.
type transaction struct {
	// perRequest is how many of them a request runs.
	perRequest float64
	open       bool // it stays open between round trips
	totalMS    float64
	stages     []stage
}

// stage is one statement of a transaction, with its repeats folded.
type stage struct {
	id                                record.StatementID
	calls, roundTrips                 float64
	startMS, gapMS, serverMS, delayMS float64
	// sameKey is the share of the transactions that used its commonest key.
	sameKey float64
}

func (g stage) totalMS() float64 { return g.gapMS + g.serverMS + g.delayMS }

func (s *study) tapped() bool { return s.top != nil && s.top.Tap.Transactions > 0 }

func meanTransaction(kind *record.TransactionKind) transaction {
	n := float64(kind.Count)
	mean := func(d time.Duration) float64 { return facts.Ratio(ms(d), n) }
	t := transaction{open: kind.Open, totalMS: mean(kind.Total)}
	for _, step := range kind.Steps {
		g := stage{
			id: step.Statement, calls: facts.Ratio(float64(step.Calls), n), roundTrips: facts.Ratio(float64(step.RoundTrips), n),
			startMS: mean(step.Start), gapMS: mean(step.Gap), serverMS: mean(step.Server), delayMS: mean(step.Delay),
		}
		if len(step.Keys) > 0 && kind.Count >= 3 {
			g.sameKey = min(float64(step.Keys[0].Count)/n, 1)
		}
		t.stages = append(t.stages, g)
	}
	return t
}

// transactions returns each kind at the top level, the most time first, both as
// it ran there and as it runs unhindered. The keys are always the top level's:
// a single user may well keep to one key.
func (s *study) transactions() (loaded, unhindered []transaction) {
	kinds := slices.Clone(s.top.Tap.Kinds)
	slices.SortStableFunc(kinds, func(a, b record.TransactionKind) int { return cmp.Compare(b.Total, a.Total) })
	for _, kind := range kinds {
		t := meanTransaction(&kind)
		// A transaction and its request can end on either side of a step's edge.
		t.perRequest = s.top.perRequest(kind.Count)
		if rounded := math.Round(t.perRequest); math.Abs(rounded-t.perRequest) < 0.15 && rounded > 0 {
			t.perRequest = rounded
		}
		loaded, unhindered = append(loaded, t), append(unhindered, s.unhindered(kind.ID, t))
	}
	return loaded, unhindered
}

// unhindered returns a transaction's times with one user or, failing that, its
// loaded times less the lock waits that the samples show.
func (s *study) unhindered(id uint32, loaded transaction) transaction {
	var best *transaction
	for _, l := range s.bare {
		if kind := l.Tap.Kind(id); kind != nil && len(kind.Steps) == len(loaded.stages) {
			if t := meanTransaction(kind); best == nil || t.totalMS < best.totalMS {
				best = &t
			}
		}
	}
	if best == nil {
		best = &transaction{open: loaded.open, totalMS: loaded.totalMS, stages: slices.Clone(loaded.stages)}
		for i := range best.stages {
			waitMS := s.lockWaitMS(loaded.stages[i])
			best.stages[i].startMS -= loaded.totalMS - best.totalMS
			best.stages[i].serverMS -= waitMS
			best.totalMS -= waitMS
		}
	}
	best.perRequest = loaded.perRequest
	for i := range best.stages {
		best.stages[i].sameKey = loaded.stages[i].sameKey
	}
	return *best
}

// lockWaitMS is the part of a stage's time in the server that was spent waiting
// for locks. The wire does not show that; the samples do.
func (s *study) lockWaitMS(g stage) float64 {
	for _, id := range sortedKeys(s.top.db.statements) {
		if sampled := s.top.db.statements[id]; s.sameStatement(id, g.id) {
			return g.serverMS * facts.Ratio(sampled.locked, sampled.running)
		}
	}
	return 0
}

// sameStatement matches a sampled statement to a tapped one. The server's view
// cuts a long text short, which gives it another ID.
func (s *study) sameStatement(sampled, tapped record.StatementID) bool {
	const enough = 400
	cut, full := s.run.Statements[sampled].Text, s.run.Statements[tapped].Text
	return sampled == tapped || len(cut) > enough && len(full) >= len(cut) && strings.HasPrefix(full, cut[:len(cut)*9/10])
}

func (s *study) anatomy() *result.Tap {
	if !s.tapped() {
		return nil
	}
	sums := s.top.Tap
	tap := &result.Tap{
		StatementsPerRequest: s.top.perRequest(sums.Statements),
		RoundTripsPerRequest: s.top.perRequest(sums.RoundTrips),
		ConnectsPerRequest:   s.top.perRequest(sums.Connects),
		ConnectMS:            facts.Ratio(ms(sums.ConnectTime), float64(sums.Connects)),
		DelayMS:              facts.Ratio(ms(sums.Delayed), float64(sums.RoundTrips)),
		Errors:               sums.Errors,
		Transactions:         []result.Transaction{},
	}
	for _, step := range s.run.Steps {
		tap.Dropped += step.Tap.Dropped
	}
	loaded, unhindered := s.transactions()
	var unhinderedMS float64
	for i, t := range loaded {
		unhinderedMS += unhindered[i].totalMS * t.perRequest
		if i < maxAnatomies {
			tap.Transactions = append(tap.Transactions, s.describeTransaction(t))
		}
	}
	tap.OwnShare = min(facts.Ratio(s.top.perRequest(int64(sums.Overhead))/1e6, unhinderedMS), 1)
	return tap
}

func (s *study) describeTransaction(t transaction) result.Transaction {
	out := result.Transaction{PerRequest: t.perRequest, TotalMS: t.totalMS}
	var atMS float64
	for i, g := range t.stages {
		statement, waitMS := s.run.Statements[g.id], s.lockWaitMS(g)
		out.Steps = append(out.Steps, result.TransactionStep{
			Label: statement.Label, Text: statement.Text, Calls: g.calls, Commit: statement.Verb == "COMMIT",
			GapMS: g.gapMS, LockWaitMS: waitMS, ServerMS: g.serverMS - waitMS, DelayMS: g.delayMS,
		})
		if limit, object := s.lockTakenBy(g.id); limit != "" {
			out.Locks = append(out.Locks, result.LockSpan{
				Lock: limit, Object: object, SameKeyShare: g.sameKey,
				FromMS: atMS + g.gapMS + waitMS, ToMS: max(s.releasedAtMS(t, i), atMS+g.gapMS+waitMS),
			})
		}
		atMS += g.totalMS()
	}
	return out
}
