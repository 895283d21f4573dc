package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	meterWidth = 16
	topWaits   = 3
)

// frame is the lines that are redrawn: the step, its figures and the waits.
func (p *progress) frame(t Terminal, now time.Time) []string {
	lines := []string{t.paint(bold, p.titled(p.stepName())) + gutter + p.clock(t, now)}
	if figures := view.Join(gutter, p.recentRate(), p.p95(), t.paint(red, p.failures())); figures != "" {
		lines = append(lines, gutter+figures)
	}
	if waits := p.topWaits(); waits != "" {
		lines = append(lines, gutter+t.paint(faint, "backends: ")+waits)
	}
	return lines
}

// stepLine sums up a finished step.
func (p *progress) stepLine() string {
	var rate string
	if p.loaded {
		rate = units.Number(perSecond(p.endedOK, p.measured)) + " req/s"
	} else if p.firstCommit != nil {
		rate = units.Number(p.commitRate(*p.firstCommit)) + " tx/s"
	}
	return p.titled(view.Join(": ", p.stepName(), view.Join(", ", rate, p.p95(), p.failures())))
}

func (p *progress) titled(text string) string {
	return view.Clean(view.Join(" · ", p.title, text))
}

func (t *tally) stepName() string {
	switch {
	case !t.begun && (len(t.waits) > 0 || len(t.commits) > 0):
		return "watching"
	case !t.begun:
		return "starting"
	case t.step.Purpose == record.PurposeRest:
		return "the database at rest"
	case t.step.Purpose == record.PurposeBaseline:
		return "one user, for the bare response time"
	case t.step.Purpose == record.PurposeProbe:
		return "probing " + t.step.Probe
	case t.step.Purpose == record.PurposeSetup:
		return "more users make the setup"
	case t.step.Purpose == record.PurposeSettle:
		return "after the load"
	case t.step.Purpose == record.PurposeTrial:
		return "trying a fix"
	case t.step.Purpose == record.PurposeSearch && t.step.Rate > 0:
		return fmt.Sprintf("searching, %s a second at random", units.Number(t.step.Rate))
	case t.step.Purpose == record.PurposeSearch:
		return "letting the queues drain"
	case t.step.Proof != nil:
		return "proof, " + string(t.step.Proof.Arm)
	case t.step.Rate > 0:
		return fmt.Sprintf("step %d, %s req/s offered", t.number, units.Number(t.step.Rate))
	case t.step.Users > 0:
		return fmt.Sprintf("step %d, %s", t.number, units.Count(float64(t.step.Users), "user"))
	}
	return "watching"
}

// clock shows the time left in the phase or, with no plan, the time spent in it.
func (t *tally) clock(term Terminal, now time.Time) string {
	if t.phaseFrom.IsZero() || t.phase == record.PhaseDone {
		return ""
	}
	var name string
	var planned time.Duration
	switch t.phase {
	case record.PhaseWarmup:
		name, planned = "warming up", t.step.Warmup
	case record.PhaseMeasure:
		planned = t.step.Duration
	case record.PhaseDrain:
		name = "waiting for the last replies"
	}
	spent := now.Sub(t.phaseFrom)
	if planned <= 0 {
		return view.Join(", ", name, spent.Truncate(time.Second).String())
	}
	spent = min(spent, planned)
	left := time.Duration(math.Ceil((planned - spent).Seconds())) * time.Second
	text := view.Join(", ", name, left.String()+" left")
	if term.width() < minLabelledWidth {
		return text
	}
	done := int(meterWidth * spent.Seconds() / planned.Seconds())
	return term.paint(blue, strings.Repeat("█", done)) + term.paint(faint, strings.Repeat("░", meterWidth-done)) + gutter + text
}

func (t *tally) recentRate() string {
	if t.loaded {
		var ended int64
		var span time.Duration
		for _, load := range t.ended {
			ended, span = ended+load.value.EndedOK, span+load.value.Span
		}
		return units.Padded(perSecond(ended, span)) + " req/s"
	}
	if len(t.commits) < 2 {
		return ""
	}
	return units.Padded(t.commitRate(t.commits[0])) + " tx/s"
}

func (t *tally) p95() string {
	if len(t.latency) == 0 {
		return ""
	}
	return "p95 " + units.Millis(t.latency.Quantile(0.95).Seconds()*1000)
}

func (t *tally) failures() string {
	var failed, dropped string
	if errors := view.Errors(t.errors); errors != "" {
		failed = "failed: " + view.Clean(errors)
	}
	if t.dropped > 0 {
		dropped = units.Integer(t.dropped) + " dropped"
	}
	return view.Join(", ", failed, dropped)
}

// topWaits gives the mean number of backends in each of the commonest states.
func (t *tally) topWaits() string {
	if len(t.waits) == 0 {
		return ""
	}
	means := map[string]float64{}
	for node, samples := range t.waits {
		for _, sample := range samples {
			for name, n := range sample.value {
				means[view.Join(" ", name, view.On(node))] += n / float64(len(samples))
			}
		}
	}
	var parts []string
	for _, name := range view.First(view.MostFirst(means), topWaits) {
		parts = append(parts, fmt.Sprintf("%.1f %s", means[name], view.Clean(name)))
	}
	if len(parts) == 0 {
		return "all idle"
	}
	return strings.Join(parts, ", ")
}
