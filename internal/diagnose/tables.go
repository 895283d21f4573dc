package diagnose

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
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

func classes(servers study.System) (all []result.Class) {
	lead := servers.Lead()
	if lead.BareMS == 0 {
		return nil
	}
	for _, c := range lead.Classes {
		class := result.Class{Name: c.Name, Share: c.Share, Probed: c.Apart, BareMS: c.BareMS, ServiceCPUMS: c.LoneCPU.Service}
		for _, s := range servers {
			there := s.Class(c.Name)
			class.DatabaseMS, class.DatabaseCPUMS = min(class.DatabaseMS+there.DB.Busy, c.BareMS), class.DatabaseCPUMS+there.LoneCPU.Database
			if s.Tapped() || there.Trips >= marks.ManyTrips {
				class.RoundTrips += there.Trips
			}
		}
		all = append(all, class)
	}
	return all
}

func background(servers study.System) (all []result.Background) {
	for _, s := range servers {
		for _, source := range s.Sources {
			if s.Notable(source) {
				all = append(all, result.Background{
					Name: source.Name, Node: explain.NodeOf(s), Application: source.Client.Application, Role: source.Client.Role,
					Statement: s.Statement(source.Statements.Top()).Text, Connections: source.Busy, InService: source.InPool,
				})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b result.Background) int { return cmp.Compare(b.Connections, a.Connections) })
	return all
}

// statements lists where the requests' time in the servers goes at the top level.
func statements(servers study.System) (all []result.Statement) {
	for _, s := range servers {
		all = append(all, statementsOf(s)...)
	}
	slices.SortStableFunc(all, func(a, b result.Statement) int { return cmp.Compare(b.MSPerRequest, a.MSPerRequest) })
	return all[:min(len(all), maxStatements)]
}

// statementsOf takes each one's cost from the sharpest source there is for it.
func statementsOf(s *study.Study) []result.Statement {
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
			sum.MSPerRequest, sum.CallsPerRequest = sum.MSPerRequest+(g.ServerMS-s.PoolerWaitMS(t, g))*t.PerRequest, sum.CallsPerRequest+g.Calls*t.PerRequest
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
		cost.Cut, cost.Node, cost.Code = s.Statement(id).Partial, explain.NodeOf(s), explain.Code(s, id)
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
