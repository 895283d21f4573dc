package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// HostCores are the cores that generator, service and database share.
const HostCores model.Kind = "host-cores"

// Idle is the name under which the cores' books carry what the test's own
// programs use without load, and what no process explains.
const Idle = ""

// hostCores are a part of every ladder: with them left out, a prediction can be
// several times too high. When they are full, they are named after their main user.
func hostCores(s *study.Study) []model.Resource {
	books := s.Top.CPU
	if books == nil || s != s.System.Hungriest() {
		return nil
	}
	cpu := requestCPU(s)
	r := cores(s, HostCores, books.Cores, books.Busy)
	r.Limit, r.Node, r.Costs = result.HostCPU, model.Host, model.DatabaseCPU|model.ServiceCPU
	if s.Top.FarDatabase != nil {
		r.Costs &^= model.DatabaseCPU
	}
	if s.Top.FarService != nil {
		r.Costs &^= model.ServiceCPU
	}
	r.DemandMS = s.ByClass(func(c *study.Class) float64 { return cpu.here(s, c) })
	r.Sure *= matters(s, books.Requests.Sum(), books.Cores)
	for _, others := range []facts.Tally[string]{books.Background, books.Strangers, {Idle: books.Anyway.Sum()}} {
		for name, used := range others {
			r.Background[name] += used
		}
	}
	r.Claims = []model.Place{model.Door}
	if books.Service != nil {
		r.Claims, r.Grows = append(r.Claims, model.ServiceCores, model.InService), model.WithServiceHost
	}
	if books.Database != nil {
		r.Claims, r.Grows = append(r.Claims, model.DatabaseCores, model.Internals), r.Grows|model.WithDatabaseServer
	}
	for _, other := range s.Others() {
		if node := other.Run.Node; books.Nodes[node] != nil {
			r.Shared, r.Claims = append(r.Shared, node), append(r.Claims, model.DatabaseCores.On(node), model.Internals.On(node))
		}
	}
	if UnseenCPU(s) {
		r.Sure = 0
	}
	if yielding(&r); r.Sure > 0 {
		nameAfterMainUser(s, &r)
	} else if books.Service == nil && books.Database == nil {
		return nil
	}
	r.Fixes = cpuFixes(s, &r, cpu)
	return []model.Resource{r}
}

// UnseenCPU reports whether the cores are full of work that may be the
// service's, as when it runs in a container whose processes were not found.
func UnseenCPU(s *study.Study) bool {
	books := s.Top.CPU
	return books != nil && s.Top.ServiceUse() == nil && books.Busy >= marks.Full.To*books.Cores && books.Unaccounted >= marks.Much*books.Busy &&
		s.Top.PerRequestMS(books.Busy) >= marks.Half*s.BareMS
}

func nameAfterMainUser(s *study.Study, r *model.Resource) {
	books := s.Top.CPU
	users := facts.Tally[result.Limit]{
		result.DBCPU:         books.Requests.Database + books.Background.Sum(),
		result.Service:       books.Requests.Service + books.Anyway.Service,
		result.LoadGenerator: books.Requests.Generator,
	}
	if stranger := books.Strangers.Top(); stranger != Idle && books.Strangers[stranger] >= marks.Much*books.Cores {
		users[result.HostCPU] = books.Strangers[stranger]
	}
	if books.Requests.Others >= marks.Much*books.Cores {
		users[result.HostCPU] += books.Requests.Others
	}
	if others := books.Requests.Others + books.Strangers.Sum() - books.Strangers[Idle]; others >= marks.Half*books.Cores {
		users[result.HostCPU] = others
	}
	if books.Service == nil { // it may be among the other programs
		users[result.HostCPU] = books.Requests.Others + books.Strangers.Sum()
	}
	main, share := users.Most()
	// A server's part that is only what the others leave over includes the kernel's.
	if share < marks.MainUser.To+sureIf(s.Top.Remote(s.Run.Node) != nil && main == result.DBCPU, marks.KernelShare) {
		r.Lookalikes = []result.Limit{result.HostCPU}
	}
	if share < marks.MainUser.Middle() {
		main, r.Lookalikes = result.HostCPU, []result.Limit{main}
	}
	reconnects := s.Reconnects()
	connecting := facts.Ratio(s.Top.EndedRate*(reconnects.DatabaseCPUMS+reconnects.ServiceCPUMS)/1000, users.Sum())
	main, r.Lookalikes = orConnecting(connecting, main, r.Lookalikes)
	r.Limit, r.Lookalikes = main, slices.DeleteFunc(r.Lookalikes, func(l result.Limit) bool { return l == main })
	if busy := s.Unwatched().Programs; len(busy) > 0 && busy[0].Server && busy[0].Used >= marks.Much*books.Cores && main == result.HostCPU {
		r.Limit, r.Traits = result.DBCPU, r.Traits|model.Nameless
	}
	switch main {
	case result.DBCPU:
		r.Node = model.Database
	case result.Service:
		r.Node = model.Service
	case result.LoadGenerator:
		r.Node = model.Generator
	}
}

// orConnecting names full cores after the opening of connections, if that takes much of them.
func orConnecting(share float64, otherwise result.Limit, lookalikes []result.Limit) (result.Limit, []result.Limit) {
	switch {
	case share >= marks.Connecting.To:
		return result.Connecting, nil
	case share >= marks.Connecting.Middle():
		return result.Connecting, []result.Limit{otherwise}
	case share >= marks.Connecting.From:
		return otherwise, append(lookalikes, result.Connecting)
	}
	return otherwise, lookalikes
}
