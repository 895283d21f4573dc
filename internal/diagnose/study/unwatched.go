package study

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Unwatched is what the run shows to be there, but did not look into.
type Unwatched struct {
	// Standbys are attached to a watched server. Primary is set when only standbys are watched.
	Standbys []record.Standby
	Primary  bool
	// Server is set when the service is seen to use a server on this host, and Pooler
	// when connections are seen to pass one.
	Server, Pooler bool
	// PoolerClients is the connections that the service has to that pooler; 0 if unknown.
	PoolerClients int
	// Programs are those on this host that do much work for the load, the busiest first.
	Programs []facts.Program
}

// Servers reports whether requests may be spending time in a server out of sight.
func (u Unwatched) Servers() bool { return len(u.Standbys) > 0 || u.Primary || u.Server }

// Any reports whether there is anything.
func (u Unwatched) Any() bool { return u.Servers() || u.Pooler || len(u.Programs) > 0 }

// Unwatched returns them, as this server's requests meet them.
func (s *Study) Unwatched() Unwatched { return s.unwatched }

func (s *Study) findUnwatched() {
	u := &s.unwatched
	for _, other := range s.System {
		u.Standbys = append(u.Standbys, other.unwatchedStandbys()...)
	}
	u.Primary = s.Run.Server != nil && !s.System.Any(func(other *Study) bool { return other.Run.Server != nil && !other.Run.Server.Standby })
	tap, cpu := s.Run.Header.Tap, cmp.Or(s.wholeService(s.Top), &facts.CPU{})
	u.Pooler = s.Run.Server != nil && s.Run.Server.Pooler || tap != nil && tap.Pooled ||
		slices.ContainsFunc(s.Poolers(), func(node string) bool { return slices.Contains(s.Top.Lost, node) })
	callsSeen := cpu.Service != nil && !s.FoundService()
	for _, p := range cpu.Programs {
		if callsSeen && !p.Called && (p.Server || p.Pooler) {
			continue // another's, however its work happened to vary
		}
		works := s.followsLoad(p) && p.Used >= marks.CPUTick
		u.Pooler = u.Pooler || p.Pooler && (p.Called || works && !callsSeen)
		if p.Pooler {
			u.PoolerClients += p.Calls
		}
		u.Server = u.Server || p.Server && p.Called && s.Run.Server != nil
		if works && p.Used >= marks.BusyProgram*min(p.Cores, 1) && (cpu.Service != nil || p.Server || p.Pooler) {
			u.Programs = append(u.Programs, p)
		}
	}
	u.Pooler = u.Pooler && len(s.Pools(s.Top)) == 0
	slices.SortStableFunc(u.Programs, func(a, b facts.Program) int { return cmp.Compare(b.Used, a.Used) })
}

// unwatchedStandbys returns those that replay this server's WAL. Where a watched
// one was not tied to its connection, it is taken to be any of them.
func (s *Study) unwatchedStandbys() []record.Standby {
	attached := slices.DeleteFunc(slices.Clone(s.Run.Standbys), func(b record.Standby) bool { return b.Logical || b.Archiver || b.Node != "" })
	for _, other := range s.Others() {
		if len(attached) > 0 && other.Follows() == s && !slices.ContainsFunc(s.Run.Standbys, func(b record.Standby) bool { return b.Node == other.Run.Node }) {
			attached = attached[1:]
		}
	}
	return attached
}

// Follows returns the study of the server whose WAL this one replays; nil if none is watched.
func (s *Study) Follows() *Study {
	if s.Run.Server == nil || !s.Run.Server.Standby {
		return nil
	}
	var primary *Study
	for _, other := range s.Others() {
		if slices.ContainsFunc(other.Run.Standbys, func(b record.Standby) bool { return b.Node == s.Run.Node }) {
			return other
		}
		if server := other.Run.Server; server != nil && !server.Standby && server.Cluster == s.Run.Server.Cluster && primary == nil {
			primary = other
		}
	}
	return primary
}
