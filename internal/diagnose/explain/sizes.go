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
// It returns what the user must see to, beside the steps.
func (s *Search) writeSizes(c *result.Capacity, route model.Route) (lines []string) {
	if !route.Arrives {
		return nil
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
			var line string
			pool, line = s.on(server.Run.Node).unseenPool(s.needed(server, route, c.Goal), s.Aim.Replicas, route.Sizes.Replicas)
			lines = append(lines, line)
		}
		pooler := slots(resource.Pooler)
		c.Pool, c.PoolerSize = max(c.Pool, pool), max(c.PoolerSize, int(pooler))
		connections, allowed := cmp.Or(int(pooler), pool*c.Replicas), server.RoomForConnections()
		if c.Connections == 0 || connections*c.ConnectionsAllowed > c.Connections*allowed {
			c.Connections, c.ConnectionsAllowed = connections, allowed
		}
	}
	if c.Connections > c.ConnectionsAllowed && c.ConnectionsAllowed > 0 {
		lines = append(lines, fmt.Sprintf("The goal takes %s, and the server allows %d: raise its limit to that, or put PgBouncer in front.",
			whole(float64(c.Connections), "connection"), c.ConnectionsAllowed))
	}
	return lines
}

// unseenPool sizes a pool that never filled, from the connections that it had and those that are needed in all.
func (c Case) unseenPool(needed, replicasBefore, replicas float64) (pool int, line string) {
	seen, most := c.Top.Connections.Open(), c.RoomForConnections()/int(replicas)
	if pools := c.Pools(c.Top); len(pools) > 0 {
		seen, most = pools[0].MostWanted, 0
	}
	had, needs, which := each(math.Round(seen), replicasBefore), each(needed, replicas), strings.Replace(c.where(), " on ", " for ", 1)
	switch {
	case needs > had:
		return needs, fmt.Sprintf("The pool%s never filled in the ramp, so its size was not seen: see that each replica may open %s.", which, whole(float64(needs), "connection"))
	case most > 0 && had > most:
		return max(most, needs), fmt.Sprintf("Keep each replica's pool%s to %d, or together they will open more than the server allows.", which, max(most, needs))
	}
	return had, fmt.Sprintf("The pool%s never filled in the ramp: the %s that each replica was seen to use will do, and so will a larger one that the server has room for.", which, whole(float64(had), "connection"))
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
