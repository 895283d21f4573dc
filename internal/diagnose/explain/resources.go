package explain

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// words describe a resource.
type words struct {
	// label names its rung, and cause completes "Ceiling: 8.4 req/s, set by".
	label, cause string
	// uses completes "Each request", with %s for its demand; "" if it has none worth the name.
	uses string
	// notes follow the arithmetic.
	notes []string
}

// words has a plain wording for any resource, and a better one for those it knows.
func (c Case) words(r model.Rung) words {
	c = c.on(r.Server)
	w := c.wordsOnServer(r)
	if r.Node == r.Server && !r.Is(model.Cores) {
		w.label, w.cause = w.label+c.where(), w.cause+c.where()
	}
	return w
}

func (c Case) wordsOnServer(r model.Rung) words {
	slots := whole(r.Capacity, "connection")
	switch {
	case r.Kind == resource.Pooler:
		return c.poolerWords(r)
	case r.Kind == resource.PoolerClients:
		return words{label: "the pooler's " + whole(r.Capacity, "client"), cause: "the pooler's max_client_conn of " + units.Number(r.Capacity),
			notes: []string{fmt.Sprintf("At %s it had that many, and requests failed: %s.", load(c.Top), commonestError(c.Top))}}
	case resource.IsLock(r.Limit):
		return c.lockWords(r)
	case r.Is(model.Cores):
		return c.coreWords(r)
	case r.Kind == resource.Pool:
		return c.poolWords(r)
	case r.Kind == resource.Generator:
		return c.generatorWords(r)
	}
	switch r.Kind {
	case resource.Conflicts:
		if r.Sign == resource.Deadlocked {
			return words{label: "conflicting transactions", cause: "deadlocks", notes: []string{fmt.Sprintf(
				"%s of the time spent waiting for locks is spent in a deadlock, which the server breaks only after deadlock_timeout.", units.Percent(c.DeadlockedShare()))}}
		}
		return words{label: "conflicting transactions", cause: "transactions that are rolled back under contention", notes: []string{fmt.Sprintf(
			"At %s there are %s for each %s, and their work is lost.", load(c.Top), count(c.Retries(), "rollback"), c.noun())}}
	case resource.ConnectionLimit:
		owner := "the server's limit"
		if r.Sign != resource.ServerQuota {
			owner = fmt.Sprintf("the limit for %s %s", r.Sign, r.Fixes[0].Objects[0])
		}
		return words{label: slots, cause: owner + " of " + whole(r.Fixes[0].Count, "connection"), uses: "needs one for %s, and no more can be opened"}
	case resource.RateLimit:
		return words{label: "the service's rate limit", cause: "the service's rate limit", notes: []string{fmt.Sprintf(
			"At %s it answered %s of the requests with 429.", load(c.Top), units.Percent(c.Top.ErrorShare("429")))}}
	case resource.Serial:
		w := words{label: "one request at a time", cause: "the service, which behaves like one request at a time", uses: "takes its turn for %s, while nothing queues in the database"}
		if ms := c.Reconnects().ResponseMS; len(r.Fixes) > 1 {
			w.notes = []string{fmt.Sprintf("Each also opens a connection, which takes about %s of that turn.", units.Millis(min(ms, r.MeanMS(r.Mix))))}
		}
		return w
	case resource.Workers:
		w := words{label: whole(r.Capacity, "request") + " at once", cause: "the service: its workers, or something else that it calls"}
		if w.uses = "takes one of about " + whole(r.Capacity, "place") + " for %s"; r.Limit == result.Connecting {
			w.cause = "opening a connection for each " + c.noun()
			w.notes = []string{fmt.Sprintf("Connecting takes %s of that.", units.Millis(min(c.Reconnects().ResponseMS, r.MeanMS(r.Mix))))}
		}
		return w
	}
	cause, known := map[result.Limit]string{
		result.WALFlush: "the wait for commits to become durable", result.DBIO: "the database's reads and writes of disk", result.DBInternal: "contention inside PostgreSQL",
	}[r.Limit]
	if !known {
		return words{label: fmt.Sprintf("%s of %s", whole(r.Capacity, "slot"), r.Limit), cause: fmt.Sprintf("the %s's %s", r.Node, r.Limit), uses: "takes one for %s"}
	}
	return words{label: whole(r.Capacity, "wait") + " at once", cause: cause, uses: "needs %s of it, which serves about " + units.Number(r.Capacity) + " at once"}
}

func lockLabel(limit result.Limit, object string, capacity float64) string {
	switch {
	case limit == result.RowLock && capacity > 1:
		return fmt.Sprintf("%s of %s", whole(capacity, "hot row"), shortName(object))
	case limit == result.RowLock:
		return "one row of " + shortName(object)
	case limit == result.TableLock:
		return "a lock on the table " + shortName(object)
	case limit == result.AdvisoryLock && capacity > 1:
		return fmt.Sprintf("%s (such as %s)", whole(capacity, "advisory lock"), object)
	case limit == result.AdvisoryLock:
		return "advisory lock " + object
	}
	return "the lock that NOTIFY takes at commit"
}

// hotRow returns the key of the row that is a rung, where it is known.
func (c Case) hotRow(r model.Rung) string {
	if q := c.Queue(r.Limit, r.Object); q != nil && r.Limit == result.RowLock && q.Single() {
		return c.Run.Rows[q.Rows.Top()].Key
	}
	return ""
}

func (c Case) lockWords(r model.Rung) words {
	w := words{label: lockLabel(r.Limit, r.Object, r.Capacity), uses: "holds it for %s"}
	if w.cause = w.label; c.hotRow(r) != "" {
		w.cause += " (" + c.hotRow(r) + ")"
	}
	if r.Sign == resource.Polled {
		w.cause += ", which requests try until they get it"
	}
	if c.culprit(r) != "" {
		w.cause += ", which another client holds"
	}
	if q := c.Queue(r.Limit, r.Object); q != nil && len(c.SitesOf(q)) > 0 {
		var calls float64
		for _, g := range c.SitesOf(q)[0].After {
			if !c.Statement(g.ID).Ends {
				calls += g.Calls
			}
		}
		if math.Round(calls) > 1 {
			w.uses += ", across " + whole(calls, "more statement")
		}
	}
	return w
}

func (c Case) poolWords(r model.Rung) words {
	size := whole(r.Capacity, "connection")
	to := strings.Replace(c.where(), " on ", " to ", 1)
	if len(c.Pools(c.Top)) > 0 {
		to = " to the pooler"
	}
	w := words{label: size + to, cause: "the connection pool: all " + size + to + " are in use", uses: "holds one for %s"}
	switch {
	case r.Sign == resource.LockedUp:
		return words{label: size, cause: "the connection pool, which locks up", notes: []string{
			fmt.Sprintf("At %s all %s sit idle in a transaction, for %s so far, and none waits for the database.", load(c.Top), size, units.Millis(c.Top.DB.IdleAgeMS)),
			"That is what happens when each request holds one connection and waits for a second.",
		}}
	case slices.Contains(r.Lookalikes, result.Pooler):
		w.notes = []string{"They come through a pooler, whose own size would look the same."}
	case len(r.Lookalikes) > 0:
		w.notes = []string{whole(r.Capacity, "worker") + " with a connection each would look the same."}
	}
	if n, id := c.Pollers(); float64(n) >= marks.Much*r.Capacity {
		w.notes = append(w.notes, fmt.Sprintf("The service has %s more that only repeat %s. If they come from the same pool, they are what leaves it so small.",
			units.Integer(int64(n)), c.quote(id)))
	}
	return w
}

func (c Case) coreWords(r model.Rung) words {
	w := words{uses: "takes %s of it"}
	switch r.Kind {
	case resource.HostCores:
		w.label = "this host's " + count(r.Capacity, "core")
	case resource.DatabaseCores:
		w.label = c.serverName() + "'s " + count(r.Capacity, "core")
	case resource.PoolerCore:
		w.label = "the pooler's " + count(r.Capacity, "core")
	default:
		w.label = "the service's " + count(r.Capacity, "core")
	}
	switch r.Limit {
	case result.DBCPU:
		w.cause = c.serverName() + "'s CPU"
	case result.Pooler:
		w.cause, w.notes = "the pooler's CPU", []string{"PgBouncer has one thread, so it can use one core and no more."}
	case result.Service:
		w.cause = "the service's CPU"
	case result.LoadGenerator:
		w.cause, w.notes = "the load generator's CPU", []string{"The service's own ceiling was not reached."}
	case result.Connecting:
		cost := c.Reconnects()
		ms := cost.ServiceCPUMS + cost.DatabaseCPUMS
		if r.Kind == resource.DatabaseCores {
			ms = cost.DatabaseCPUMS
		} else if r.Kind != resource.HostCores {
			ms = cost.ServiceCPUMS
		}
		w.cause, w.uses = "opening connections, which fills "+w.label, "takes %s of CPU"
		w.notes = []string{fmt.Sprintf("About %s of that goes to connecting.", units.Percent(min(facts.Ratio(ms, c.Weighted(r.LoneMS).Sum()), 1)))}
	default:
		w.cause = "this host's CPU, which service, database and generator share"
		if r.Kind == resource.DatabaseCores {
			w.cause = "the CPU of " + c.serverName() + "'s host, most of which goes to other work than its statements"
		}
	}
	if r.Sign == resource.Throttled {
		w.cause += ", which its container's quota of " + quota(r.Capacity) + " throttles"
	}
	if r.Kind == resource.HostCores && r.Limit != result.HostCPU && r.Limit != result.Connecting {
		w.cause, w.uses = w.cause+", which fills this host's cores", "takes %s of CPU in all"
	}
	if r.Kind == resource.EventLoops {
		w.notes = append(w.notes, "Each of its processes fills one core and no more, as an event loop or an interpreter lock does.")
	}
	return w
}

func (c Case) generatorWords(r model.Rung) words {
	w := words{label: "the load generator"}
	switch r.Sign {
	case resource.OutOfFiles:
		w.cause = "the load generator, which ran out of file descriptors or ports"
		w.notes = []string{fmt.Sprintf("At %s requests could not be sent: %s.", load(c.Top), commonestError(c.Top))}
	case resource.OwnCap:
		w.label, w.cause = "--connections "+units.Integer(int64(r.Capacity)), "the load generator's own cap of "+whole(r.Capacity, "connection")
		w.uses = "takes %s, as with one user, and the rest wait to be sent"
	default:
		w.cause = "the load generator, which fell behind its schedule"
		w.notes = []string{fmt.Sprintf("Half of the requests were released over %s late.", units.Millis(facts.MS(c.Top.Ended.Lag.Quantile(0.5))))}
	}
	w.notes = append(w.notes, "The service's own ceiling was not reached.")
	return w
}

// statementOf is the statement with which background work uses a rung; 0 if it has none.
func (c Case) statementOf(name string, r model.Rung) record.StatementID {
	switch source := c.Source(name); {
	case resource.IsLock(r.Limit):
		return r.Statement
	case source == nil:
		return 0
	case r.Is(model.Cores) && source.OnCore.Sum() >= marks.Trace:
		return source.OnCore.Top()
	default:
		return source.Statements.Top()
	}
}

// Labels names each rung of a judged case.
func Labels(c Case) map[model.ID]string {
	labels := map[model.ID]string{}
	for _, r := range c.Judgement.Ladder {
		labels[r.ID] = c.words(r).label
	}
	return labels
}
