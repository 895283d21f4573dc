package study

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Connections counts the service's connections in a level, in the mean.
type Connections struct {
	// Live ones are busy, or idle for less than a response time, so that a
	// request may still hold them.
	Live float64
	// InUse are those that are used at all, and Spare those of the same pool
	// that are left alone.
	InUse, Spare float64
	// Chores are those busy with background work.
	Chores float64
	// Busiest is the part of its connections that the busiest group of clients keeps busy.
	Busiest float64
}

// Open is all of them.
func (c Connections) Open() float64 { return c.InUse + c.Spare }

func (s *Study) countConnections(l *Level) Connections {
	liveUS := int64(1000*marks.AsFast*s.slowestMS()) + marks.SampleSkewUS/2
	if s.BareMS == 0 {
		liveUS = marks.RecentUS
	}
	type use struct {
		present, recent float64
		last            record.StatementID
	}
	var c Connections
	uses, work := map[int]*use{}, map[record.StatementID]bool{}
	open, busy := facts.Tally[int]{}, facts.Tally[int]{}
	each := facts.Ratio(1, float64(len(l.Samples.List)))
	s.eachBackend(l, func(b record.Backend) {
		if !s.cast.pooled(b) {
			return
		}
		if uses[b.PID] == nil {
			uses[b.PID] = &use{}
		}
		if open[b.Client] += each; facts.Busy(b) {
			busy[b.Client] += each
		}
		u := uses[b.PID]
		u.present, u.last = u.present+each, b.Statement
		if facts.Busy(b) || b.StateUS < max(liveUS, marks.RecentUS) {
			u.recent += each
			work[b.Statement] = true
		}
		if facts.Busy(b) || b.StateUS < liveUS {
			c.Live += each
		}
		if facts.Busy(b) && !s.Ours(b) {
			c.Chores += each
		}
	})
	for client, n := range open {
		if n >= marks.OneHolder {
			c.Busiest = max(c.Busiest, busy[client]/n)
		}
	}
	for _, pid := range facts.Keys(uses) {
		// An idle connection whose last statement is not the load's, nor a
		// driver's greeting, belongs to another pool or a listener.
		u := uses[pid]
		last := s.Statement(u.last)
		greeting := last.Table == "" && slices.Contains([]string{"", "SET", "SHOW", "SELECT"}, last.Verb)
		if u.recent >= marks.UsedAtAll*u.present {
			c.InUse += u.present
		} else if work[u.last] || greeting {
			c.Spare += u.present
		}
	}
	return c
}

// Churn is the connections opened for each request, beyond those with which a
// pool grew and those that others open anyway.
func (s *Study) Churn(l *Level) float64 {
	kept := math.Ceil(l.Connections.Open())
	if l.Tap.Transactions > 0 {
		return l.PerRequest(max(l.Tap.Connects-int64(kept), 0))
	}
	opened := float64(l.Counters.Sessions) - kept
	if s.Rest != nil && float64(s.Rest.Counters.Sessions) > kept+marks.EdgeRequests {
		opened -= float64(s.Rest.Counters.Sessions) * facts.Ratio(l.Counters.Span.Seconds(), s.Rest.Counters.Span.Seconds())
	}
	requests := float64(l.EndedEver)
	if s.Watching() {
		// A new connection's start-up counts as a transaction of its own.
		requests = max(float64(l.Counters.Transactions)-opened, opened)
	}
	if opened < marks.FewSamples {
		return 0
	}
	return facts.Ratio(opened, requests)
}

// ConnectMS is the time to open one connection: the service's own if the tap
// saw it, else a bare one of the sampler's.
func (s *Study) ConnectMS() float64 {
	for _, l := range append(slices.Clone(s.Bare), s.Top) {
		if l.Tap.Connects >= marks.FewRequests {
			return facts.MS(l.Tap.ConnectTime) / float64(l.Tap.Connects)
		}
	}
	if s.Run.Server == nil {
		return 0
	}
	return facts.MS(s.Run.Server.Connect)
}

// Reconnects is what opening connections costs each request at the top level.
type Reconnects struct {
	// ResponseMS is the part of the bare response time, which is 0 when only
	// load makes the service reconnect.
	ResponseMS                  float64
	DatabaseCPUMS, ServiceCPUMS float64
	// LoadedMS is all the time that it takes under load.
	LoadedMS float64
}

// Reconnects weighs the connections that the service opens. A new backend's
// first statements also run on cold caches, which no timing of the connect
// shows, so the cost is taken as all that no warm request explains.
func (s *Study) Reconnects() Reconnects {
	churn := s.Churn(s.Top)
	wallMS := churn * s.ConnectMS()
	r := Reconnects{LoadedMS: wallMS}
	if wallMS == 0 {
		return r
	}
	// A pool that closes what it opened for a burst never reconnects for one user.
	always := len(s.Bare) == 0 || slices.ContainsFunc(s.Ones, func(l *Level) bool { return s.Churn(l) >= churn/marks.CounterLag })
	if used := s.Top.RequestCores(); used.Sum() > 0 {
		databaseMS, serviceMS := s.Top.PerRequestMS(used.Database), s.Top.PerRequestMS(used.Service)
		if always {
			workMS := s.Mean(func(c *Class) float64 { return c.DB.Parts[result.PartCPU] })
			r.DatabaseCPUMS = max(databaseMS-workMS, 0) + min(workMS, marks.ColdCaches*wallMS)
			r.ServiceCPUMS = marks.ClientSide * min(serviceMS, wallMS)
		} else {
			// The cheapest load that did not reconnect shows what a request costs by itself.
			for _, l := range slices.Concat(s.Bare, s.Levels) {
				if l.RequestCores().Sum() > 0 && l.Rate > 0 && s.Churn(l) < churn/marks.CounterLag {
					r.DatabaseCPUMS = max(r.DatabaseCPUMS, databaseMS-l.PerRequestMS(l.RequestCores().Database))
					r.ServiceCPUMS = max(r.ServiceCPUMS, serviceMS-l.PerRequestMS(l.RequestCores().Service))
				}
			}
		}
		r.DatabaseCPUMS = min(r.DatabaseCPUMS, databaseMS, marks.CostliestConnect*wallMS)
		r.ServiceCPUMS = min(r.ServiceCPUMS, marks.CostliestConnect*wallMS)
		r.LoadedMS = max(wallMS, r.DatabaseCPUMS+r.ServiceCPUMS)
	}
	if always {
		waitMS := s.Mean(func(c *Class) float64 { return c.DB.Parts[result.PartSleep] + c.DB.Parts[result.PartIdleTx] })
		r.ResponseMS = min(r.LoadedMS, max(s.BareMS-waitMS, 0))
	}
	return r
}

// UsableConnections is how many connections ordinary roles may have; 0 if unknown.
func (s *Study) UsableConnections() int {
	return int(s.Setting("max_connections") - s.Setting("superuser_reserved_connections") - s.Setting("reserved_connections"))
}

// RoomForConnections is how many the service may have beside everyone else's; 0 if unknown.
func (s *Study) RoomForConnections() int {
	room := s.UsableConnections()
	if room <= 0 {
		return 0
	}
	room -= s.MostConnections(func(c record.Client) bool { return !s.cast.clients[c.ID] })
	for _, c := range s.Clients() {
		for _, limit := range []int{s.Run.Server.RoleLimits[c.Role], s.Run.Server.DatabaseLimits[c.Database]} {
			if limit > 0 {
				room = min(room, limit)
			}
		}
	}
	return max(room, 1)
}

// MostConnections is the most client backends that any sample of the top level
// has, among those that count.
func (s *Study) MostConnections(counts func(record.Client) bool) int {
	most := 0
	for _, sample := range s.Top.Samples.List {
		n := 0
		for _, b := range sample.Backends {
			if c := s.Run.Clients[b.Client]; c.Type == "" && counts(c) {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}

// ChurnByClass is the connections that a request of each class opens in its probe.
func (s *Study) ChurnByClass() facts.Tally[string] {
	return s.ByClass(func(c *Class) float64 {
		if !s.Mixed() {
			return s.Churn(s.Top)
		}
		if c.Probed() {
			return s.Churn(c.levels[0])
		}
		return 0
	})
}
