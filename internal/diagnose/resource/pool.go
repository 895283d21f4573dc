package resource

import (
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The pool, its signs and its remedies.
const (
	Pool model.Kind = "pool"

	AllBusy  model.Sign = "all-busy"
	HeldIdle model.Sign = "held-idle"
	// Reported: the service's own Server-Timing says that requests wait for it.
	Reported model.Sign = "reported"
	LockedUp model.Sign = "locked-up"

	RaisePool     model.Remedy = "raise-pool"
	GiveBack      model.Remedy = "give-back"
	OwnPool       model.Remedy = "own-pool"
	OneConnection model.Remedy = "one-connection"
)

// pool describes the service's connections, where their number is known: the
// load filled them, or they were all open before it came.
func pool(s *study.Study) []model.Resource {
	r := ownPool(s, math.Round(s.Top.Connections.InUse))
	if s.PoolStuck() {
		r.Capacity, r.Sure, r.Sign, r.Traits = max(r.Capacity, 1), 1, LockedUp, model.Guard
		r.Statement, r.Fixes = s.Top.DB.IdleAfter.Top(), []model.Fix{{Remedy: OneConnection, Change: removal(r.ID)}}
		r.Lookalikes = []result.Limit{result.Service}
		return []model.Resource{r}
	}
	if pools := s.Pools(s.Top); len(pools) > 0 {
		return poolBeforePooler(s, pools)
	}
	r.Sure, r.Sign = allBusy(s), AllBusy
	if heldIdle(s) && r.Sure < marks.Inferred {
		holdIdle(s, &r)
	}
	if name, _, _, share := s.TimingGrowth(); share >= marks.OneKey && strings.Contains(strings.ToLower(name), "pool") && capped(s) && s.QueuesOutside() {
		r.Sure, r.Sign, r.Stretch = 1, Reported, 0
	} else if r.Culprit(measured(s, s.Top)) == "" {
		r.Lookalikes = []result.Limit{result.Service} // workers with a connection each
	}
	if r.Background.Sum() >= marks.Much*r.Capacity {
		r.Grows = model.WithPool // each replica would bring its own background work
	}
	if r.Sure == 0 {
		open := s.Top.Connections.Open()
		if s.Rest == nil || open < marks.FewRequests || s.Rest.Connections.Open() < open-marks.Half {
			return nil
		}
		r.Full, r.Capacity = r.Full*r.Capacity/open, math.Round(open)
	}
	if s.Rest != nil && s.Rest.Connections.Chores >= marks.Full.Middle()*r.Capacity {
		r.Traits |= model.Starves
	}
	if s.Unwatched().Pooler && r.Sure > 0 && r.Sign != Reported {
		r = orUnwatchedPooler(s, r)
	}
	r.Fixes = poolFixes(s, r)
	return []model.Resource{r}
}

func ownPool(s *study.Study, size float64) model.Resource {
	r := connections(s, model.ID{Kind: Pool}, result.Pool, size)
	r.Node, r.Grows, r.Owes[model.Quota] = model.Service, model.WithReplicas|model.WithPool, 1
	return r
}

// holdIdle makes a pool one that each request holds throughout.
func holdIdle(s *study.Study, r *model.Resource) {
	r.Sure, r.Sign, r.DemandMS, r.Source, r.Full, r.Stretch = marks.Inferred, HeldIdle, responseMS(s), model.Timed, 1, 0
	r.Costs, r.Owes = everywhere, wasted(facts.Tally[model.Place]{model.Quota: 1, model.ServiceCores: onCores(s), model.DatabaseCores: onCores(s)})
}

// connections describes a number of them, whatever caps it.
func connections(s *study.Study, id model.ID, limit result.Limit, size float64) model.Resource {
	db, chores := s.Top.DB, s.Top.Connections.Chores
	r := model.Resource{
		ID: id, Limit: limit, Capacity: size, Source: model.Sampled, Costs: model.Connection, Traits: model.Gate,
		DemandMS: s.ByClass(func(c *study.Class) float64 { return min(c.DB.Busy, c.BareMS) }),
		Full:     min(facts.Ratio(db.Busy+chores, size), 1), Claims: []model.Place{model.Door},
		Background: facts.Tally[string]{}, Owes: wasted(facts.Tally[model.Place]{}),
	}
	for _, source := range s.Sources {
		if source.InPool {
			r.Background[source.Name] = min(source.Busy, chores)
		}
	}
	// Refused requests hold no connection, and collisions are no fault of the hold.
	loadedMS, bareMS := 1000*facts.Ratio(db.Busy-db.LockWaits(), s.Top.Rate), s.Weighted(r.DemandMS).Sum()
	if r.Stretch = facts.Ratio(loadedMS, bareMS+marks.WakeMS/2); loadedMS > 0 && loadedMS < marks.Half*bareMS {
		r.DemandMS = r.DemandMS.Times(loadedMS / bareMS) // the lone user was disturbed
	}
	// A holder's own time is what it sleeps, and what it spends in the service when alone.
	each := facts.Ratio(1, db.Busy+chores)
	for part, place := range partPlaces {
		r.Owes[place] = each * db.Parts[part]
	}
	idle := s.Growth(result.PartIdleTx)
	r.Owes[model.InService] = each * idle
	oweElsewhere(s, r.Owes, each*idle, idle)
	for _, q := range s.Top.Queues {
		r.Owes[lockID(q.Limit, q.Object).Place()] += each * q.Waiters
	}
	if c := s.Heaviest(r.DemandMS); c != nil {
		if c.Trips >= marks.ManyTrips {
			r.Error = model.Estimate(marks.ChattyHold)
		}
		if r.Statement = c.DB.Running.Top(); c.DB.IdleAfter.Sum() > c.DB.Running.Sum() {
			r.Statement = c.DB.IdleAfter.Top()
		}
	}
	return r
}

// capped reports whether the service has fewer connections than it has use for,
// with none to spare. One or two idle ones may be another part's of it.
func capped(s *study.Study) bool {
	c := s.Top.Connections
	size := math.Round(c.InUse)
	return s.SeesDatabase() && size >= 2 && s.Top.Present+c.Chores > size+marks.MostRequests && c.Spare < max(marks.OneHolder, marks.SparePool*size)
}

// allBusy is how surely a capped pool's connections are seen to be all busy.
func allBusy(s *study.Study) float64 {
	db, c := s.Top.DB, s.Top.Connections
	if s.BareMS == 0 && s.Top.Present < marks.Grown*c.InUse {
		return 0 // they may be just as many as the load needs
	}
	return sureIf(capped(s), marks.PoolFull.At(facts.Ratio(db.Busy+c.Chores, math.Round(c.InUse))))
}

// heldIdle reports whether requests hold every connection while the server sees
// them idle: there are as many slots as connections, and none rests.
func heldIdle(s *study.Study) bool {
	size := math.Round(s.Top.Connections.InUse)
	return capped(s) && s.Top.Connections.Live >= marks.MostRequests*size && slotsMatch(s, size)
}

// slotsMatch reports whether the service works on as many requests at once as it
// has connections, and no other server's being busy explains that number.
func slotsMatch(s *study.Study, size float64) bool {
	// HTTP's own share of a response is outside any hold, and weighs on a short one.
	most := min(marks.AsFast*size+s.Top.Rate*marks.WakeMS/1000, marks.Grown*size)
	elsewhere := s.Others().Sum(func(s *study.Study) float64 { return s.Top.DB.Busy })
	return s.Slots() >= marks.Full.Middle()*size && s.Slots() <= most && elsewhere < marks.Half*size
}

// onCores is the part of a bare response that is CPU time.
func onCores(s *study.Study) float64 {
	return min(facts.Ratio(s.Mean(func(c *study.Class) float64 { return c.LoneCPU.Sum() }), s.BareMS), 1) / 2
}

func poolFixes(s *study.Study, r model.Resource) []model.Fix {
	var fixes []model.Fix
	if source := r.Culprit(measured(s, s.Top)); source != "" && r.Kind != Pooler {
		// One user waits for the pool too. Its own time is its fastest response, if
		// that found a free connection, and else what it was seen to use.
		cpu := requestCPU(s)
		waitMS := s.ByClass(func(c *study.Class) float64 {
			ownMS := s.FastestMS(c)
			if ownMS > marks.Half*c.BareMS {
				ownMS = c.DB.Busy + cpu.of(c).Sum()
			}
			return sureIf(r.Is(model.Starves), max(c.BareMS-ownMS, 0))
		})
		change := &model.Change{Saved: []model.Saving{{Costs: model.Response, MS: waitMS}}, Freed: r.ID}
		if r.Is(model.Starves) {
			change.Yield = model.Estimate(marks.UnseenOwnTime)
		}
		return []model.Fix{{Remedy: OwnPool, Source: source, Change: change}}
	}
	// By Little's law, with room for the bursts of a mix, against what the server allows.
	holdMS := s.Weighted(r.DemandMS).Sum()
	wanted := s.Top.Arrivals
	if s.Top.Users > 0 {
		wanted = 1000 * facts.Ratio(float64(s.Top.Users), max(s.BareMS, holdMS)+s.Top.ThinkMS)
	}
	need := wanted * holdMS / 1000
	if s.Mixed() {
		need = min(need+math.Sqrt(need), max(float64(s.Top.Users), need+sureIf(s.Top.Users == 0, need)))
	}
	need = max(math.Ceil(need+r.Background.Sum()-marks.Minor), r.Capacity+1)
	if r.Kind == Pooler && s.Watching() {
		need = max(need, math.Ceil(r.Capacity+s.PoolerQueue(s.Top)))
	}
	raise := model.Fix{Remedy: RaisePool, Count: need, Change: removal(r.ID)}
	if r.Kind == Pooler {
		raise.Remedy = RaisePooler
	}
	// Before a watched pooler, the service's connections take none of the server's.
	if room := float64(s.RoomForConnections()); room > 0 && need > room && (r.Kind == Pooler || len(s.Pools(s.Top)) == 0) {
		raise.Count, raise.Change = room, &model.Change{Grows: r.Grows & (model.WithPool | model.WithPoolerSize), Factor: room / r.Capacity}
	}
	if raise.Count > r.Capacity {
		fixes = append(fixes, raise)
	}
	if s.Tapped() {
		return append(fixes, shorten(s, s.Sites(func(study.Stage) bool { return true }), false)...)
	}
	idleMS := s.ByClass(func(c *study.Class) float64 { return max(r.DemandMS[c.Name]-c.DB.InStatement(), 0) })
	if c := s.Heaviest(r.DemandMS); idleMS[c.Name] > marks.Much*r.DemandMS[c.Name] {
		fixes = append(fixes, model.Fix{
			Remedy: GiveBack, Class: c.Name, Share: idleMS[c.Name] / r.DemandMS[c.Name],
			Change: &model.Change{Saved: []model.Saving{{Costs: model.Connection, MS: idleMS}}},
		})
	}
	return fixes
}
