package diagnose

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// soak is one long step of random arrivals: nine "browse" to each "pay".
type soak struct {
	seconds float64
	// at gives the service's state at a second of the step.
	at   func(second float64) state
	mode record.Mode
	seed uint64
}

type state struct {
	perSecond, latencyMS, failing float64
	// payMS is added to the latency of "pay".
	payMS float64
	// frozen answers nothing, while requests wait.
	frozen bool
}

func steadyAt(perSecond float64) state { return state{perSecond: perSecond, latencyMS: 20} }

func (c soak) play(thresholds ...string) *script {
	s := newScript(record.Header{Mode: c.mode, Thresholds: thresholds}, nil)
	random := rand.New(rand.NewPCG(c.seed, 1))
	s.emit(record.Record{Step: &record.Step{Purpose: record.PurposeLoad, Rate: c.at(0).perSecond}})
	s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseMeasure}})
	for second := 0.0; second < c.seconds; second += 0.5 {
		s.at += 500 * time.Millisecond
		s.emit(record.Record{Load: c.at(second).load(random)})
	}
	s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseDrain}})
	return s
}

func (now state) load(random *rand.Rand) *record.Load {
	l := &record.Load{Span: 500 * time.Millisecond}
	if now.frozen {
		l.InFlight = 10
		return l
	}
	l.Requests = []record.Requests{{Name: "browse"}, {Name: "pay"}}
	for due := random.ExpFloat64(); due < now.perSecond/2; due += random.ExpFloat64() {
		r, ms := &l.Requests[0], now.latencyMS*math.Exp(random.NormFloat64()/2)
		if random.IntN(10) == 0 {
			r, ms = &l.Requests[1], ms+now.payMS
		}
		if r.Scheduled++; random.Float64() < now.failing {
			r.Failed.Add(time.Millisecond)
			l.EndedFailed++
			continue
		}
		r.OK.Add(time.Duration(ms * float64(time.Millisecond)))
		l.EndedOK++
		l.Named(r.Name).OK++
	}
	return l
}

// spell is a steady service that is in another state for a time.
func spell(usual, other state, from, seconds float64) func(float64) state {
	return func(second float64) state {
		if second >= from && second < from+seconds {
			return other
		}
		return usual
	}
}
