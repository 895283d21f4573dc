package study

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Far is the books of a node on another host, from what an endpoint says of it.
// Requests, Anyway, Background and Others add up to Used.
type Far struct {
	*facts.Remote
	Requests, Anyway float64
	Background       facts.Tally[string]
	// Others is what load adds on its machine beyond all that the server can account for.
	Others float64
}

// RequestCores is the cores that a level's requests use, on whichever host.
func (l *Level) RequestCores() (p Programs) {
	if l.CPU != nil {
		p = l.CPU.Requests
	}
	if l.FarDatabase != nil {
		p.Database = l.FarDatabase.Requests
	}
	if l.FarService != nil {
		p.Service = l.FarService.Requests
	}
	return p
}

// DatabaseUse is the server's use of cores, on whichever host; nil if unknown.
func (l *Level) DatabaseUse() *facts.Use {
	switch {
	case l.FarDatabase != nil:
		return &l.FarDatabase.Use
	case l.CPU != nil:
		return l.CPU.Database
	}
	return nil
}

// ServiceUse is the same for the service.
func (l *Level) ServiceUse() *facts.Use {
	switch {
	case l.FarService != nil:
		return &l.FarService.Use
	case l.CPU != nil:
		return l.CPU.Service
	}
	return nil
}

// far keeps the books of a node that was not found on this host.
func (s *Study) far(l *Level, node string, here *facts.Use) *Far {
	remote := l.Remote(node)
	if remote == nil || here != nil {
		return nil
	}
	// A machine that has a server too is in that server's books.
	if node == record.NodeService && slices.ContainsFunc(s.Housemates(node), func(other string) bool { return s.System.Of(other).Run.Node == other }) {
		return nil
	}
	f := &Far{Remote: remote, Background: facts.Tally[string]{}}
	if node == s.Run.Node {
		f.Background = s.backgroundCPU(l, &remote.Use)
	}
	left := max(remote.Used-f.Background.Sum(), 0)
	if s.Rest != nil && s.Rest.Remote(node) != nil {
		atRest := s.Rest.Remote(node)
		if f.Anyway = atRest.Used; node == s.Run.Node {
			f.Anyway -= s.backgroundCPU(s.Rest, &atRest.Use).Sum()
		}
		f.Anyway = min(max(f.Anyway, 0), left)
	}
	if f.Requests = left - f.Anyway; node == s.Run.Node && remote.Scope == record.ScopeHost {
		f.Others = max(f.Requests-s.mostDatabaseCores(l), 0)
		f.Requests -= f.Others
	}
	return f
}

// mostDatabaseCores bounds what a level's requests can take of a machine through
// this server: by the backends that were running, and the connections that were opened.
func (s *Study) mostDatabaseCores(l *Level) float64 {
	running := l.DB.Parts[result.PartCPU] + l.DB.Parts[result.PartInternal]
	connecting := (1 + marks.ColdCaches) * s.Churn(l) * s.ConnectMS() * l.EndedRate / 1000
	return marks.UnsampledCPU*running + connecting
}

// claimUnaccounted gives the work on this host that no process in sight explains
// to the nodes whose endpoints say that they are here, as in containers side by side.
func (s *Study) claimUnaccounted(l *Level, cpu *facts.CPU) {
	machine := l.Remote(s.Run.Node)
	if machine == nil || cpu.Database != nil || !s.serverIsHere() {
		return
	}
	left := cpu.Busy - cpu.Stolen - cpu.Service.InUse() - cpu.Generator()
	for _, p := range cpu.Programs {
		left -= p.Used
	}
	for _, u := range cpu.Nodes {
		left -= u.Used
	}
	if service := l.Remote(record.NodeService); cpu.Service == nil && s.serviceIsHere() && service != nil {
		cpu.Service = &facts.Use{Used: min(service.Used, max(left, 0)), Cores: cpu.Cores, Quota: service.Quota, Throttled: service.Throttled}
		if left -= cpu.Service.Used; service.Cores > 0 {
			cpu.Service.Cores = min(service.Cores, cpu.Cores)
		}
	}
	var background float64
	s.eachBackend(l, func(b record.Backend) {
		if b.State == record.StateActive && facts.Part(b) == result.PartCPU && !s.Ours(b) {
			background += 1 / float64(len(l.Samples.List))
		}
	})
	cpu.Database = &facts.Use{Used: min(max(left, 0), s.mostDatabaseCores(l)+background), Cores: cpu.Cores}
}

// serverIsHere reports whether the server's machine is this one. Hosts that were
// started together look alike too, but are not as busy.
func (s *Study) serverIsHere() bool {
	machine, cpu := s.Top.Remote(s.Run.Node), s.Top.Step.CPU()
	return machine != nil && machine.Here && cpu != nil && machine.Cores == cpu.Cores && math.Abs(machine.Used-cpu.Busy) <= marks.Minor*cpu.Cores+marks.CPUTick
}

// serviceIsHere reports whether the service's own account of its CPU time fits
// into what this host's books leave over.
func (s *Study) serviceIsHere() bool {
	service, cpu := s.Top.Remote(record.NodeService), s.Top.Step.CPU()
	return service != nil && cpu != nil && service.Scope != record.ScopeHost && service.Used <= marks.AsFast*(cpu.Busy-cpu.Generator())
}

// PoolerUse is a watched pooler's use of cores, on whichever host; nil if unknown.
// A machine that it shares with another node says nothing of it.
func (s *Study) PoolerUse(l *Level, node string) *facts.Use {
	if l.CPU != nil && l.CPU.Nodes[node] != nil {
		return l.CPU.Nodes[node]
	}
	if remote := l.Remote(node); remote != nil && !remote.Here && len(s.Housemates(node)) == 0 {
		return &remote.Use
	}
	return nil
}

// Housemates names the other nodes whose endpoints tell of the same whole machine as a node's.
func (s *Study) Housemates(node string) (names []string) {
	own := s.Top.Remote(node)
	for _, other := range facts.Keys(s.Run.RemoteScopes) {
		if remote := s.Top.Remote(other); other != node && own != nil && remote != nil && own.Host != 0 && own.Host == remote.Host &&
			own.Scope == record.ScopeHost && remote.Scope == record.ScopeHost {
			names = append(names, other)
		}
	}
	return names
}

// Crowded is how far a request's time may go to waiting for cores whose threads
// cannot be seen: more backends want to run than there are cores, so each of its
// turns on one waits for about a time slice.
func (s *Study) Crowded(cores float64) float64 {
	running := s.Top.DB.Parts[result.PartCPU]
	for _, source := range s.Sources {
		running += source.Parts[result.PartCPU]
	}
	if use := s.Top.DatabaseUse(); running < cores || use == nil || len(use.Threads) > 0 {
		return 0
	}
	turns := 1 + s.Mean(func(c *Class) float64 { return max(c.Trips, 1) })
	return marks.Inferred * marks.OfResponse.At(facts.Ratio(turns*marks.TimeSliceMS, s.BareMS))
}

// Imbalance is the CPU time of the service's busiest replica on other hosts
// against their mean, or 1 if they are about even. That one is full first.
func (s *Study) Imbalance() float64 {
	far := s.Top.FarService
	if far == nil {
		return 1
	}
	if factor := facts.Ratio(slices.Max(far.Instances)*float64(len(far.Instances)), far.Used); factor >= marks.MoreLoad {
		return factor
	}
	return 1
}
