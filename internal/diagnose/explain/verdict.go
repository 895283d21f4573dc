package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

func (c Case) verdict(plan []model.Step) result.Verdict {
	v := result.Verdict{Alternatives: c.alternatives()}
	if c.Proof != nil && (c.Proof.Outcome == proof.Confirmed || c.Proof.Outcome == proof.Refuted) {
		v.Proved = new(c.Proof.Outcome == proof.Confirmed)
	}
	var lines []string
	if r := c.limit(); r == nil {
		v.Limit, lines = c.noLimit()
	} else {
		lines = c.name(&v, *r, plan)
	}
	if c.Withdrawn != nil {
		withdrawn := []string{
			fmt.Sprintf("The evidence pointed to %s, but the proof failed, so that verdict is withdrawn.", c.words(*c.Withdrawn).cause), c.proofSummary(),
		}
		if lines = append(lines, withdrawn...); c.limit() == nil {
			lines = withdrawn
		}
	}
	v.Confidence = c.confidence(v.Limit)
	if c.Judgement != nil {
		lines = append(lines, c.caveats()...)
	}
	v.Summary = strings.Join(lines, "\n")
	return v
}

// name fills in a verdict that has a limit, and returns its summary.
func (c Case) name(v *result.Verdict, r model.Rung, plan []model.Step) []string {
	w := c.words(r)
	v.Limit, v.Object, v.Node, v.Row, v.Evidence = r.Limit, r.Object, r.Node, c.hotRow(r), c.evidence(r)
	v.Ceiling, v.MoreReplicasHelp = new(r.PerSecond()), c.replicasHelp()
	statement := r.Statement
	if v.Background = c.culprit(r); v.Background != "" {
		statement = c.statementOf(v.Background, r)
	} else if class := c.user(r); class != nil {
		v.Request = class.Name
	}
	if statement == 0 && len(plan) > 0 && c.mended(plan[0]) != nil {
		statement = plan[0].Statement
	}
	v.Statement, v.Code = c.Statement(statement).Text, Code(c.Study, statement)
	lines := slices.Concat([]string{fmt.Sprintf("Ceiling: %s, set by %s.", c.rate(r.PerSecond()), w.cause)}, c.arithmetic(r, w), w.notes, c.causeLine(plan))
	if class, settled := c.user(r), r.Ceiling(c.Judgement.Weights); c.nameOf(class) != "" && v.Background == "" && marks.AsFast*settled < r.PerSecond() {
		lines = append(lines, fmt.Sprintf("Its queue was still growing. At its full weight of %s the ceiling is %s; a longer --duration shows that.", units.Percent(class.Weight), c.rate(settled)))
	}
	if c.Judgement.Collapsed() && v.Background == "" {
		lines = append(lines, fmt.Sprintf("That is with %s. With %s throughput fell to %s, and the evidence and predictions are for that load.",
			load(c.Best), load(c.Top), c.rate(c.Top.Peak())))
	}
	if c.Judgement.Short == model.None {
		lines = append(lines, "That is at this load. More users would still add throughput, but each spends most of its time waiting.")
	}
	if c.Judgement.Short == model.Queueing {
		lines = append(lines, c.keptUpByQueueing(r))
	}
	if len(plan) == 0 || plan[0].Forecast == nil || plan[0].Hardware {
		return lines
	}
	f := plan[0].Forecast
	v.IfLifted, v.IfLiftedLow, v.IfLiftedHigh = &f.Value, &f.Low, &f.High
	alone := c.Judgement.Predict(model.Removal(r.ID))
	switch next := alone.Next; {
	case next == nil || r.Is(model.Cores|model.Unsized|model.Guard) || v.Background != "":
	case plan[0].Change.Removes(next.ID) && !resource.IsLock(next.Limit):
	case alone.Value < marks.Grown*r.PerSecond():
		lines = append(lines, fmt.Sprintf("Lifting it alone gains little: next comes %s, at %s.", c.words(*next).label, c.rate(next.PerSecond())))
	case resource.IsLock(next.Limit) && resource.IsLock(r.Limit):
		lines = append(lines, fmt.Sprintf("A second lock stands behind it: %s, at %s.", c.words(*next).label, c.rate(next.PerSecond())))
	}
	return lines
}

// arithmetic says who uses the limit, in the units that they will find in their
// code, and how the ceiling follows from that.
func (c Case) arithmetic(r model.Rung, w words) []string {
	class, meanMS := c.user(r), r.MeanMS(r.Mix)
	equals := " = " + c.rate(r.PerSecond())
	if r.Source == model.Derived {
		equals += " (worked back from the throughput)"
	}
	free, mean := units.Number(r.Free()), units.Millis(meanMS)
	_, share := r.Uses().Most()
	switch source := c.culprit(r); {
	case source != "":
		line := fmt.Sprintf("Background work takes %s of it: %s", units.Percent(min(r.Background[source]/r.Capacity, 1)), c.sourceName(source))
		if id := c.statementOf(source, r); id != 0 {
			line += ", with " + c.quote(id)
		}
		if r.PerSecond() == 0 {
			return []string{line + ".", "No " + c.noun() + " finished meanwhile."}
		}
		return []string{line + ".", fmt.Sprintf("Requests get the rest, at %s each: %s / %s%s.", mean, free, mean, equals)}
	case w.uses == "" && c.nameOf(class) != "":
		return []string{fmt.Sprintf("%s is %s of the requests, and suffers most from it.", class.Name, units.Percent(r.Mix[class.Name]))}
	case w.uses == "":
		return nil
	case r.PerSecond() == 0:
		return []string{"No " + c.noun() + " finished: its holder never let go."}
	case c.nameOf(class) == "":
		return []string{fmt.Sprintf("Each %s %s: %s / %s%s.", c.noun(), fmt.Sprintf(w.uses, mean), free, mean, equals)}
	}
	own, weight := units.Millis(r.DemandMS[class.Name]), units.Percent(r.Mix[class.Name])
	if share >= 1-marks.Trace {
		return []string{
			fmt.Sprintf("%s is %s of the requests and all of its use.", class.Name, weight),
			fmt.Sprintf("It %s: %s / (%s × %s)%s.", fmt.Sprintf(w.uses, own), free, weight, own, equals),
		}
	}
	return []string{
		fmt.Sprintf("%s is %s of the requests and %s of their use of it. It %s.", class.Name, weight, units.Percent(share), fmt.Sprintf(w.uses, own)),
		fmt.Sprintf("With the others: %s / (%s × %s + %s)%s.", free, weight, own, units.Millis(meanMS*(1-share)), equals),
	}
}

func (c Case) keptUpByQueueing(r model.Rung) string {
	line := fmt.Sprintf("The service kept up with %s, but only by queueing", load(c.Top))
	if class := c.user(r); class != nil {
		line += fmt.Sprintf(": %s waits %s on average, beside its own %s", strings.Replace(c.each(class), "Each", "each", 1), units.Millis(c.WaitMS(class)), units.Millis(class.BareMS))
	}
	return line + ". At this rate a fix gains latency and headroom."
}

// caveats say in the verdict what lowers its confidence.
func (c Case) caveats() []string {
	var lines []string
	if c.Top.Step != c.Top.Whole {
		lines = append(lines, fmt.Sprintf("A stall is left out: this is the %s of the top step that ran steadily.", units.Millis(1000*c.Top.Seconds())))
	}
	if c.Unbalanced() && c.limit() != nil {
		lines = append(lines, fmt.Sprintf("No process explains %s of this host's %s in use, so a limit may hide there.",
			units.Number(c.Top.CPU.Strangers[resource.Idle]), count(c.Top.CPU.Busy, "core")))
	}
	if c.Watching() && len(c.System) > 1 {
		lines = append(lines, "The transactions are those of "+nodeName(c.System.Counted().Run.Node)+", the busiest server.")
	}
	if lost := c.Top.Lost; len(lost) > 0 {
		lines = append(lines, fmt.Sprintf("For a part of the top step %s could not be read.", strings.Join(lost, " and ")))
	}
	return append(lines, c.unwatchedLines()...)
}
