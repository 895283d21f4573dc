package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// noLimit says why no limit is named, and what to do next.
func (c Case) noLimit() (result.Limit, []string) {
	if damage := c.Damage(); damage != study.Intact {
		return result.Unknown, c.damage(damage)
	}
	switch pressure := c.PressureAt(c.Top); {
	case pressure != study.Slack && c.FailingAnyway():
		return result.Unknown, []string{
			fmt.Sprintf("No verdict: the requests fail (%s), whatever the load.", commonestError(c.Top)),
			"Run with --check to see the reply, and mend the request first.",
		}
	case c.Judgement.Unnamed != nil:
		return result.Unknown, c.unnamed(*c.Judgement.Unnamed)
	case pressure == study.Untold:
		return c.untold()
	case pressure == study.Saturated || c.Withdrawn != nil || c.Refusing() && len(c.Bare) > 0:
		return result.Unknown, c.unexplained()
	default:
		return result.None, c.unsaturated(pressure)
	}
}

func (c Case) damage(damage study.Damage) []string {
	switch damage {
	case study.CutShort:
		return []string{"No verdict: the run ended before a step had been measured."}
	case study.ServiceLost:
		return []string{"No verdict: the service exited during the run."}
	case study.DatabaseLost:
		lost := c.on(c.System[slices.IndexFunc(c.System, (*study.Study).Lost)].Run.Node)
		return []string{"No verdict: " + lost.serverName() + " could not be sampled for a part of the run, as when it restarts. Run again."}
	case study.Restarted:
		return []string{fmt.Sprintf("No verdict: the service stopped answering properly (%s). See whether it crashed or restarted.", commonestError(c.Top))}
	case study.NoToken:
		return []string{"No verdict: no token could be had, or no login lasted, for much of the run."}
	}
	stall := c.Stalls[slices.IndexFunc(c.Stalls, func(stall study.Stall) bool { return stall.Level == c.Top && !stall.Usual })]
	if c.Top.Whole.Ended.EndedOK+c.Top.Whole.Ended.EndedFailed == 0 && !stall.Own {
		return []string{"No verdict: no request ended at " + load(c.Top) + ".", c.hangs()}
	}
	next := "A stall is no ceiling, and too little of the step ran steadily. Run again, or give a longer --duration."
	if c.Hung() {
		next = "A stall is no ceiling. See what stopped the service."
	}
	return []string{"No verdict. " + c.stallSentence(stall), next}
}

func (c Case) hangs() string {
	return fmt.Sprintf("The service hangs: %s had no reply within the step. If it is only slow, give a longer --duration.", whole(float64(c.Top.Ended.InFlight), "request"))
}

func (c Case) unsaturated(pressure study.Pressure) []string {
	rate := c.rate(c.Top.Throughput()) // as in the table of steps
	lines := []string{fmt.Sprintf("No ceiling was reached: %s %s, at %s.", keptUp, load(c.Top), rate)}
	switch {
	case c.Top.Users == 1:
		lines[0] = fmt.Sprintf("No ceiling was reached: one user, at %s, cannot make anything queue.", rate)
	case pressure == study.Strained:
		lines[0] = fmt.Sprintf("No ceiling was reached: %s got %s, with some queueing but nothing full.", load(c.Top), rate)
	}
	if where := c.whereTimeGoes(); where != "" {
		lines = append(lines, where)
	}
	return append(lines, raiseTheLoad)
}

// whereTimeGoes splits a request's time at the top level in one sentence.
func (c Case) whereTimeGoes() string {
	totalMS := c.Top.MeanMS
	if totalMS == 0 || !c.SeesDatabase() {
		return ""
	}
	times := facts.Tally[string]{}
	for _, s := range c.System {
		for part, backends := range s.Top.DB.Parts {
			times[part] += c.Top.PerRequestMS(backends)
		}
		times[result.PartPooler] += c.Top.PerRequestMS(s.PoolerQueue(s.Top))
	}
	times = times.Times(min(facts.Ratio(totalMS, times.Sum()), 1))
	times["outside the database"] = max(totalMS-times.Sum(), 0)
	var parts []string
	for _, part := range times.Ranked() {
		if times[part] < marks.Negligible*totalMS {
			continue
		}
		name := part
		if q := c.ForeignQueue(); q != nil && facts.IsLockPart(part) {
			name = "behind another client's lock on " + shortName(q.Object)
		}
		parts = append(parts, units.Millis(times[part])+" "+name)
	}
	return fmt.Sprintf("A request takes %s: %s.", units.Millis(totalMS), strings.Join(parts, ", "))
}

// unexplained is for a saturated service in which nothing was seen to be full.
func (c Case) unexplained() []string {
	first := fmt.Sprintf("Saturated at %s, but the cause was not found.", c.rate(c.Best.Peak()))
	if c.Top.Ended.EndedOK == 0 {
		first = fmt.Sprintf("No request succeeded at %s, and the cause was not found.", load(c.Top))
	}
	var next string
	switch {
	case c.Top.Ended.EndedOK+c.Top.Ended.EndedFailed == 0 && c.Top.Ended.InFlight > 0:
		next = c.hangs()
	case c.Run.Server == nil:
		next = "No database was watched, so a lock cannot be told from the service's own limit. Give --db."
	case !c.SeesDatabase() && !c.Run.Server.Monitor:
		next = "The role cannot see other roles' activity. " + c.grantAdvice()
	case !c.SeesDatabase():
		next = "The step was too short to sample. Give it a longer --duration."
	case !c.UsesDatabase():
		next = "The load caused no work in the watched database. Check that --db names the one that the service uses."
	case c.Refusing():
		next = fmt.Sprintf("Requests fail under load (%s). The service's log should say why.", commonestError(c.Top))
	case c.BareMS == 0:
		next = "There is no bare response time to compare with. Add a step with one user that succeeds."
	case resource.UnseenCPU(c.Study):
		next = "This host's cores are full, but the service's processes were not found. Give --cpu service=URL, or run it on a host of its own."
	case c.DatabaseQueueing() >= marks.Half:
		next = fmt.Sprintf("Statements take longer under load, mostly as %s. Try --tap, and --cpu or --db-cores for a remote server.", c.Top.DB.Parts.Top())
	default:
		next = "Throughput falls as the load grows. Profile the service under this load, and try --tap."
	}
	return []string{first, next}
}

// untold is for a run without load steps, in which no queue is in sight.
func (c Case) untold() (result.Limit, []string) {
	const cannot = "Without load steps it cannot be known whether the service is saturated; `chokepoint run` can tell."
	db, inUse := c.Top.DB, c.Top.Connections.InUse
	switch {
	case c.Run.Server == nil:
		return result.Unknown, []string{
			fmt.Sprintf("No verdict: %s got %s, but one level of load cannot show a ceiling.", load(c.Top), c.rate(c.Top.Rate)),
			"Give several, as in --users 1,4,16, and give --db.",
		}
	case !c.SeesDatabase() && !c.Run.Server.Monitor:
		return result.Unknown, []string{"No verdict: the role cannot see other roles' activity.", c.grantAdvice()}
	case !c.SeesDatabase():
		return result.Unknown, []string{"No verdict: the database was not sampled for long enough.", cannot}
	case inUse >= 1 && db.Busy >= marks.Full.Middle()*inUse:
		return result.Unknown, []string{
			fmt.Sprintf("%s, with all %s busy, mostly as %s, and no queue in the database.", c.rate(c.Top.Rate), whole(inUse, "connection"), db.Parts.Top()),
			"They may be a full pool, or just as many as the load needs. " + cannot,
		}
	}
	return result.None, []string{fmt.Sprintf("Nothing queues in the database: %s, with %s busy on average.", c.rate(c.Top.Rate), count(db.Busy, "backend")), cannot}
}
