package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// queue is some servers with one line before them, on virtual time.
type queue struct {
	name        string
	servers     int
	serviceMS   float64
	exponential bool
	boundMS     float64
}

// p95MS sends random arrivals after a warm-up, and also returns when the last reply came.
func (q queue) p95MS(random *rand.Rand, rate, warmup, seconds float64) (ms, ended float64) {
	var arrivals []float64
	for range int(rate * warmup) {
		arrivals = append(arrivals, warmup*random.Float64())
	}
	for range int(math.Ceil(rate * seconds)) {
		arrivals = append(arrivals, warmup+seconds*random.Float64())
	}
	slices.Sort(arrivals)
	free := make([]float64, q.servers)
	var latencies []float64
	for _, at := range arrivals {
		work, next := q.serviceMS/1000, slices.Index(free, slices.Min(free))
		if q.exponential {
			work *= random.ExpFloat64()
		}
		if free[next] = max(free[next], at) + work; at >= warmup {
			latencies = append(latencies, 1000*(free[next]-at))
		}
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*95/100], max(slices.Max(free), warmup+seconds)
}

func (q queue) ceiling() float64 { return 1000 * float64(q.servers) / q.serviceMS }

func (q queue) capacity() float64 {
	low, high := 0.0, q.ceiling()
	for range 9 {
		rate := (low + high) / 2
		if ms, _ := q.p95MS(rand.New(rand.NewPCG(1, 1)), rate, 100/rate, 50_000/rate); ms < q.boundMS {
			low = rate
		} else {
			high = rate
		}
	}
	return low
}

const searchTime = 150 * time.Second

func spaceFor(ceiling float64) Space {
	return Space{Ceiling: ceiling, Lightest: ceiling / 20, Highest: 4 * ceiling, Time: searchTime, Overhead: time.Second, Rarest: 1}
}

// conduct runs a search. measure returns a step's strain, and the seconds that it took.
func conduct(s Space, measure func(Step) (strain, seconds float64)) (points []Point, took time.Duration) {
	for {
		step, more := s.Next(points, s.Time-took)
		if !more {
			return points, took
		}
		strain, seconds := measure(step)
		took += time.Duration(seconds * float64(time.Second))
		points = append(points, Point{Rate: step.Rate, Seconds: step.Duration.Seconds(), Long: step.Long, Held: strain < 1, Strain: strain})
	}
}

func TestTheSearchFindsAQueuesCapacityInTime(t *testing.T) {
	for _, q := range []queue{
		{"one server of 5 ms", 1, 5, false, 25},
		{"one slow server", 1, 40, false, 250},
		{"one exponential server", 1, 5, true, 50},
		{"one slow exponential server", 1, 20, true, 200},
		{"a pool", 8, 40, false, 80},
		{"an exponential pool", 4, 30, true, 200},
	} {
		t.Run(q.name, func(t *testing.T) {
			const runs = 40
			truth, within, confirmed := q.capacity(), 0, 0
			var errors []float64
			for seed := range uint64(runs) {
				random := rand.New(rand.NewPCG(seed, 2))
				// The ramp's ceiling is an estimate too.
				points, took := conduct(spaceFor(q.ceiling()*(1+0.08*random.NormFloat64())), func(step Step) (float64, float64) {
					ms, ended := q.p95MS(random, step.Rate, 1, step.Duration.Seconds())
					return ms / q.boundMS, ended
				})
				answer := Conclude(points)
				if took > searchTime+2*time.Second || answer.Held == nil || answer.Failed == nil {
					t.Fatalf("seed %d took %v for %+v", seed, took, points)
				}
				errors = append(errors, answer.Held.Rate/truth-1)
				if math.Abs(answer.Held.Rate/truth-1) <= 0.1 {
					within++
				}
				if answer.Confirmed() {
					confirmed++
				}
			}
			slices.Sort(errors)
			t.Logf("capacity %.1f; errors %.3f, %.3f, %.3f; %d within a tenth, %d confirmed", truth, errors[runs/20], errors[runs/2], errors[runs-runs/20], within, confirmed)
			if within < runs*85/100 || confirmed < runs*3/4 {
				t.Errorf("of %d searches %d came within a tenth, and %d were confirmed", runs, within, confirmed)
			}
		})
	}
}

// cliff holds easily under a rate, and not at all from there.
func cliff(at float64) func(Step) (float64, float64) {
	return func(step Step) (float64, float64) {
		if step.Rate < at {
			return 0, step.Duration.Seconds() + 1
		}
		return math.Inf(1), step.Duration.Seconds() + 1
	}
}

func TestACliffIsFoundWhereverItIs(t *testing.T) {
	for at := 70.0; at < 3900; at *= 1.13 {
		points, _ := conduct(spaceFor(1000), cliff(at))
		if a := Conclude(points); !a.Confirmed() || a.Held.Rate >= at || a.Held.Rate < 0.9*at || a.Failed.Rate < at {
			t.Errorf("a cliff at %.0f gave %+v and %+v, by %+v", at, a.Held, a.Failed, points)
		}
	}
}

func TestTheSearchStaysWithinItsRates(t *testing.T) {
	s := spaceFor(100)
	s.Highest = 123.6
	points, _ := conduct(s, cliff(math.Inf(1)))
	if a := Conclude(points); a.Failed != nil || !a.Confirmed() || a.Held.Rate != s.Highest {
		t.Errorf("a service without a limit gave %+v", points)
	}
	points, _ = conduct(s, cliff(0))
	if a := Conclude(points); a.Held != nil || a.Failed.Rate != s.Lightest || !a.Failed.Long {
		t.Errorf("a service that meets nothing gave %+v", points)
	}
}

func TestAGoalNearTheAnswerIsItselfTried(t *testing.T) {
	for _, at := range []float64{800.5, 800.3} {
		s := spaceFor(1000)
		s.Goal = 800.4
		points, _ := conduct(s, cliff(at))
		if met := Conclude(points).Held.Rate >= s.Goal; met != (at > s.Goal) {
			t.Errorf("with a cliff at %v the goal is met: %v, by %+v", at, met, points)
		}
	}
}

func TestOneUnluckyStepDoesNotEndTheClimb(t *testing.T) {
	unlucky, honest := true, cliff(900)
	points, _ := conduct(spaceFor(1000), func(step Step) (float64, float64) {
		strain, seconds := honest(step)
		if unlucky {
			strain, unlucky = math.Inf(1), false
		}
		return strain, seconds
	})
	if a := Conclude(points); a.Held.Rate < 810 {
		t.Errorf("one hiccup at %v gave %v, by %+v", points[0].Rate, a.Held.Rate, points)
	}
}

func TestVoidStepsDecideNothingAndEndTheSearchAtLast(t *testing.T) {
	s := spaceFor(100)
	var points []Point
	for step, more := s.Next(nil, s.Time); more; step, more = s.Next(points, s.Time) {
		points = append(points, Point{Rate: step.Rate, Seconds: 1, Void: true})
	}
	if a := Conclude(points); a != (Answer{}) || len(points) != maxSteps {
		t.Errorf("%d void steps gave %+v", len(points), a)
	}
}
