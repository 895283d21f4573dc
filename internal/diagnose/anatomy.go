package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// anatomy joins what the taps saw. Their times of connecting and of delay are the first one's.
func anatomy(servers study.System) (all *result.Tap) {
	for _, s := range servers {
		switch tap := anatomyOf(s); {
		case tap == nil:
		case all == nil:
			all = tap
		default:
			all.StatementsPerRequest += tap.StatementsPerRequest
			all.RoundTripsPerRequest += tap.RoundTripsPerRequest
			all.ConnectsPerRequest += tap.ConnectsPerRequest
			all.Dropped += tap.Dropped
			errors := map[string]int64{}
			maps.Copy(errors, all.Errors)
			for state, n := range tap.Errors {
				errors[state] += n
			}
			all.Errors, all.Transactions = errors, append(all.Transactions, tap.Transactions...)
			slices.SortStableFunc(all.Transactions, func(a, b result.Transaction) int { return cmp.Compare(b.TotalMS*b.PerRequest, a.TotalMS*a.PerRequest) })
		}
	}
	return all
}

func anatomyOf(s *study.Study) *result.Tap {
	if !s.Tapped() {
		return nil
	}
	sums := s.Top.Tap
	tap := &result.Tap{
		StatementsPerRequest: s.Top.PerRequest(sums.Statements),
		RoundTripsPerRequest: s.Top.PerRequest(sums.RoundTrips),
		ConnectsPerRequest:   s.Top.PerRequest(sums.Connects),
		ConnectMS:            facts.Ratio(facts.MS(sums.ConnectTime), float64(sums.Connects)),
		DelayMS:              facts.Ratio(facts.MS(sums.Delayed), float64(sums.RoundTrips)),
		Errors:               sums.Errors,
		Transactions:         []result.Transaction{},
	}
	for _, step := range s.Run.Steps {
		tap.Dropped += step.Tap.Dropped
	}
	var bareMS, statements, trips float64
	for i, t := range s.Transactions {
		bareMS += t.Bare.TotalMS * t.PerRequest
		for _, g := range t.Loaded.Stages {
			statements, trips = statements+g.Calls*t.PerRequest, trips+g.RoundTrips*t.PerRequest
		}
		if i < maxAnatomies {
			tap.Transactions = append(tap.Transactions, transaction(s, t))
		}
	}
	if s.Rest != nil && s.Rest.Tap.Transactions > 0 { // background work passes the tap too
		tap.StatementsPerRequest, tap.RoundTripsPerRequest = statements, trips
	}
	tap.OwnShare = min(facts.Ratio(s.Top.PerRequest(int64(sums.Overhead))/1e6, bareMS), 1)
	return tap
}

func transaction(s *study.Study, t study.Transaction) result.Transaction {
	out := result.Transaction{Node: explain.NodeOf(s), Request: nameOf(s.Runner(t)), PerRequest: t.PerRequest, TotalMS: t.Loaded.TotalMS}
	var atMS float64
	for i, g := range t.Loaded.Stages {
		statement, poolerMS := s.Statement(g.ID), s.PoolerWaitMS(t, g)
		waitMS := (g.ServerMS - poolerMS) * s.LockedShare(g.ID)
		out.Steps = append(out.Steps, result.TransactionStep{
			Label: statement.Label, Text: statement.Text, Code: explain.Code(s, g.ID), Calls: g.Calls, Commit: statement.Verb == "COMMIT",
			GapMS: g.GapMS, PoolerWaitMS: poolerMS, LockWaitMS: waitMS, ServerMS: g.ServerMS - poolerMS - waitMS, DelayMS: g.DelayMS,
		})
		if limit, object := s.LockTakenBy(g.ID); limit != "" {
			out.Locks = append(out.Locks, result.LockSpan{
				Lock: limit, Object: object, SameKeyShare: g.SameKey,
				FromMS: atMS + g.GapMS + poolerMS + waitMS, ToMS: max(s.ReleasedAtMS(t.Loaded, i), atMS+g.GapMS+poolerMS+waitMS),
			})
		}
		atMS += g.TotalMS()
	}
	return out
}
