package k6

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	maxSteps  = 12
	rampSteps = 4
	maxWarmup = 2 * time.Second
)

// stage is a stretch of the test at about one level of load.
type stage struct {
	readings []reading
	// flat is set for a plateau, as opposed to a piece of a ramp.
	flat bool
}

// step is a stage as it will be recorded. It is measured from from to to.
type step struct {
	record.Step
	from, to time.Duration
	flat     bool
}

func (g stage) level() float64 {
	var sum float64
	for _, r := range g.readings {
		sum += r.level
	}
	return sum / float64(len(g.readings))
}

// planSteps returns at least one step, in order and without overlap.
func planSteps(s *survey) []step {
	atRate := s.arrivesAtARate()
	readings, same := s.userReadings(), func(a, b float64) bool { return a == b }
	if atRate {
		// An arrival near the edge of a second may fall on either side.
		readings, same = s.rateReadings(), func(a, b float64) bool { return math.Abs(a-b) <= max(1, 0.05*a) }
	}
	stages := mergeStages(findStages(readings, same))

	var steps []step
	var previousEnd time.Duration
	for i, g := range stages {
		p := step{from: max(g.readings[0].from, previousEnd), to: g.readings[len(g.readings)-1].to, flat: g.flat}
		if g.flat && !atRate {
			nextStart := s.last
			if i+1 < len(stages) {
				nextStart = stages[i+1].readings[0].from
			}
			p.from, p.to = s.extend(p.from, max(previousEnd, s.first), g.level()), s.extend(p.to, nextStart, g.level())
		}
		if p.to > p.from && s.describe(&p, g.level(), atRate) {
			steps, previousEnd = append(steps, p), p.to
		}
	}
	if len(steps) == 0 {
		// The test was too short for k6's one reading a second.
		p := step{from: s.first, to: max(s.last, s.first+1)}
		sum := s.sum(0, s.length)
		s.describe(&p, float64(max(sum.iterating, sum.requesting))/float64(p.to-p.from), atRate)
		steps = append(steps, p)
	}
	return steps
}

// describe fills in a step's load and takes its warm-up off. It returns false
// if there was no load.
func (s *survey) describe(p *step, users float64, atRate bool) bool {
	whole := s.sum(p.from, p.to)
	span := p.to - p.from
	p.Purpose = record.PurposeLoad
	if atRate {
		p.Rate = threeDigits((whole.iterations + whole.dropped) * s.requestsPerIteration() / span.Seconds())
	}
	if p.Rate == 0 {
		// With http.batch a user has several requests under way, each a user to the service.
		if inFlight := float64(whole.requesting) / float64(span); inFlight > 1.25*users {
			users = inFlight
		}
		p.Users = max(int(math.Round(users)), 1)
	} else if whole.dropped > 0 {
		for _, r := range s.users {
			p.Connections = max(p.Connections, int(r.level))
		}
	}
	if p.flat {
		p.from += min(span/5, maxWarmup)
	}
	p.Duration = p.to - p.from
	return whole.requesting > 0 || whole.requests > 0
}

func threeDigits(x float64) float64 {
	if x <= 0 {
		return 0
	}
	scale := math.Pow(10, 2-math.Floor(math.Log10(x)))
	return math.Round(x*scale) / scale
}

// extend moves a plateau's edge towards limit for as long as that many users
// were in an iteration. vus alone would lose up to a second at each end.
func (s *survey) extend(edge, limit time.Duration, users float64) time.Duration {
	for range time.Second / slotWidth {
		next := edge + min(max(limit-edge, -slotWidth), slotWidth)
		if next == edge {
			break
		}
		from, to := min(edge, next), max(edge, next)
		if iterating := float64(s.sum(from, to).iterating) / float64(to-from); math.Abs(iterating-users) > 0.1*users {
			break
		}
		edge = next
	}
	return edge
}

// findStages picks out the plateaus, and cuts each rise between them into pieces.
func findStages(readings []reading, same func(a, b float64) bool) []stage {
	var stages []stage
	rampStart := 0
	for i := 0; i < len(readings); {
		level, end := readings[i].level, i+1
		for end < len(readings) && same(level, readings[end].level) {
			end++
		}
		// Two equal readings also occur in a slow ramp, where the neighbours are
		// close. One user is kept regardless: it gives the bare response time.
		near := func(j int) bool {
			return j >= 0 && j < len(readings) && math.Abs(readings[j].level-level) <= max(1, 0.15*level)
		}
		if end-i >= 3 || end-i == 2 && (level == 1 || !near(i-1) || !near(end)) {
			stages = append(stages, cutRamp(readings[rampStart:i])...)
			if plateau := (stage{readings[i:end], true}); plateau.level() > 0 {
				stages = append(stages, plateau)
			}
			rampStart = end
		}
		i = end
	}
	stages = append(stages, cutRamp(readings[rampStart:])...)
	if len(stages) == 0 && len(readings) >= 3 {
		return []stage{{readings: readings}}
	}
	return stages
}

// cutRamp leaves out what follows the peak: on the way down, the service is
// still working off the queue of a higher load.
func cutRamp(readings []reading) []stage {
	peak := 0
	for i, r := range readings {
		if r.level >= readings[peak].level {
			peak = i
		}
	}
	count := min((peak+1)/3, rampSteps)
	stages := make([]stage, count)
	for i := range stages {
		stages[i].readings = readings[i*(peak+1)/count : (i+1)*(peak+1)/count]
	}
	return stages
}

// mergeStages joins the neighbours that differ least until few enough are
// left: a slow ramp is a plateau for every user that it adds.
func mergeStages(stages []stage) []stage {
	for len(stages) > maxSteps {
		best, least := 0, math.Inf(1)
		for i, a := range stages[:len(stages)-1] {
			b := stages[i+1]
			// A long plateau is what the test was written for, so it is merged last.
			blur := math.Abs(math.Log((a.level()+0.1)/(b.level()+0.1))) * float64(len(a.readings)+len(b.readings))
			if blur < least {
				best, least = i, blur
			}
		}
		stages[best] = stage{readings: slices.Concat(stages[best].readings, stages[best+1].readings)}
		stages = slices.Delete(stages, best+1, best+2)
	}
	return stages
}
