package diagnose

import (
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// unsaturated is the answer when the load did not reach a ceiling.
func (s *study) unsaturated() *answer {
	a := &answer{rung: rung{resource: result.None}}
	rate := s.rate(s.top.Throughput()) // as in the table of steps
	first := fmt.Sprintf("No ceiling was reached: the service kept up with %s, at %s.", s.top.load(), rate)
	switch {
	case s.top.Users == 1:
		first = fmt.Sprintf("No ceiling was reached: one user, at %s, cannot make anything queue.", rate)
	case s.pressure == strained:
		first = fmt.Sprintf("No ceiling was reached: %s got %s, with some queueing but nothing full.", s.top.load(), rate)
	}
	a.lines = []string{first}
	if where := s.whereTimeGoes(); where != "" {
		a.lines = append(a.lines, where)
	}
	a.lines = append(a.lines, "To find the ceiling, raise the load, or leave out --users and --rate to ramp.")
	return a
}

// whereTimeGoes splits a request's time at the top level in one sentence.
func (s *study) whereTimeGoes() string {
	totalMS := s.top.meanMS
	if totalMS == 0 || !s.seesDatabase() {
		return ""
	}
	times := tally[string]{}
	for part, backends := range s.top.db.parts {
		times[part] = min(s.top.perRequestMS(backends), totalMS)
	}
	times["outside the database"] = max(totalMS-times.sum(), 0)
	var parts []string
	for _, part := range times.ranked() {
		if times[part] < 0.05*totalMS {
			continue
		}
		name := part
		if q := s.foreignQueue(); q != nil && isLockPart(part) {
			name = "behind another client's lock on " + shortName(q.object)
		}
		parts = append(parts, units.Millis(times[part])+" "+name)
	}
	return fmt.Sprintf("A request takes %s: %s.", units.Millis(totalMS), strings.Join(parts, ", "))
}

// unexplained is the answer when no rule found a cause. It says what to try.
func (s *study) unexplained() *answer {
	if s.pressure == untold {
		return s.untold()
	}
	first := fmt.Sprintf("Saturated at %s, but the cause was not found.", s.rate(s.peak))
	if s.top.Ended.EndedOK == 0 {
		first = fmt.Sprintf("No request succeeded at %s, and the cause was not found.", s.top.load())
	}
	var next string
	switch {
	case s.top.Ended.EndedOK+s.top.Ended.EndedFailed == 0 && s.top.Ended.InFlight > 0:
		next = fmt.Sprintf("The service hangs: %s had no reply within the step. If it is only slow, give a longer --duration.", whole(float64(s.top.Ended.InFlight), "request"))
	case s.run.Server == nil:
		next = "No database was watched, so a lock cannot be told from the service's own limit. Give --db."
	case !s.seesDatabase() && !s.run.Server.Monitor:
		next = "The role cannot see other roles' activity. " + s.grantAdvice()
	case !s.seesDatabase():
		next = "The step was too short to sample. Give it a longer --duration."
	case !s.usesDatabase():
		next = "The load caused no work in the watched database. Check that --db names the one that the service uses."
	case s.refusing():
		next = fmt.Sprintf("Requests fail under load (%s). The service's log should say why.", commonestError(s.top))
	case s.bareMS == 0:
		next = "There is no bare response time to compare with. Add a step with one user that succeeds."
	case s.unseenCPU():
		next = "This host's cores are full, but the service's processes were not found. Run it on a host of its own."
	case s.databaseQueueing() >= 0.5:
		next = fmt.Sprintf("Statements take longer under load, mostly as %s. Try --tap, and --db-cores for a remote server.", s.top.db.parts.top())
	default:
		next = "Throughput falls as the load grows. Profile the service under this load, and try --tap."
	}
	return unknown(first, next)
}

// untold is the answer when there were no load steps, and no queue is in sight.
func (s *study) untold() *answer {
	const cannot = "Without load steps it cannot be known whether the service is saturated; `chokepoint run` can tell."
	db := s.top.db
	switch {
	case s.run.Server == nil:
		return unknown(fmt.Sprintf("No verdict: %s got %s, but one level of load cannot show a ceiling.", s.top.load(), s.rate(s.top.rate)),
			"Give several, as in --users 1,4,16, and give --db.")
	case !s.seesDatabase() && !s.run.Server.Monitor:
		return unknown("No verdict: the role cannot see other roles' activity.", s.grantAdvice())
	case !s.seesDatabase():
		return unknown("No verdict: the database was not sampled for long enough.", cannot)
	case db.inUse >= 1 && db.busy >= 0.8*db.inUse:
		return unknown(fmt.Sprintf("%s, with all %s busy, mostly as %s, and no queue in the database.",
			s.rate(s.top.rate), whole(db.inUse, "connection"), db.parts.top()),
			"They may be a full pool, or just as many as the load needs. "+cannot)
	}
	return &answer{rung: rung{resource: result.None}, lines: []string{
		fmt.Sprintf("Nothing queues in the database: %s, with %s busy on average.", s.rate(s.top.rate), count(db.busy, "backend")), cannot,
	}}
}

func (s *study) grantAdvice() string {
	return fmt.Sprintf(`Run: GRANT pg_monitor TO "%s";`, strings.ReplaceAll(s.run.Server.Role, `"`, `""`))
}
