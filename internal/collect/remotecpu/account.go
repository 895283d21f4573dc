package remotecpu

import (
	"cmp"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	// A sum over cores may slip back by maxSlip seconds without a restart.
	maxSlip = 0.05
	// More than maxRestarts within restartWindow are no restarts.
	maxRestarts   = 2
	restartWindow = 30 * time.Second
)

// counters are cumulative, with times in seconds.
type counters struct{ used, periods, throttledPeriods, throttled float64 }

// reading is what a page says of one host, process or container.
type reading struct {
	// name outlasts a restart, and life and born, where known, do not.
	name, life string
	born       float64
	at         time.Time // zero for figures that were taken for this page
	counters
	cores float64
	// limited is set when a quota bounds the cores, and the periods are counted.
	limited bool
}

func (c counters) with(r reading) record.ProcessCPU {
	seconds := func(s float64) time.Duration { return time.Duration(math.Round(s * float64(time.Second))) }
	cpu := record.ProcessCPU{Used: seconds(c.used), Cores: r.cores}
	if r.limited {
		cpu.Quota = &record.Quota{Periods: int64(c.periods), ThrottledPeriods: int64(c.throttledPeriods), Throttled: seconds(c.throttled)}
	}
	return cpu
}

// account turns counters that may begin anew into totals that never fall.
type account struct {
	last     reading
	total    counters
	restarts []time.Time // the latest few
}

// enter adds nothing across a restart, since the time of it is not known.
func (a *account) enter(r reading) (restarted bool) {
	// A start time rests on the time of boot, which may flicker by a whole second.
	moved := math.Abs(r.born - a.last.born)
	reborn := moved > 0 && math.Abs(moved-1) > 0.001
	switch {
	case reborn || r.life != a.last.life || r.used < a.last.used-maxSlip:
		a.restarts = append(a.restarts[max(len(a.restarts)-maxRestarts, 0):], time.Now())
		restarted = true
	case r.used < a.last.used:
		return false
	default:
		a.total.used += r.used - a.last.used
		if a.last.limited {
			a.total.periods += max(r.periods-a.last.periods, 0)
			a.total.throttledPeriods += max(r.throttledPeriods-a.last.throttledPeriods, 0)
			a.total.throttled += max(r.throttled-a.last.throttled, 0)
		}
	}
	a.last = r
	return restarted
}

func (a *account) erratic() bool {
	return len(a.restarts) > maxRestarts && time.Since(a.restarts[0]) < restartWindow
}

// owners numbers the instances of each node. One that two of a node's sources
// both show, such as the host of two replicas, belongs to the first to read it.
type owners struct {
	mu     sync.Mutex
	claims map[subject]claim
	counts map[string]int // by node
}

type subject struct {
	node, place, name string
	scope             record.Scope
}

type claim struct {
	owner    *feed
	instance int
}

func (o *owners) claim(f *feed, name string) (instance int, ours bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := subject{f.about.Node, cmp.Or(f.process, strconv.Itoa(f.about.Host)), name, f.about.Scope}
	c, known := o.claims[s]
	if !known {
		c = claim{f, o.counts[s.node]}
		o.claims[s] = c
		o.counts[s.node]++
	}
	return c.instance, c.owner == f
}
