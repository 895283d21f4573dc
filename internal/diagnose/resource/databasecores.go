package resource

import (
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// DatabaseCores are those that the server may use. Slowing is the sign that
// they are full on a server whose CPU time cannot be read.
const (
	DatabaseCores model.Kind = "database-cores"
	Slowing       model.Sign = "slowing"
)

func databaseCores(s *study.Study) []model.Resource {
	cpu, books := requestCPU(s), s.Top.CPU
	var r model.Resource
	if books != nil && books.Database != nil {
		r = cores(s, DatabaseCores, books.Database.Cores, books.Database.Used)
		r.DemandMS, r.Background = cpu.database, books.Background.Times(1)
		// Without a quota of its own, what is full is the host.
		r.Sure *= sureIf(r.Capacity < books.Cores, matters(s, books.Requests.Database, r.Capacity))
	} else if r = remoteCores(s); r.Capacity == 0 {
		return nil
	} else {
		cpu.database = r.DemandMS
	}
	r.Limit, r.Node, r.Costs, r.Grows = result.DBCPU, model.Database, model.DatabaseCPU, model.WithDatabaseServer
	r.Claims = []model.Place{model.DatabaseCores, model.Internals}
	if r.Sure > 0 {
		connecting := facts.Ratio(s.Reconnects().DatabaseCPUMS, s.Weighted(r.DemandMS).Sum())
		r.Limit, r.Lookalikes = orConnecting(connecting, r.Limit, r.Lookalikes)
	}
	yielding(&r)
	r.Fixes = cpuFixes(s, &r, cpu)
	return []model.Resource{r}
}

// remoteCores infers them from the samples. A backend with no wait is running or
// waiting for a core, so statements that slow down under load while showing no
// wait are short of cores.
func remoteCores(s *study.Study) model.Resource {
	running, others := s.Top.DB.Parts[result.PartCPU], facts.Tally[string]{}
	for _, source := range s.Sources {
		others[source.Name] = source.Parts[result.PartCPU]
	}
	all, demandMS := running+others.Sum(), partMS(s, result.PartCPU)
	bareMS, given := s.Weighted(demandMS).Sum(), s.Run.Header.DBCores
	r := cores(s, DatabaseCores, given, all)
	r.DemandMS, r.Source, r.Sign, r.Error = demandMS, model.Sampled, Slowing, model.Estimate(marks.BusyCPU)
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
