package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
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
	v.Ceiling, v.MoreReplicasHelp, v.Statement = new(r.PerSecond()), c.replicasHelp(), c.Statement(r.Statement).Text
	if v.Background = c.culprit(r); v.Background != "" {
		v.Statement = c.Statement(c.statementOf(v.Background, r)).Text
	} else if class := c.user(r); class != nil {
		v.Request = class.Name
	}
	lines := slices.Concat([]string{fmt.Sprintf("Ceiling: %s, set by %s.", c.rate(r.PerSecond()), w.cause)}, c.arithmetic(r, w), w.notes)
	if class, settled := c.user(r), r.Ceiling(c.Judgement.Weights); c.nameOf(class) != "" && v.Background == "" && marks.AsFast*settled < r.PerSecond() {
		lines = append(lines, fmt.Sprintf("Its queue was still growing. At its full weight of %s the ceiling is %s; a longer --duration shows that.", units.Percent(class.Weight), c.rate(settled)))
	}
	if c.Judgement.Short == model.Queueing {
		lines = append(lines, c.keptUpByQueueing(r))
	}
	if len(plan) == 0 || plan[0].Forecast == nil || plan[0].Hardware {
		return lines
	}
	f := plan[0].Forecast
	v.IfLifted, v.IfLiftedLow, v.IfLiftedHigh = &f.Value, &f.Low, &f.High
	alone := c.Judgement.Predict(model.Change{Removed: []model.ID{r.ID}})
	switch next := alone.Next; {
	case next == nil || r.Is(model.Cores|model.Unsized|model.Guard) || v.Background != "":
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
	return lines
}

func (c Case) confidence(limit result.Limit) result.Confidence {
	if limit == result.Unknown || c.Withdrawn != nil {
		return result.Low
	}
	confidence := result.High
	if r := c.limit(); r != nil {
		if confidence = c.Judgement.Confidence(); c.Proof != nil && c.Proof.Outcome == proof.Confirmed {
			return result.High
		}
		if c.unclearUser(*r) {
			confidence = lower(confidence)
		}
	} else if c.PressureAt(c.Top) != study.Slack || c.ForeignQueue() != nil || c.Top.Users == 1 {
		confidence = result.Medium
	}
	if c.Disturbed() {
		confidence = lower(confidence)
	}
	return confidence
}

func lower(confidence result.Confidence) result.Confidence {
	if confidence == result.High {
		return result.Medium
	}
	return confidence
}

// unclearUser reports whether another class, or the background, uses nearly as
// much of a rung as the one that is named.
func (c Case) unclearUser(r model.Rung) bool {
	if r.Is(model.Guard) {
		return false
	}
	uses := r.Uses().Times(c.Judgement.Top.Rate / 1000)
	most, background := uses[uses.Top()], r.Background[r.Background.Top()]
	if c.culprit(r) != "" {
		return background < marks.Grown*most
	}
	delete(uses, uses.Top())
	return c.user(r) == nil || most < marks.Grown*max(uses[uses.Top()], background)
}

// alternatives lists the runners-up, and what would look the same as the limit.
func (c Case) alternatives() []result.Alternative {
	if c.Judgement == nil || c.Judgement.Short == model.None && c.limit() == nil {
		return nil
	}
	var all []result.Alternative
	add := func(limit result.Limit, object string) {
		same := func(a result.Alternative) bool { return a.Limit == limit && a.Object == object }
		if r := c.limit(); !slices.ContainsFunc(all, same) && (r == nil || r.Limit != limit || r.Object != object) {
			all = append(all, result.Alternative{Limit: limit, Object: object, Test: testOf(limit)})
		}
	}
	for _, other := range c.Judgement.Others {
		add(other.Limit, other.Object)
	}
	if r := c.limit(); r != nil {
		for _, limit := range r.Lookalikes {
			add(limit, "")
		}
	}
	return all
}

// testOf says how to tell whether a limit is the one.
func testOf(limit result.Limit) string {
	switch limit {
	case result.RowLock, result.AdvisoryLock, result.TableLock:
		return "spread the requests over many keys, or run with --tap --prove: if this lock is the limit, a delay inside its hold costs throughput"
	case result.Pool:
		return "raise only the pool's size: if throughput follows, it is the pool"
	case result.Service, result.ServiceSerial:
		return "raise only the workers, or add a replica with the pools halved: if throughput follows, it is the service"
	case result.Connecting:
		return "keep connections open, or put PgBouncer beside the service"
	case result.DBCPU:
		return "move the service and the generator off the database's cores, and see whether it fills them alone"
	case result.HostCPU, result.LoadGenerator:
		return "give the generator, the service and the database cores of their own"
	case result.WALFlush:
		return "try synchronous_commit = off in an experiment"
	}
	return "apply its fix as a variant of an experiment"
}

// replicasHelp is nil where that depends on a lock that is only suspected.
func (c Case) replicasHelp() *bool {
	likeliest, atWorst := c.Judgement.Gain(model.Change{Grows: model.WithReplicas, Factor: 2})
	if likeliest >= marks.Helps && atWorst < marks.Helps {
		return nil
	}
	return new(likeliest >= marks.Helps)
}

// wouldNotHelp asks the predictor about the changes that people make anyway.
// One that would help a runner-up is left out.
func (c Case) wouldNotHelp() []string {
	out := []string{}
	r := c.limit()
	if r == nil {
		return out
	}
	if r.Limit == result.LoadGenerator {
		return append(out, "any change to the service or the database")
	}
	usual := resource.UsualChanges(c.Study)
	usual.LargerPool.Grows, usual.LargerPool.Factor = model.WithPool, 2
	// Whatever reconnects cost, they may be inside the hold.
	reconnecting := c.Reconnects().LoadedMS >= marks.Negligible*c.BareMS && c.Churn(c.Top) > 0
	mayBe := func(limits ...result.Limit) bool {
		return slices.ContainsFunc(c.alternatives(), func(a result.Alternative) bool { return slices.Contains(limits, a.Limit) })
	}
	for _, change := range []struct {
		name string
		model.Change
		doubtful bool
	}{
		{"more replicas", model.Change{Grows: model.WithReplicas, Factor: 2}, mayBe(result.Pool, result.Service, result.ServiceSerial) || r.Kind == resource.RateLimit},
		{"a larger pool", usual.LargerPool, mayBe(result.Pool) || reconnecting},
		{"PgBouncer", usual.Pooler, mayBe(result.Connecting) || reconnecting},
		{"a larger database server", model.Change{Grows: model.WithDatabaseServer, Factor: 2},
			mayBe(result.DBCPU, result.HostCPU) || r.Owes[model.DatabaseCores] >= marks.Much || r.Limit == result.WALFlush},
	} {
		if gain, _ := c.Judgement.Gain(change.Change); gain < marks.Helps && !change.doubtful {
			out = append(out, change.name)
		}
	}
	if r.Sign == resource.Polled || r.Kind == resource.Conflicts {
		out = append(out, "more retries")
	}
	return out
}

func (c Case) ceilings() []result.Ceiling {
	ceilings := []result.Ceiling{}
	if c.Judgement == nil {
		return ceilings
	}
	for _, r := range c.Judgement.Ladder {
		// Cores that are named after their main user stand for its own too.
		if slices.ContainsFunc(ceilings, func(have result.Ceiling) bool { return have.Resource == r.Limit && r.Is(model.Cores) }) {
			continue
		}
		ceilings = append(ceilings, result.Ceiling{
			Node: r.Node, Resource: r.Limit, Object: r.Object, Label: c.words(r).label,
			Capacity: r.Capacity, Background: r.Capacity - r.Free(), DemandMS: r.MeanMS(r.Mix), PerSecond: r.PerSecond(),
			Derived: r.Source == model.Derived, Full: r.Full, Shares: c.shares(r),
		})
	}
	return ceilings
}

// shares splits a rung's use at the top level.
func (c Case) shares(r model.Rung) []result.Share {
	uses := r.Uses().Times(c.Judgement.Top.Rate / 1000)
	var shares []result.Share
	for _, name := range uses.Ranked() {
		if uses[name] > 0 && name != "" {
			shares = append(shares, result.Share{Class: name, Share: uses[name], DemandMS: r.DemandMS[name]})
		}
	}
	for _, name := range r.Background.Ranked() {
		if name != resource.Idle && r.Background[name] >= marks.Trace*r.Capacity {
			shares = append(shares, result.Share{Class: name, Background: true, Share: r.Background[name]})
		}
	}
	var sum float64
	for _, share := range shares {
		sum += share.Share
	}
	for i := range shares {
		shares[i].Share /= sum
	}
	slices.SortStableFunc(shares, func(a, b result.Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}
