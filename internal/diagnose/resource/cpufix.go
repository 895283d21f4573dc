package resource

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The remedies for full cores.
const (
	CalmBackground   model.Remedy = "calm-background"
	Index            model.Remedy = "index"
	CheaperStatement model.Remedy = "cheaper-statement"
	CheaperRequest   model.Remedy = "cheaper-request"
	MoreProcesses    model.Remedy = "more-processes"
	KeepConnections  model.Remedy = "keep-connections"
	KeepOverflow     model.Remedy = "keep-overflow"
	PoolerBeside     model.Remedy = "pooler-beside"
	MoreCores        model.Remedy = "more-cores"
	MoveGenerator    model.Remedy = "move-generator"
)

// cpuFixes lists what would free some cores, the software's fixes first, and
// tells the resource which statement fills them.
func cpuFixes(s *study.Study, r *model.Resource, cpu cpuDemand) []model.Fix {
	if r.Limit == result.LoadGenerator {
		return []model.Fix{{Remedy: MoveGenerator, Hardware: true}}
	}
	var fixes []model.Fix
	databaseMS, serviceMS := s.Weighted(cpu.database).Sum(), s.Weighted(cpu.service).Sum()
	inDatabase := r.Costs&model.ServiceCPU == 0 || r.Costs&model.DatabaseCPU != 0 && databaseMS >= serviceMS
	if inDatabase {
		r.Statement = s.Top.DB.OnCore.Top()
	}
	if source := r.Culprit(measured(s, s.Top)); source != "" {
		fixes = append(fixes, model.Fix{Remedy: CalmBackground, Source: source, Change: calming(s, source, cpu)})
	}
	if r.Limit == result.Connecting {
		r.Statement, fixes = 0, append(fixes, poolingFixes(s)...)
	} else if r.Limit != result.HostCPU || r.Kind == HostCores { // of other work on a far machine nothing is known
		fixes = append(fixes, cheaperWork(s, r, cpu)...)
	}
	if inDatabase && s.Spills() {
		fixes = append(fixes, model.Fix{Remedy: WorkMem}) // only a trial can tell what the files cost
	}
	more := &model.Change{Grows: r.Grows & (model.WithDatabaseServer | model.WithServiceHost), Factor: 2}
	if more.Grows == 0 {
		return fixes
	}
	if r.Kind == HostCores {
		more.Grows = model.WithDatabaseServer | model.WithServiceHost
	}
	return append(fixes, model.Fix{Remedy: MoreCores, Hardware: true, Change: more})
}

// cheaperWork lists the ways to make the requests take less of some cores, the best understood first.
func cheaperWork(s *study.Study, r *model.Resource, cpu cpuDemand) []model.Fix {
	class := s.Heaviest(r.DemandMS)
	request, outlier := cheaperRequest(s, class, r, cpu)
	fixes := []model.Fix{request}
	statement := cheaperStatement(s, cpu)
	savedMS := s.Weighted(statement.Change.Saved[0].MS).Sum()
	if r.Costs&model.DatabaseCPU != 0 && savedMS >= marks.Much*s.Weighted(r.DemandMS).Sum() {
		return []model.Fix{statement}
	}
	if class.Trips >= marks.ManyTrips && outlier == s.Mixed() {
		fixes, outlier = []model.Fix{batching(class, class.Trips, cpu)}, true
	}
	if r.Kind != EventLoops {
		return fixes
	}
	cores := cmp.Or(s.Top.ServiceUse().Cores, 2*r.Capacity)
	processes := model.Fix{Remedy: MoreProcesses, Count: cores, Change: &model.Change{Grows: model.WithReplicas, Factor: cores / r.Capacity}}
	// A request that costs far more than the others has something to find. If all cost alike, that is the stack.
	if outlier {
		return append(fixes, processes)
	}
	return append([]model.Fix{processes}, fixes...)
}

// calming takes a source of background work off the cores. A lone request then
// no longer waits for one either.
func calming(s *study.Study, source string, cpu cpuDemand) *model.Change {
	waitMS := s.ByClass(func(c *study.Class) float64 {
		return max(c.BareMS-max(s.FastestMS(c), cpu.of(c).Sum()), 0)
	})
	return &model.Change{Calmed: []string{source}, Saved: []model.Saving{{Costs: everywhere, MS: waitMS}}}
}

// cheaperStatement makes the statement that runs most about as cheap as a look-up
// by key. An index is credited with every statement on its table.
func cheaperStatement(s *study.Study, cpu cpuDemand) model.Fix {
	running := s.Top.DB.OnCore
	id := running.Top()
	fix, helps := model.Fix{Remedy: CheaperStatement, Statement: id}, func(other record.StatementID) bool { return other == id }
	effect := marks.Rewriting
	scans := s.Scans()
	if i := slices.IndexFunc(scans, func(scan study.Scan) bool { return s.Reads(id, scan.Table) }); i >= 0 && !s.Planned(id) {
		fix.Remedy, fix.Objects, effect = Index, []string{scans[i].Table}, marks.Indexing
		helps = func(other record.StatementID) bool { return s.Reads(other, scans[i].Table) }
	}
	fix.Change = quickening(s, cpu, func(other record.StatementID) bool { return helps(other) && !s.Statement(other).Ends }, effect)
	if c := s.ClassOf(id); c != nil {
		fix.Class = c.Name
	}
	return fix
}

// batching turns a class's many round trips into a few.
func batching(c *study.Class, trips float64, cpu cpuDemand) model.Fix {
	gone := 1 - marks.FewRequests/trips
	return model.Fix{Remedy: Batch, Class: c.Name, Count: trips, Change: cheaper(c, cpu, gone, gone, marks.Batching)}
}

// cheaperRequest is what a profile of the costliest class may find.
func cheaperRequest(s *study.Study, c *study.Class, r *model.Resource, cpu cpuDemand) (fix model.Fix, outlier bool) {
	var othersMS, others float64
	for _, other := range s.Classes {
		if other != c {
			othersMS, others = othersMS+other.Weight*r.DemandMS[other.Name], others+other.Weight
		}
	}
	usual := facts.Ratio(facts.Ratio(othersMS, others), r.DemandMS[c.Name])
	gone, effect := 1.0, marks.Profiling
	if outlier = c.Apart && others > 0 && usual < 1/marks.Outlier; outlier {
		gone, effect = 1-usual, marks.Rewriting
	}
	return model.Fix{Remedy: CheaperRequest, Guess: true, Class: c.Name, Change: cheaper(c, cpu, gone, gone, effect)}, outlier
}

// cheaper takes parts of a class's CPU time in the database and the service away.
func cheaper(c *study.Class, cpu cpuDemand, database, service float64, effect marks.Range) *model.Change {
	databaseMS, serviceMS := database*cpu.database[c.Name], service*cpu.service[c.Name]
	return &model.Change{Effect: model.Estimate(effect), Saved: []model.Saving{
		{Costs: model.DatabaseCPU, MS: model.ByClass{c.Name: databaseMS}},
		{Costs: model.ServiceCPU, MS: model.ByClass{c.Name: serviceMS}},
		{Costs: model.Response, MS: model.ByClass{c.Name: min(databaseMS+serviceMS, max(database, service)*c.BareMS)}},
		{Costs: model.Connection, MS: model.ByClass{c.Name: min(databaseMS, database*c.DB.Busy)}},
	}}
}

// poolingFixes stop the service from opening connections.
func poolingFixes(s *study.Study) []model.Fix {
	cost := s.Reconnects()
	keep := model.Fix{Remedy: KeepConnections, Change: pooling(s, 1)}
	if cost.ResponseMS == 0 {
		keep.Remedy = KeepOverflow
	}
	return []model.Fix{keep, {Remedy: PoolerBeside, Change: pooling(s, marks.PoolerSaves)}}
}

// pooling saves what connecting costs the database, and a part of what it costs
// the service, which still connects to a pooler.
func pooling(s *study.Study, ofService float64) *model.Change {
	cost, cpu := s.Reconnects(), requestCPU(s)
	// Each class pays for the connections that it opens or, if none was seen to, by its size.
	churn := s.ChurnByClass()
	spread := func(ms float64, of model.ByClass) model.ByClass {
		by := churn
		if s.Weighted(by).Sum() == 0 {
			by = of
		}
		by = by.Times(facts.Ratio(ms, s.Weighted(by).Sum()))
		return s.ByClass(func(c *study.Class) float64 { return min(by[c.Name], of[c.Name]) })
	}
	kept := facts.Ratio((1-ofService)*cost.ServiceCPUMS, cost.LoadedMS)
	return &model.Change{Effect: model.Estimate(marks.Pooling), Saved: []model.Saving{
		{Costs: model.DatabaseCPU, MS: spread(cost.DatabaseCPUMS, cpu.database)},
		{Costs: model.ServiceCPU, MS: spread(ofService*cost.ServiceCPUMS, cpu.service)},
		{Costs: model.Response, MS: spread((1-kept)*cost.ResponseMS, responseMS(s))},
	}}
}
