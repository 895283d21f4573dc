package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// writeSizes gives the numbers at the end of a route. With several servers they
// are the largest of any, and the connections those of the server that is nearest its limit.
// It returns the pool that the goal needs, if that is more than one that never filled was seen to have.
func (s *Search) writeSizes(c *result.Capacity, route model.Route) (unseen int) {
	if !route.Arrives {
		return 0
	}
	c.Replicas = int(route.Sizes.Replicas)
	for _, server := range s.System {
		slots := func(kind model.Kind) (n float64) {
			for _, r := range route.Rungs {
				if r.Kind == kind && r.Server == server.Run.Node {
					n += r.Capacity
				}
			}
			return n
		}
		if !server.UsesDatabase() {
			continue
		}
		pool := each(slots(resource.Pool), route.Sizes.Replicas)
		if pool == 0 {
			seen := server.Top.Connections.Open()
			if pools := server.Pools(server.Top); len(pools) > 0 {
				seen = pools[0].MostWanted
			}
			had, needs := each(math.Round(seen), s.Aim.Replicas), each(s.needed(server, route, c.Goal), route.Sizes.Replicas)
			if pool = max(had, needs); needs > had {
				unseen = max(unseen, needs)
			}
		}
		pooler := slots(resource.Pooler)
		c.Pool, c.PoolerSize = max(c.Pool, pool), max(c.PoolerSize, int(pooler))
		connections, allowed := cmp.Or(int(pooler), pool*c.Replicas), server.RoomForConnections()
		if c.Connections == 0 || connections*c.ConnectionsAllowed > c.Connections*allowed {
			c.Connections, c.ConnectionsAllowed = connections, allowed
		}
	}
	return unseen
}

// needed is the connections that the goal takes of a server whose pool is on no rung.
func (s *Search) needed(server *study.Study, route model.Route, goal float64) float64 {
	holdMS := server.ByClass(func(c *study.Class) float64 { return min(c.DB.Busy, c.BareMS) })
	return s.Aim.Needed(route, server.Run.Node, holdMS, goal*s.perArrival())
}

func each(all, replicas float64) int { return int(math.Ceil(all / replicas)) }

// resize words the step that sets numbers.
func (s *Search) resize(step *result.PlanStep, route model.Route) {
	var parts []string
	replicas := route.Sizes.Replicas
	if replicas > s.Aim.Replicas {
		step.Replicas = int(replicas)
		part := fmt.Sprintf("run %s instead of %s", whole(replicas, "replica"), units.Number(s.Aim.Replicas))
		if slices.ContainsFunc(route.Rungs, func(r model.Rung) bool { return r.Is(model.Hidden) && r.Elastic() }) {
			part += " (that helps if each has its own of what requests wait for, and not if it is a shared outside call)"
		}
		parts = append(parts, part)
	}
	for _, r := range route.Rungs {
		before := s.Aim.Ladder[slices.IndexFunc(s.Aim.Ladder, func(have model.Rung) bool { return have.ID == r.ID })]
		c, was, now := s.on(r.Server), each(before.Capacity, s.Aim.Replicas), each(r.Capacity, replicas)
		switch {
		case r.Kind == resource.Pool && now != was:
			step.Pool = max(step.Pool, now)
			parts = append(parts, fmt.Sprintf("set each replica's pool%s from %d to %d", strings.Replace(c.where(), " on ", " for ", 1), was, now))
		case r.Kind == resource.Pooler && r.Capacity > before.Capacity:
			p := c.poolOf(r)
			size := each(r.Capacity, float64(1+len(p.Twins)))
			step.PoolerSize = max(step.PoolerSize, size)
			parts = append(parts, fmt.Sprintf("raise the pooler's %s%s from %s to %d", cmp.Or(p.Setting, "pool size"),
				strings.Replace(c.where(), " on ", " for ", 1), units.Number(cmp.Or(p.Set, before.Capacity)), size))
		}
	}
	step.Remedy, step.Advice = string(resource.Resize), strings.Join(parts, ", and ")
	if step.Replicas > 0 && step.PoolerSize == 0 {
		step.Trial = &result.Trial{Replicas: math.Ceil(replicas / s.Aim.Replicas)}
	}
}
