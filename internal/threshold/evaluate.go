package threshold

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// Evaluate judges a run. Throughput is judged at its best step, since the low
// steps of a ladder are slow on purpose; anything else must hold at every step.
// A statistic that is missing fails: a service that answers nothing has no p95.
func (t Threshold) Evaluate(r *result.Result) result.Threshold {
	if len(r.Steps) == 0 {
		return result.Threshold{Text: t.Text, Detail: "no step was measured"}
	}
	if t.kind == Statements {
		return t.statementsOutcome(t.ofStatements(r))
	}
	all := make([]judged, len(r.Steps))
	for i, step := range r.Steps {
		all[i] = judged{t.At(r, step), step, i}
	}
	// The first to break is the lightest, in whatever order the steps were run.
	slices.SortStableFunc(all, func(a, b judged) int { return a.step.CompareLoad(b.step) })
	broke := slices.IndexFunc(all, func(j judged) bool { return !j.Holds })
	if t.kind == Throughput || broke < 0 {
		return t.outcome(t.decisive(all))
	}
	outcome := t.outcome(all[broke])
	outcome.BrokeAt = all[broke].figure()
	lighter := slices.IndexFunc(all, func(j judged) bool { return j.step.CompareLoad(all[broke].step) == 0 })
	switch {
	case lighter > 0:
		held := all[lighter-1]
		outcome.HeldAt = held.figure()
		outcome.Detail += fmt.Sprintf("; it last held %s (%s)", held.where(), t.format(held.Value)+t.despite(held))
	case all[broke].step.CompareLoad(all[len(all)-1].step) < 0:
		outcome.Detail += "; no lighter load was tried"
	}
	if worst := t.decisive(all); worst.index != all[broke].index && worst.Missing == "" {
		outcome.Detail += fmt.Sprintf("; at worst %s %s", t.format(worst.Value), worst.where())
	}
	return outcome
}

// judged is a step with its reading.
type judged struct {
	Reading
	step  result.Step
	index int
}

// decisive is the step with the worst figure, or with the best throughput. It
// has no figure only if none has.
func (t Threshold) decisive(all []judged) judged {
	pick := all[0]
	for _, j := range all[1:] {
		outweighs := t.Worse(j.Reading, pick.Reading)
		if t.kind == Throughput {
			outweighs = j.Value > pick.Value
		}
		if j.Missing == "" && (outweighs || pick.Missing != "") {
			pick = j
		}
	}
	return pick
}

// Figure is the detail of one step, for a sentence that has already said which.
func (t Threshold) Figure(step result.Step) string {
	return t.outcomeAt(judged{Reading: t.At(&result.Result{}, step), step: step}, "").Detail
}

func (t Threshold) outcome(j judged) result.Threshold { return t.outcomeAt(j, " "+j.where()) }

func (t Threshold) outcomeAt(j judged, where string) result.Threshold {
	outcome := result.Threshold{Text: t.Text, Passed: j.Holds, Request: j.Request}
	w, _ := t.stretch(j.step)
	if w.Seconds > 0 {
		outcome.When = &w.Period
		where += fmt.Sprintf(", in the %s from %s into the run", clock(w.Seconds), clock(w.AtSeconds))
	} else if t.Window > 0 && j.Missing == "" {
		where += fmt.Sprintf(", over the whole step of %s", clock(j.step.Seconds))
	}
	subject := t.statistic
	if t.kind == Gauge {
		subject = map[bool]string{true: "growth of "}[t.statistic == growth] + t.Gauge
	}
	if j.Missing != "" {
		outcome.Detail = fmt.Sprintf("no %s%s: %s", subject, where, j.Missing)
		return outcome
	}
	outcome.Detail = fmt.Sprintf("%s was %s%s", subject, t.format(j.Value), where)
	if g, _ := j.step.Gauge(t.Gauge); t.statistic == growth && j.Value == 0 && g.NoisePerSecond > 0 {
		outcome.Detail += fmt.Sprintf(" (its swings could hide %s)", t.format(g.NoisePerSecond*t.seconds))
	}
	if j.Request != t.Request {
		own := named(w.Requests, j.Request)
		outcome.Detail += fmt.Sprintf(", and %s for %s", t.format(t.ofRequests(own.Figures, 0, false).Value), j.Request)
	}
	outcome.Detail += t.despite(j)
	return outcome
}

// despite names the request that alone would break a threshold which the mix meets.
func (t Threshold) despite(j judged) string {
	if !j.Holds || t.Request != "" || t.kind != Latency && t.unit != "%" {
		return ""
	}
	w, _ := t.stretch(j.step)
	worst := j.Reading
	for _, r := range w.Requests {
		own := t.ofRequests(r.Figures, 0, false)
		if own.Request = r.Name; own.Missing == "" && r.Scheduled >= t.LeastRequests() && t.Worse(own, worst) {
			worst = own
		}
	}
	if worst.Holds {
		return ""
	}
	return fmt.Sprintf(", though %s for %s", t.format(worst.Value), worst.Request)
}

func (t Threshold) statementsOutcome(r Reading) result.Threshold {
	outcome := result.Threshold{Text: t.Text, Passed: r.Holds, Request: r.Request, Detail: "no count of statements: " + r.Missing}
	if r.Missing == "" {
		outcome.Detail = fmt.Sprintf("statements were %s for each %s", t.format(r.Value), r.Request)
	}
	return outcome
}

func (j judged) figure() *result.ThresholdStep {
	figure := &result.ThresholdStep{Step: j.index, Users: j.step.Users, Rate: j.step.Rate, Unit: j.Unit}
	if j.Missing == "" {
		figure.Value = &j.Value
	}
	return figure
}

func (j judged) where() string {
	switch {
	case j.step.Users == 1:
		return "with 1 user"
	case j.step.Users > 1:
		return fmt.Sprintf("with %d users", j.step.Users)
	case j.step.Rate > 0:
		return "at a rate of " + rounded(j.step.Rate, 3) + "/s"
	default:
		return fmt.Sprintf("in step %d", j.index+1)
	}
}

var unitWords = map[string]string{"ms": " ms", "%": "%", "/s": " a second", "/min": " a minute", "/h": " an hour"}

// format gives as many digits as show on which side of the bound a value lies.
func (t Threshold) format(value float64) string {
	digits := 3
	for ; digits < 9; digits++ {
		if shown, _ := number(rounded(value, digits)); t.holds(shown) == t.holds(value) {
			break
		}
	}
	return rounded(value, digits) + unitWords[t.unit]
}

// rounded gives so many significant digits, and every digit before the point.
func rounded(value float64, digits int) string {
	if math.Abs(value) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	value, _ = number(strconv.FormatFloat(value, 'g', digits, 64))
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func clock(seconds float64) string {
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}
