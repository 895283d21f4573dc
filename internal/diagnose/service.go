package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// canBlameService reports whether the queue is known not to be in the database.
// That takes a view of a database that the service is at least connected to.
func (s *study) canBlameService() bool {
	return s.bareMS > 0 && s.pressure >= strained && s.seesDatabase() && (s.usesDatabase() || s.hasClients()) &&
		s.databaseQueueing() < min(0.5*s.queueing(), 0.5*s.top.db.busy+0.2)
}

// hasClients reports whether anybody is connected to the watched database.
func (s *study) hasClients() bool {
	return slices.ContainsFunc(s.top.Samples.List, func(sample record.Activity) bool {
		return slices.ContainsFunc(sample.Backends, func(b record.Backend) bool {
			client := s.run.Clients[b.Client]
			return client.Type == "" && s.inWatchedDatabase(client)
		})
	})
}

// rateLimit answers when the service turns the excess away with 429.
func (s *study) rateLimit() *answer {
	share := s.top.errorShare("429")
	if share < 0.05 || s.poolExplains() {
		return nil
	}
	a := &answer{
		rung:     s.fit(rung{resource: result.Service, label: "the service's rate limit", capacity: 1}),
		cause:    "the service's rate limit",
		lines:    []string{fmt.Sprintf("At %s it answered %s of the requests with 429.", s.top.load(), units.Percent(share))},
		wouldNot: []string{"a larger pool", "a larger database server", "more replicas, unless each counts on its own"},
	}
	a.remedies = []remedy{{"raise the rate limit for the test's client, to find the limit behind it", new(a.lifted())}}
	return a
}

// serviceLimit answers when requests queue in the service and nothing visible
// is full. It is an answer by elimination, so it needs plain saturation.
func (s *study) serviceLimit() *answer {
	shedding := s.refusing() && s.top.errorShare("503") > 0.5*s.top.failedShare
	if s.pressure != saturated || !s.canBlameService() || s.slots() < 0.6 || s.refusing() && !shedding || s.unseenCPU() {
		return nil
	}
	slots := math.Round(s.slots())
	a := &answer{
		rung:         s.fit(rung{resource: result.Service, label: whole(slots, "request") + " at once", capacity: slots}, s.bareMS),
		cause:        "the service: its workers, or something else that it calls",
		replicasHelp: true,
		wouldNot:     []string{"a larger database server", "PgBouncer"},
	}
	a.lines = []string{fmt.Sprintf("It works on about %s at once, each for %s: %s.", whole(slots, "request"), units.Millis(a.demandMS), s.quotient(a.rung))}
	db := s.top.db
	a.evidence = append([]string{fmt.Sprintf("At %s, %s queued outside the database, and %s of %s were busy.",
		s.top.load(), count(s.queueing(), "request"), units.Number(math.Round(db.busy*10)/10), whole(db.inUse+db.spare, "connection"))},
		s.serverTimingEvidence()...)
	if shedding {
		a.evidence = append(a.evidence, "It sheds the excess: "+commonestError(s.top)+".")
	}
	if s.poolCapped() && db.live >= 0.9*s.poolSize() {
		a.lines = append(a.lines, fmt.Sprintf("A pool of %s, held while idle for a part of each request, would look the same.", whole(s.poolSize(), "connection")))
	} else {
		a.wouldNot = append(a.wouldNot, "a larger pool")
	}
	a.remedies = []remedy{{"raise the service's workers, or add replicas; if it waits on a shared outside call, raise that call's capacity instead", new(a.lifted())}}
	return a
}

// timingGrowth returns the Server-Timing metric that grew most from the bare
// level to the top, and its share of the growth in response time.
func (s *study) timingGrowth() (name string, fromMS, toMS, share float64) {
	if len(s.bare) == 0 {
		return "", 0, 0, 0
	}
	means := func(l *level) tally[string] {
		t := tally[string]{}
		for _, timing := range l.total.Timings {
			t[timing.Name] = facts.Ratio(ms(timing.Total), float64(l.total.OK.Count()))
		}
		return t
	}
	before, after, growth := means(s.bare[0]), means(s.top), tally[string]{}
	for name, mean := range after {
		if name != "total" {
			growth[name] = mean - before[name]
		}
	}
	name = growth.top()
	return name, before[name], after[name], facts.Ratio(growth[name], s.top.meanMS-s.bareMS)
}

func (s *study) serverTimingEvidence() []string {
	name, fromMS, toMS, share := s.timingGrowth()
	if share < 0.3 {
		return nil
	}
	return []string{fmt.Sprintf("The service's own Server-Timing agrees: %q grows from %s to %s, which is %s of the added time.",
		name, units.Millis(fromMS), units.Millis(toMS), units.Percent(min(share, 1)))}
}

// poolByServerTiming reports whether the service itself says that requests wait
// for a connection, and the database is not what keeps the connections.
func (s *study) poolByServerTiming() bool {
	name, _, _, share := s.timingGrowth()
	return share >= 0.6 && strings.Contains(strings.ToLower(name), "pool") && s.poolCapped() && s.canBlameService()
}
