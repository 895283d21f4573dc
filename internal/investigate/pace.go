package investigate

import (
	"fmt"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/units"
)

// order is the rounds of each block of a trial: without the change, with it, and
// so on. Each reads the same from both ends, so a steady drift cancels out.
// A rehearsal or a server's setting alternates, and an index or an option is made once.
type order struct {
	rounds   []int
	restarts bool
}

var (
	alternating    = order{rounds: []int{1, 2, 2, 2, 2, 2, 1}}
	restarting     = order{rounds: []int{2, 3, 2, 3, 2}, restarts: true}
	beforeAndAfter = order{rounds: []int{3, 6, 3}}
)

// A round lasts for roundRequests of the request that uses up the limit, within
// these bounds, and for a whole number of the engine's intervals. A scenario
// whose steps are shorter than that has shorter rounds too.
const (
	roundRequests = 15
	minRound      = time.Second
	maxRound      = 3 * time.Second
	loadInterval  = 500 * time.Millisecond

	blockWarmup    = 500 * time.Millisecond
	maxBlockWarmup = 2 * time.Second
	// restartTime is a guess at what it takes to stop and start a service.
	restartTime = time.Second
)

// pace is how the top load is sent in a trial.
type pace struct {
	step  load.Step // without its times
	round time.Duration
	// perArrival is the requests of one arrival.
	perArrival float64
	// coldWarmup is for a service that has just started, and drain is a guess.
	warmup, coldWarmup, drain time.Duration
}

func paceOf(plan scenario.Load, diagnosis *result.Result) pace {
	top := diagnosis.TopStep()
	p := pace{
		step:       load.Step{Users: top.Users, Rate: top.Rate, Random: top.Random, Timeout: plan.Timeout, Connections: plan.Connections},
		perArrival: 1, warmup: blockWarmup, coldWarmup: DefaultWarmup, drain: min(millis(top.LatencyMS.P95), maxRound),
	}
	rate := top.Throughput
	if i := slices.IndexFunc(top.Requests, func(r result.Request) bool { return r.Name == diagnosis.Verdict.Request }); i >= 0 && len(top.Requests) > 1 {
		// The other requests run ahead until the users have queued for this one.
		rate, p.warmup = top.Requests[i].Throughput, min(max(millis(top.Requests[i].LatencyMS.Mean), blockWarmup), maxBlockWarmup)
	}
	p.round = min(max(millis(1000*roundRequests/max(rate, 1)).Round(loadInterval), minRound), maxRound)
	if plan.Duration > 0 && plan.Duration < p.round {
		p.round = max(plan.Duration.Round(loadInterval), loadInterval)
		p.warmup = min(p.warmup, p.round/3)
	}
	if plan.Warmup != nil {
		p.coldWarmup = max(*plan.Warmup, p.warmup)
	}
	return p
}

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func (p pace) describe() string {
	if p.step.Rate > 0 {
		return fmt.Sprintf("%s req/s offered", units.Number(p.step.Rate*p.perArrival))
	}
	return units.Count(float64(p.step.Users), "user")
}

func (p pace) block(o order, rounds int) load.Step {
	step := p.step
	if step.Duration, step.Warmup = time.Duration(rounds)*p.round, p.warmup; o.restarts {
		step.Warmup = p.coldWarmup
	}
	return step
}

func (p pace) timeOf(o order) (total time.Duration) {
	for _, rounds := range o.rounds {
		step := p.block(o, rounds)
		if total += step.Warmup + step.Duration + p.drain; o.restarts {
			total += restartTime
		}
	}
	return total
}

// shortLoad is for diagnosing again: the top load, and a quarter of it.
func (p pace) shortLoad(plan scenario.Load) scenario.Load {
	short := scenario.Load{Duration: 2 * p.round, Warmup: &p.warmup, Timeout: plan.Timeout, Connections: plan.Connections, Arrivals: plan.Arrivals}
	switch users := p.step.Users; {
	case p.step.Rate > 0:
		short.Rate = []float64{p.step.Rate}
	case users >= 8:
		short.Users = []int{users / 4, users}
	default:
		short.Users = []int{users}
	}
	return short
}

func (p pace) timeToDiagnose() time.Duration {
	const withoutLoad = 4 * time.Second // at rest, and with one user
	return 2*(p.warmup+2*p.round) + withoutLoad
}

// blockTally sums the records of one step, and slices its measured time into rounds.
type blockTally struct {
	round           time.Duration
	sum             record.Block
	phase           record.PhaseName
	began           time.Duration
	measured, quiet time.Duration
}

func newBlockTally(round time.Duration, rounds int) *blockTally {
	return &blockTally{round: round, sum: record.Block{Rounds: make([]record.Round, rounds), Errors: map[string]int64{}}}
}

func (b *blockTally) add(r record.Record) {
	if r.On != nil {
		r = r.On.Record
	}
	switch {
	case r.Phase != nil:
		if b.phase == "" {
			b.began = r.At
		}
		b.phase, b.sum.Span = r.Phase.Name, r.At-b.began
	case b.phase == "" || b.phase == record.PhaseDone:
	case r.Tap != nil:
		b.sum.Statements += r.Tap.Statements
	case r.Load != nil:
		b.addLoad(r.Load)
	}
}

func (b *blockTally) addLoad(l *record.Load) {
	b.sum.Ended += l.EndedOK + l.EndedFailed
	round := &b.sum.Rounds[min(int((b.measured+l.Span/2)/b.round), len(b.sum.Rounds)-1)]
	if b.phase == record.PhaseMeasure && l.Span > 0 {
		if round.Span == 0 {
			round.QuietBefore = b.quiet
		}
		round.Span, round.OK, round.QuietAfter = round.Span+l.Span, round.OK+l.EndedOK, l.Quiet
		b.measured += l.Span
	}
	if l.Span > 0 {
		b.quiet = l.Quiet
	}
	for _, requests := range l.Requests {
		count := requests.OK.Count()
		b.sum.OK, round.Timed = b.sum.OK+count, round.Timed+count
		round.Latency += time.Duration(count) * requests.OK.Mean()
		for kind, n := range requests.Errors {
			b.sum.Errors[kind] += n
		}
		if requests.Dropped > 0 {
			b.sum.Errors[record.ErrorDropped] += requests.Dropped
		}
	}
}

func (b *blockTally) block() record.Block {
	b.sum.Rounds = slices.DeleteFunc(b.sum.Rounds, func(r record.Round) bool { return r.Span == 0 })
	return b.sum
}
