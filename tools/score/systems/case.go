// Package systems owns the scorer's cases of several nodes: a service with real
// standbys, second servers and PgBouncers behind it, each beside its fix. A
// truth follows from how its case is built, and the fixed form shows it, so this
// package must never consult the diagnosis.
package systems

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// Set is the name of these cases as a set.
const Set = "nodes"

// The nodes, by the names that the tool gives them.
const (
	primary = record.NodeDatabase
	standby = "standby-1"
	second  = "database-2"
	pooler  = "pooler-1"
)

// Case is a system with a known limit.
type Case struct {
	name  string
	truth subject.Truth
	load  subject.Load
	tap   bool
	// unwatched keeps from the tool every node but the primary.
	unwatched bool
	// exporter has the standby's CPU read from node_exporter.
	exporter bool
	// setup is SQL by server. The standby has the primary's.
	setup map[string]string

	// fixed is unused if the truth has no fix.
	broken, fixed system
}

// system is one form of a case.
type system struct {
	// pools holds the size of the service's pool for each node that it uses.
	// With 0, it connects for each request.
	pools  map[string]int
	routes []route
	// replicas and workers are as in a plan.
	replicas, workers int
	// jobs are the loops of a job worker, which is a program of its own.
	jobs [][]visit
	// quota is the part of a core that the service's cgroup may use; 0 for no cgroup.
	quota float64
	// repair is SQL for the primary.
	repair  string
	standby *replica
	pooler  *bouncer
}

// replica is how the standby follows the primary.
type replica struct {
	// synchronous makes commits wait until it has replayed them.
	synchronous bool
	applyDelay  time.Duration
	// feedback sets hot_standby_feedback, without which slow reads hold replay up by seconds.
	feedback bool
	// linkBytes is what its link carries in a second; 0 for no bound.
	linkBytes int
}

// bouncer is a PgBouncer before the primary.
type bouncer struct {
	mode string
	size int
	// scram has it work out a SCRAM key at each login, which takes milliseconds.
	scram bool
}

// A shape's place in this list picks its random stream: add at the end. An
// unwatched case follows the watched one, with the same parameters.
var shapes = []func(*draw) []Case{
	poolerTooSmall, poolerReconnects, poolerSessions, poolerRoomy, poolerHotRow, poolerCore, poolerTapped,
	standbyScan, standbyScanExported, standbyPool, standbyLags, standbyKeepsUp,
	synchronousRow, synchronousPool, synchronousLink,
	secondHasHotRow, firstHasHotRow, healthySystem, throttledService,
}

// Cases returns every case, with names, sizes and times drawn from seed.
func Cases(seed uint64) []Case {
	var cases []Case
	for i, shape := range shapes {
		cases = append(cases, shape(newDraw(rand.New(rand.NewPCG(seed, uint64(i)))))...)
	}
	return cases
}

// About implements subject.Subject.
func (c Case) About() subject.About { return subject.About{Name: c.name, Truth: c.truth, Tap: c.tap} }

// alsoUnwatched returns the case, and the same with only its primary watched.
func (c Case) alsoUnwatched(hidden subject.Unwatched) []Case {
	blind := c
	blind.name, blind.unwatched = c.name+"-unwatched", true
	blind.truth = subject.Truth{Limit: c.truth.Limit, Healthy: c.truth.Healthy, NotRuledOut: c.truth.NotRuledOut, Unwatched: &hidden}
	return []Case{c, blind}
}

// replacing returns the system with another route in the place of its namesake.
func (s system) replacing(r route) system {
	s.routes = slices.Clone(s.routes)
	s.routes[slices.IndexFunc(s.routes, func(old route) bool { return old.name() == r.name() })] = r
	return s
}
