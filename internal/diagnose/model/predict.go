package model

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Forecast is the throughput after a change, on the same hardware.
type Forecast struct {
	Estimate
	// Next is the ceiling that then binds; nil when the load does.
	Next *Rung
}

// outlook picks one end of every range, or the likeliest value.
type outlook int

const (
	worst outlook = iota
	likely
	best
)

// gain picks from the range of something good; a zero range stands for 1.
func (o outlook) gain(e Estimate) float64 {
	if e == (Estimate{}) {
		return 1
	}
	return [...]float64{e.Low, e.Value, e.High}[o]
}

// cost picks from the range of something bad.
func (o outlook) cost(e Estimate) float64 {
	if e == (Estimate{}) {
		e = Estimate{1 - marks.Noise, 1, 1 + marks.Noise}
	}
	return (best - o).gain(e)
}

// Predict is the one predictor: the least of what the load can offer and of the
// ceilings that remain, less what queueing costs where those two are close. It
// returns nil when a request's own time was not measured.
func (j *Judgement) Predict(changes ...Change) *Forecast {
	if weighted(j.BareMS, j.Weights).Sum() == 0 {
		return nil
	}
	f := &Forecast{}
	f.Value, f.Next = j.bound(changes, likely)
	f.Low, _ = j.bound(changes, worst)
	f.High, _ = j.bound(changes, best)
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Load != nil || c.Grows != 0 && c.Factor < 1 }) {
		// Nothing was taken away, so what was measured is still possible.
		reached := j.reached()
		f.Value = max(f.Value, reached)
		f.Low = max(f.Low, reached*(1-marks.Noise))
	}
	f.Estimate = f.narrowed()
	return f
}

// narrowed returns a range that holds the value. A very wide one says nothing, so
// it keeps the part that is nearest the value.
func (e Estimate) narrowed() Estimate {
	e.Low, e.High = min(e.Low, e.Value), max(e.High, e.Value)
	if e.High > marks.WidestRange*e.Low {
		e.Low = min(max(e.Low, e.Value/math.Sqrt(marks.WidestRange)), e.High/marks.WidestRange)
		e.High = max(math.Nextafter(e.Low*marks.WidestRange, 0), e.Value)
	}
	return e
}

// Collapsed reports whether the top load got clearly less done than a lighter one.
func (m *Model) Collapsed() bool { return marks.AsFast*m.Top.Rate < m.Best.Rate }

// reached is what the top load gets without any change.
func (j *Judgement) reached() float64 {
	if j.Limit == nil || j.Load.Arrivals > 0 || j.Collapsed() && j.Limit.Is(Cores) {
		return j.Top.Rate
	}
	return j.Limit.PerSecond()
}

func (j *Judgement) bound(changes []Change, o outlook) (perSecond float64, next *Rung) {
	load, yield := j.Load, 1.0
	for _, c := range changes {
		if yield *= o.gain(c.Yield); c.Load != nil {
			load = *c.Load
		}
	}
	offered := load.Arrivals
	if load.Users > 0 {
		responseMS := changed(Rung{Resource: Resource{DemandMS: j.BareMS, Costs: Response}, LoneMS: j.BareMS}, changes, o).MeanMS(j.Weights)
		offered = 1000 * load.Users / (responseMS*o.cost(j.drawError()) + load.ThinkMS)
	}
	lowest := math.Inf(1)
	for _, r := range j.remaining(changes, o) {
		if ceiling := r.PerSecond() / o.cost(r.Error); r.MeanMS(r.Mix) > 0 && ceiling < lowest {
			lowest, next = ceiling, &r
		}
	}
	perSecond = min(offered, lowest)
	// Users who come at random sometimes collide, and sometimes leave it idle.
	if varies := len(j.Weights) > 1 || next != nil && next.Is(Cores); varies && next != nil && load.Users > 0 && o != best {
		sharp := o.gain(Estimate{marks.BluntKnee, marks.Knee, 0})
		perSecond = math.Pow(math.Pow(offered, -sharp)+math.Pow(lowest, -sharp), -1/sharp)
	}
	if offered <= lowest {
		next = nil
	}
	return perSecond * yield, next
}

// drawError is the range of a response time: a mix's depends on the draw too.
func (j *Judgement) drawError() Estimate {
	if len(j.Weights) > 1 {
		return Estimate{1 - marks.DrawNoise, 1, 1 + marks.DrawNoise}
	}
	return Estimate{}
}

// remaining returns the rungs after the changes.
func (j *Judgement) remaining(changes []Change, o outlook) []Rung {
	rungs := slices.Clone(j.Ladder)
	for _, r := range j.Resources {
		if r.Is(Suspected) && o == worst {
			rungs = append(rungs, Rung{Resource: r, Mix: j.Weights, LoneMS: r.DemandMS})
		}
	}
	rungs = slices.DeleteFunc(rungs, func(r Rung) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return c.Removes(r.ID) })
	})
	for i, r := range rungs {
		if r.Is(Cores) {
			r.DemandMS = r.DemandMS.Times(1 / j.ease)
		}
		after := changed(r, changes, o)
		if after.Ceiling(r.Mix) != r.PerSecond() {
			rungs[i].Mix = j.Weights
		}
		// What is left of a request gets cheaper still when many more pass: they find
		// warm caches, and share wake-ups. A long computation gains nothing by that.
		if gain := facts.Ratio(after.Ceiling(r.Mix), r.PerSecond()); r.Is(Cores) && r.Sure > 0 && gain > 1 && after.Capacity == r.Capacity {
			short := min(facts.Ratio(marks.WakeMS, after.MeanMS(r.Mix)), 1)
			after.DemandMS = after.DemandMS.Times(math.Pow(gain, -short*o.gain(Estimate(marks.Economy))))
		}
		if rungs[i].Resource = after; r.Error == (Estimate{}) {
			rungs[i].Error = j.drawError()
		}
	}
	return rungs
}

// changed applies changes to a rung. A saving is a part of the demand as it was
// estimated, so it keeps that part of one that the throughput has corrected.
func changed(rung Rung, changes []Change, o outlook) Resource {
	r := rung.Resource
	before := r.DemandMS
	r.DemandMS, r.Background = before.Times(1), r.Background.Times(1)
	for _, c := range withTwins(changes) {
		effect, savings := o.gain(c.Effect), c.Saved
		if o == best {
			savings = slices.Concat(savings, c.AtBest)
		}
		for class := range before {
			savedMS := c.Shortened[c.name(r.ID)][class] * before[class]
			for _, saving := range savings {
				if saving.Costs&c.costs(r) != 0 {
					savedMS += saving.MS[class] * facts.Ratio(before[class], rung.LoneMS[class])
				}
			}
			r.DemandMS[class] = max(r.DemandMS[class]-effect*savedMS, marks.LeastLeft*before[class])
		}
		for _, source := range c.Calmed {
			delete(r.Background, source)
		}
		if c.Freed == c.name(r.ID) {
			clear(r.Background)
		}
		if c.grows(r) {
			r.Capacity *= c.Factor
		}
	}
	return r
}
