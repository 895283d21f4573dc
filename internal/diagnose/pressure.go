package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// pressure says whether a level of load was past the ceiling.
type pressure int

const (
	// slack: throughput kept up with the load.
	slack pressure = iota
	// untold: there is no lighter load to compare with. Only a queue in plain
	// sight can name a limit.
	untold
	// strained: it fell a little short, as noise can also make it. A limit needs
	// a resource that is seen to be full.
	strained
	// saturated: it fell far short, so something is full even if it is not seen.
	saturated
)

// The shortfalls, against a service in which nothing queues, from which a step
// counts as strained and as saturated. A fixed rate leaves less to chance.
const (
	strainedUsers, saturatedUsers = 0.2, 0.4
	strainedRate, saturatedRate   = 0.05, 0.12
)

func (s *study) pressureAt(l *level) pressure {
	okShare := 1.0
	if len(s.bare) > 0 {
		okShare -= s.bare[0].failedShare
	}
	switch {
	case s.watching():
		return untold
	case l.Ended.EndedOK == 0 && l.Seconds()*1000 > 2*s.bareMS && (s.bareMS > 0 || l.total.OK.Count() == 0):
		return saturated
	case l.Rate > 0:
		// Without a warm-up, nothing can end during the first response time.
		lead := max(s.bareMS-ms(l.Warmup), 0) / 1000
		due := okShare * l.Rate * (l.Seconds() - lead)
		return grade(facts.Ratio(due-float64(l.Ended.EndedOK)-2, due), strainedRate, saturatedRate)
	case l.Users == 1:
		return slack
	case s.bareMS > 0:
		// A step of few response times cannot hold a whole number of them.
		window := 1000 * l.Seconds()
		reach := 1000 * okShare * float64(l.Users) / (s.bareMS + l.thinkMS) * max(1-s.bareMS/window, 0)
		return grade(facts.Ratio(reach-l.rate, reach), strainedUsers, saturatedUsers)
	}
	lowest := l
	for _, other := range s.levels {
		if other.offered() < lowest.offered() && other.rate > 0 {
			lowest = other
		}
	}
	if lowest.Users == 0 || float64(l.Users) < 1.9*float64(lowest.Users) {
		return untold
	}
	return grade(1-l.rate/float64(l.Users)/(lowest.rate/float64(lowest.Users)), strainedUsers, saturatedUsers)
}

func grade(shortfall, strainedFrom, saturatedFrom float64) pressure {
	switch {
	case shortfall >= saturatedFrom:
		return saturated
	case shortfall >= strainedFrom:
		return strained
	}
	return slack
}

// queueing is how many of the top level's requests are queueing somewhere: N − X·R₁.
func (s *study) queueing() float64 {
	present := s.top.present
	if limit := float64(s.top.Connections); limit > 0 {
		present = min(present, limit)
	}
	return max(present-s.slots(), 0)
}

// databaseQueueing is how many of those queue inside a statement.
func (s *study) databaseQueueing() float64 {
	inStatement := func(l *level) float64 { return l.db.inStatement() }
	return max(inStatement(s.top)-s.barePerRequestMS(inStatement)*s.top.endedRate/1000, 0)
}

// refusing reports whether the service turned away more requests under load
// than with one user. Timeouts are waiting, not refusing.
func (s *study) refusing() bool {
	share := func(l *level) float64 {
		return facts.Ratio(float64(l.total.Failed.Count()), float64(l.total.Scheduled)) -
			l.errorShare(record.ErrorTimeout, record.ErrorInterrupted)
	}
	var usual float64
	if len(s.bare) > 0 {
		usual = share(s.bare[0])
	}
	return share(s.top) > usual+0.05
}
