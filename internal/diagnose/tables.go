package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// How many statements and kinds of transaction a result lists.
const (
	maxStatements = 10
	maxAnatomies  = 8
)

func nameOf(c *study.Class) string {
	if c == nil {
		return ""
	}
	return c.Name
}

func classes(s *study.Study) (all []result.Class) {
	if s.BareMS == 0 {
		return nil
	}
	for _, c := range s.Classes {
		class := result.Class{
			Name: c.Name, Share: c.Share, Probed: c.Apart, BareMS: c.BareMS, DatabaseMS: min(c.DB.Busy, c.BareMS),
			ServiceCPUMS: c.LoneCPU.Service, DatabaseCPUMS: c.LoneCPU.Database,
		}
		if s.Tapped() || c.Trips >= marks.ManyTrips {
			class.RoundTrips = c.Trips
		}
		all = append(all, class)
	}
	return all
}

func background(s *study.Study) (all []result.Background) {
	for _, source := range s.Sources {
		if s.Notable(source) {
			all = append(all, result.Background{
				Name: source.Name, Application: source.Client.Application, Role: source.Client.Role,
				Statement: s.Statement(source.Statements.Top()).Text, Connections: source.Busy, InService: source.InPool,
			})
		}
	}
	return all
}

// statements lists where the requests' time in the database goes at the top
// level, from the sharpest source there is for each statement.
func statements(s *study.Study) []result.Statement {
	if s.Top == nil || s.Top.EndedRate == 0 {
		return nil
	}
	costs := map[record.StatementID]result.Statement{}
	for _, t := range s.Transactions {
		for _, g := range t.Loaded.Stages {
			sum := costs[g.ID]
			if sum.Source == "" {
				sum.Source, sum.Request = "tap", nameOf(s.Runner(t))
			}
			sum.MSPerRequest, sum.CallsPerRequest = sum.MSPerRequest+g.ServerMS*t.PerRequest, sum.CallsPerRequest+g.Calls*t.PerRequest
			costs[g.ID] = sum
		}
	}
	if !s.Tapped() {
		costs = sampledStatements(s)
	}
	times := facts.Tally[record.StatementID]{}
	for id, cost := range costs {
		if s.Statement(id).Text != "" {
			times[id] = cost.MSPerRequest
		}
	}
	var top []result.Statement
	for _, id := range times.Ranked()[:min(len(times), maxStatements)] {
		cost := costs[id]
		cost.Text, cost.LockMSPerRequest = s.Statement(id).Text, cost.MSPerRequest*s.LockedShare(id)
		top = append(top, cost)
	}
	return top
}

func sampledStatements(s *study.Study) map[record.StatementID]result.Statement {
	costs, db := map[record.StatementID]result.Statement{}, s.Top.DB
	for _, times := range []facts.Tally[record.StatementID]{db.Running, db.Locked} {
		for id := range times {
			costs[id] = result.Statement{MSPerRequest: s.Top.PerRequestMS(db.Running[id] + db.Locked[id]), Source: "samples"}
		}
	}
	requests := float64(s.Top.EndedEver)
	if s.Watching() {
		requests = s.Top.EndedRate * s.Top.Seconds()
	}
	for id, used := range s.Top.Statements {
		// It counts every client's statements, and omits a commit's wait.
		_, sampled := costs[id]
		background := s.Rest != nil && s.Rest.Statements[id].Calls > 0
		if !s.Statement(id).Ends && !background && (sampled || float64(used.Calls) >= requests/2) {
			costs[id] = result.Statement{
				MSPerRequest: facts.Ratio(facts.MS(used.Time), requests), CallsPerRequest: facts.Ratio(float64(used.Calls), requests),
				Source: "pg_stat_statements",
			}
		}
	}
	for id, cost := range costs {
		cost.Request = nameOf(s.ClassOf(id))
		costs[id] = cost
	}
	return costs
}

func anatomy(s *study.Study) *result.Tap {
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
	out := result.Transaction{Request: nameOf(s.Runner(t)), PerRequest: t.PerRequest, TotalMS: t.Loaded.TotalMS}
	var atMS float64
	for i, g := range t.Loaded.Stages {
		statement, waitMS := s.Statement(g.ID), g.ServerMS*s.LockedShare(g.ID)
		out.Steps = append(out.Steps, result.TransactionStep{
			Label: statement.Label, Text: statement.Text, Calls: g.Calls, Commit: statement.Verb == "COMMIT",
			GapMS: g.GapMS, LockWaitMS: waitMS, ServerMS: g.ServerMS - waitMS, DelayMS: g.DelayMS,
		})
		if limit, object := s.LockTakenBy(g.ID); limit != "" {
			out.Locks = append(out.Locks, result.LockSpan{
				Lock: limit, Object: object, SameKeyShare: g.SameKey,
				FromMS: atMS + g.GapMS + waitMS, ToMS: max(s.ReleasedAtMS(t.Loaded, i), atMS+g.GapMS+waitMS),
			})
		}
		atMS += g.TotalMS()
	}
	return out
}

func gauges(s *study.Study) (all []result.Gauge) {
	for _, g := range s.Run.Gauges {
		out := result.Gauge{Name: g.Name, First: g.First, Peak: g.Peak, Last: g.Last}
		out.GrowthPerSecond, out.Backlog = s.Backlog(g)
		all = append(all, out)
	}
	return all
}

func samplerCost(s *study.Study) *result.Sampler {
	if s.Run.Server == nil || s.Run.Counters.Span <= 0 {
		return nil
	}
	cost := &result.Sampler{Samples: s.Run.Samples, Measured: s.Run.Counters.SamplerCPU > 0}
	share := func(c facts.Counters) float64 {
		if cost.Measured {
			return facts.Ratio(c.SamplerCPU.Seconds(), c.Span.Seconds())
		}
		return facts.Ratio(c.SamplerWall.Seconds(), c.Span.Seconds())
	}
	cost.WholeRunCoreShare, cost.CoreShare = share(s.Run.Counters), share(s.Run.Counters)
	if s.Top != nil && s.Top.Counters.Span > 0 {
		cost.CoreShare = share(s.Top.Counters)
	}
	return cost
}
