package resource

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// DatabaseCores are those that the server may use. Slowing is the sign that they
// are full on a server whose CPU time cannot be read, and Exported that of cores
// of which an endpoint tells.
const (
	DatabaseCores model.Kind = "database-cores"
	Slowing       model.Sign = "slowing"
	Exported      model.Sign = "exported"
)

func databaseCores(s *study.Study) []model.Resource {
	cpu, books, far := requestCPU(s), s.Top.CPU, s.Top.FarDatabase
	var r model.Resource
	switch {
	case books != nil && books.Database != nil:
		r = cores(s, DatabaseCores, books.Database.Cores, books.Database.Used)
		r.Limit, r.DemandMS, r.Background = result.DBCPU, cpu.database, books.Background.Times(1)
		throttle(&r, books.Database)
		// Without a quota of its own, what is full is the host.
		r.Sure *= sureIf(r.Capacity < books.Cores, matters(s, books.Requests.Database, r.Capacity))
	case far != nil && cmp.Or(far.Cores, s.Run.Header.DBCores) > 0:
		r = exportedCores(s, cpu)
	default:
		if r = inferredCores(s); r.Capacity == 0 {
			return nil
		}
		cpu.database = r.DemandMS
	}
	r.Node, r.Costs, r.Grows = model.Database, model.DatabaseCPU, model.WithDatabaseServer
	r.Claims = []model.Place{model.DatabaseCores, model.Internals}
	if slices.Contains(r.Shared, model.Service) {
		r.Claims, r.Grows = append(r.Claims, model.Door, model.InService), r.Grows|model.WithServiceHost
	}
	if r.Sure > 0 {
		connecting := facts.Ratio(s.Reconnects().DatabaseCPUMS, s.Weighted(r.DemandMS).Sum())
		r.Limit, r.Lookalikes = orConnecting(connecting, r.Limit, r.Lookalikes)
	}
	yielding(&r)
	r.Fixes = cpuFixes(s, &r, cpu)
	return []model.Resource{r}
}

// exportedCores describes a server's container, or its whole machine. On that,
// other work may be what fills them.
func exportedCores(s *study.Study, cpu cpuDemand) model.Resource {
	far := s.Top.FarDatabase
	r := cores(s, DatabaseCores, cmp.Or(far.Cores, s.Run.Header.DBCores), far.Used)
	r.Limit, r.Sign, r.Background = result.DBCPU, Exported, far.Background.Times(1)
	r.Background[Idle] = far.Anyway
	r.DemandMS = s.ByClass(func(c *study.Class) float64 { return cpu.database[c.Name] + s.Top.PerRequestMS(far.Others) })
	throttle(&r, &far.Use)
	r.Sure *= max(marks.OurCores.At(max(far.Requests+far.Others, s.Top.DB.Parts[result.PartCPU])/r.Capacity),
		marks.OfResponse.At(facts.Ratio(s.Top.PerRequestMS(far.Requests), s.BareMS)), s.Crowded(r.Capacity))
	r.Shared = s.Housemates(s.Run.Node)
	switch share := facts.Ratio(far.Requests+far.Background.Sum(), far.Used); {
	case r.Sure == 0:
	case share < marks.MainUser.Middle():
		r.Limit, r.Lookalikes = result.HostCPU, []result.Limit{result.DBCPU}
		// The service may be on the same machine.
		r.Owes[model.ServiceCores] = facts.Ratio(far.Others, far.Used)
	case share < marks.MainUser.To:
		r.Lookalikes = []result.Limit{result.HostCPU}
	}
	return r
}

// inferredCores goes by the samples. A backend with no wait is running or
// waiting for a core, so statements that slow down under load while showing no
// wait are short of cores.
func inferredCores(s *study.Study) model.Resource {
	running, others := s.Top.DB.Parts[result.PartCPU], facts.Tally[string]{}
	for _, source := range s.Sources {
		others[source.Name] = source.Parts[result.PartCPU]
	}
	all, demandMS := running+others.Sum(), partMS(s, result.PartCPU)
	bareMS, given := s.Weighted(demandMS).Sum(), s.Run.Header.DBCores
	r := cores(s, DatabaseCores, given, all)
	r.Limit, r.DemandMS, r.Source, r.Sign, r.Error = result.DBCPU, demandMS, model.Sampled, Slowing, model.Estimate(marks.BusyCPU)
	slowing := sureIf(bareMS > 0 && running >= 2 && all >= marks.Half*given, marks.Slowed.At(facts.Ratio(s.Top.PerRequestMS(running), bareMS)))
	r.Sure = marks.Inferred * max(r.Sure, slowing) * marks.MostlyWaiting.At(facts.Ratio(running, s.Top.DB.Busy))
	if given == 0 && r.Sure > 0 {
		r.Traits |= model.Doubtful
		// All who run get alike, so the requests' cores tell how many there are.
		r.Capacity, r.Source, r.Full = max(math.Round(s.Top.Rate*bareMS/1000*all/running), 1), model.Derived, 1
	}
	r.Background = others.Times(min(facts.Ratio(r.Capacity, all), 1))
	return r
}
