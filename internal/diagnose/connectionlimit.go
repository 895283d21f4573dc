package diagnose

import (
	"fmt"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// quota is one bound on connections, and the most that were seen under it.
type quota struct {
	name, raise string
	limit, most int
}

// connectionLimit answers when the server, a database or a role has no more
// connections to give, and the service wants more.
func (s *study) connectionLimit() *answer {
	if s.run.Server == nil {
		return nil
	}
	refused := s.refusing() || s.top.Tap.Errors[tooManyConnections] > 0
	for _, q := range s.quotas() {
		// Short-lived connections are rarely all in one sample. A count well over
		// the limit belongs to a superuser, whom it does not bind.
		full := q.most >= q.limit && (refused || s.poolFull()) || refused && 10*q.most >= 6*q.limit && s.churn(s.top) > 0
		if q.limit <= 0 || !full || q.most > q.limit+2 {
			continue
		}
		capacity := float64(q.limit)
		if s.top.db.inUse >= 1 && s.churn(s.top) < 0.1 {
			capacity = min(capacity, float64(int(s.top.db.inUse+0.5)))
		}
		a := &answer{
			rung:     s.fit(rung{resource: result.ConnectionLimit, label: whole(capacity, "connection"), capacity: capacity}, s.bareHoldMS(), s.bareMS),
			cause:    fmt.Sprintf("%s of %s", q.name, units.Count(float64(q.limit), "connection")),
			wouldNot: []string{"more replicas", "a larger pool"},
		}
		a.lines = []string{fmt.Sprintf("No more can be opened, and each %s needs one: %s.", s.noun(), s.quotient(a.rung))}
		if s.top.failedShare > 0 {
			a.evidence = []string{fmt.Sprintf("At %s requests failed: %s.", s.top.load(), commonestError(s.top))}
		}
		a.remedies = []remedy{
			{q.raise, new(a.lifted())},
			{"keep all pools together under the limit, or put PgBouncer in front, so that requests wait instead of failing", nil},
		}
		return a
	}
	return nil
}

// quotas lists the bounds that apply to the service's connections.
func (s *study) quotas() []quota {
	server := s.run.Server
	most := func(counts func(record.Client) bool) int {
		peak := 0
		for _, sample := range s.top.Samples.List {
			n := 0
			for _, b := range sample.Backends {
				if c := s.run.Clients[b.Client]; c.Type == "" && counts(c) {
					n++
				}
			}
			peak = max(peak, n)
		}
		return peak
	}
	var quotas []quota
	for _, id := range sortedKeys(s.cast.clients) {
		ours := s.run.Clients[id]
		sampler := 0 // it is in no sample, but it counts against the limit
		if s.inWatchedDatabase(ours) {
			sampler = 1
		}
		quotas = append(quotas, quota{
			name: "the limit for role " + ours.Role, raise: "raise the role's CONNECTION LIMIT", limit: server.RoleLimits[ours.Role],
			most: most(func(c record.Client) bool { return c.Role == ours.Role }) + boolToInt(ours.Role == server.Role),
		}, quota{
			name: "the limit for database " + ours.Database, raise: "raise the database's CONNECTION LIMIT", limit: server.DatabaseLimits[ours.Database],
			most: most(func(c record.Client) bool { return c.Database == ours.Database }) + sampler,
		})
	}
	usable, all := s.usableConnections(), most(func(record.Client) bool { return true })+1
	if all > usable { // superusers may take the reserved ones
		usable = int(s.setting("max_connections"))
	}
	return append(quotas, quota{name: "the server's limit", raise: "raise max_connections", limit: usable, most: all})
}

// usableConnections is how many connections ordinary roles may have; 0 if unknown.
func (s *study) usableConnections() int {
	return int(s.setting("max_connections") - s.setting("superuser_reserved_connections") - s.setting("reserved_connections"))
}

// setting returns a numeric server setting, or 0.
func (s *study) setting(name string) float64 {
	if s.run.Server == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(s.run.Server.Settings[name], 64) // absent reads as 0
	return value
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
