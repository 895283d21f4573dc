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

// ServiceCores are those of a service that has a quota or a host of its own, and EventLoops its
// processes, where each can use only one core.
const (
	ServiceCores model.Kind = "service-cores"
	EventLoops   model.Kind = "event-loops"

	SpreadLoad model.Remedy = "spread-load"
)

func serviceCores(s *study.Study) []model.Resource {
	use := s.Top.ServiceUse()
	if use == nil || use.Cores == 0 || s.Top.FarService == nil && use.Cores >= s.Top.CPU.Cores {
		return nil
	}
	r := cores(s, ServiceCores, use.Cores, use.Used*s.Imbalance())
	throttle(&r, use)
	r.Grows = model.WithServiceHost | model.WithReplicas
	return ofService(s, r)
}

// ofService completes a resource that the service's CPU time fills.
func ofService(s *study.Study, r model.Resource) []model.Resource {
	cpu := requestCPU(s)
	r.Limit, r.Node, r.Costs, r.DemandMS = result.Service, model.Service, model.ServiceCPU, cpu.service
	r.Claims, r.Traits = []model.Place{model.Door, model.ServiceCores, model.InService}, r.Traits|model.Gate
	if far := s.Top.FarService; far != nil {
		r.Background[Idle], r.Sign = far.Anyway, cmp.Or(r.Sign, Exported)
	} else {
		r.Background[Idle] = s.Top.CPU.Anyway.Service
	}
	if r.Sure > 0 {
		connecting := facts.Ratio(s.Reconnects().ServiceCPUMS, s.Weighted(r.DemandMS).Sum())
		r.Limit, r.Lookalikes = orConnecting(connecting, r.Limit, r.Lookalikes)
	}
	r.Fixes = cpuFixes(s, &r, cpu)
	if factor := s.Imbalance(); factor > 1 {
		r.Fixes = slices.Insert(r.Fixes, 0, model.Fix{Remedy: SpreadLoad, Count: factor, Change: &model.Change{Grows: model.WithReplicas, Factor: factor}})
	}
	return []model.Resource{r}
}

// process is one of the service's, by its threads.
type process struct {
	used    float64
	busiest facts.Thread
}

// eventLoops describes processes that use one core and no more, as an event loop
// or an interpreter's lock allows. Such a thread is full when it is always
// running or ready to run, however much of a core it gets.
func eventLoops(s *study.Study) []model.Resource {
	service, replicas := s.Top.ServiceUse(), s.Run.Header.Replicas
	if service.InUse() < marks.AtWork {
		return nil
	}
	if remote := s.Top.Remote(record.NodeService); remote != nil && len(service.Threads) == 0 {
		replicas = len(remote.Instances)
	}
	processes := workingProcesses(service, replicas)
	n := float64(len(processes))
	var used, ready, dominant float64
	for _, p := range processes {
		used += p.used / n
		ready += (p.busiest.Used + p.busiest.Waited) / n
		dominant += p.busiest.Used / p.used / n
	}
	used *= s.Imbalance()
	if service.Cores > 0 && n >= service.Cores || used > marks.OneCore {
		return nil
	}
	r := cores(s, EventLoops, n, n*max(used, ready))
	switch {
	case dominant >= marks.OneThread.Middle():
		r.Owes[model.DatabaseCores] = facts.Ratio(ready-dominant*used, ready)
		if r.Sure == 0 && dominant < marks.OneThread.To {
			r.Traits |= model.Suspected
		}
	case used >= marks.Full.From:
		// On full cores, one each is also just what a fair scheduler gives two busy programs.
		r = cores(s, EventLoops, n, n*used)
		r.Sure, r.Traits = r.Sure*marks.Inferred, r.Traits|model.Hidden
		if s.Top.FarService == nil {
			r.Owes[model.DatabaseCores] = marks.Half * facts.Ratio(s.Top.CPU.Database.InUse(), n*used)
		}
	default:
		// Its threads may share an interpreter's lock; it was never seen to use more than a core.
		r = cores(s, EventLoops, n, n*used)
		r.Traits |= model.Suspected
	}
	if !slowsAll(s) {
		return nil
	}
	r.Grows = model.WithReplicas
	return ofService(s, r)
}

// slowsAll reports whether every request waits once the service uses a whole
// core. Behind a full loop all do. If some pass at once, what is full is a lock
// around the work of the others.
func slowsAll(s *study.Study) bool {
	waitMS := s.ByClass(s.WaitMS)
	longest := s.Class(waitMS.Top())
	if waitMS[longest.Name] < longest.BareMS {
		return true // nothing waits for long, which says nothing
	}
	return !slices.ContainsFunc(s.Classes, func(c *study.Class) bool {
		return c.Share >= marks.Minor && waitMS[c.Name] < marks.Minor*min(longest.LoneCPU.Service, waitMS[longest.Name])
	})
}

// workingProcesses returns those that do a fair part of the service's work. With
// no threads to go by, each replica is one.
func workingProcesses(service *facts.Use, replicas int) []process {
	byPID, most := map[int]process{}, 0.0
	for _, t := range service.Threads {
		p := byPID[t.PID]
		if p.used += t.Used; t.Used > p.busiest.Used {
			p.busiest = t
		}
		byPID[t.PID], most = p, max(most, p.used)
	}
	var working []process
	var covered float64
	for _, pid := range facts.Keys(byPID) {
		if p := byPID[pid]; p.used > 0 && p.used >= marks.Much*most {
			working, covered = append(working, p), covered+p.used
		}
	}
	if covered >= marks.Half*service.Used {
		return working
	}
	working = nil
	for range max(replicas, 1) {
		working = append(working, process{used: service.Used / float64(max(replicas, 1))})
	}
	return working
}
