package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain/why"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// plan returns the fixes to offer. Without a limit, those are for the locks
// behind which background work makes requests wait.
func (c Case) plan() []model.Step {
	if c.Judgement == nil {
		return nil
	}
	steps := c.Judgement.Plan()
	for _, r := range c.Judgement.Resources {
		if c.limit() == nil && resource.IsLock(r.Limit) && r.Background.Sum() >= marks.Much {
			steps = append(steps, c.Judgement.Size(model.Rung{Resource: r, Mix: c.Judgement.Weights})...)
		}
	}
	return steps
}

func (c Case) fixes(plan []model.Step) []result.Fix {
	fixes := []result.Fix{}
	for _, step := range plan {
		fix := result.Fix{Advice: c.advice(step), Hardware: step.Hardware, Then: step.Then, Trial: c.trial(step)}
		if found := c.mended(step); found != nil {
			fix.SQL = strings.Join(found.SQL, "\n")
		}
		if len(fixes) == 0 && c.mayBeElsewhere() {
			fix.Advice = "once --also-db has cleared the server that was not watched, " + fix.Advice
		}
		if step.Then {
			fix.Advice = "after the first fix, " + fix.Advice
		}
		if f := step.Forecast; f != nil {
			fix.Predicted, fix.Low, fix.High = &f.Value, &f.Low, &f.High
			if fix.Next = "the load of this test, " + load(c.Top); f.Next != nil {
				fix.Next = c.words(*f.Next).label + " / " + units.Millis(f.Next.MeanMS(f.Next.Mix))
			}
		}
		fixes = append(fixes, fix)
	}
	// What reconnects cost is worth saving under any limit, and may be inside its hold.
	if r := c.limit(); r != nil && c.Reconnects().ResponseMS >= marks.Minor*c.BareMS && c.BareMS > 0 && !offers(plan, resource.KeepConnections) {
		advice := fmt.Sprintf("keep connections open, or put PgBouncer beside the service: opening them takes %s of each %s",
			units.Millis(c.Reconnects().ResponseMS), c.noun())
		at := len(fixes)
		for at > 0 && fixes[at-1].Hardware {
			at--
		}
		fixes = slices.Insert(fixes, at, result.Fix{Advice: advice, Trial: &result.Trial{Node: c.Run.Node, Pooler: true}})
	}
	return fixes
}

func offers(plan []model.Step, remedy model.Remedy) bool {
	return slices.ContainsFunc(plan, func(step model.Step) bool { return step.Remedy == remedy })
}

// plainAdvice is for the remedies that need no figure.
var plainAdvice = map[model.Remedy]string{
	resource.DropTableLock:   "drop the table lock: lock only the rows concerned, or rely on a unique constraint",
	resource.KeyAdvisoryLock: "key the advisory lock by what it protects, or hold it for less of the request",
	resource.MoveNotify:      "send NOTIFY outside the writing transaction, in batches, or use a broker",
	resource.SkipLocked:      "add SKIP LOCKED, so that each worker takes the next free row",
	resource.NoKeyUpdate:     "lock the row FOR NO KEY UPDATE and leave its key alone, so that foreign-key checks pass",
	resource.OrderLocks:      "take the locks in one fixed order in every transaction",
	resource.KeepApart:       "make the transactions touch different rows, or use one atomic UPDATE under READ COMMITTED",
	resource.OneConnection:   "use one connection for the whole request, or give the first back before asking for a second; a larger pool only raises the load at which it locks up",
	resource.UnderQuota:      "keep all pools together under the limit, or put PgBouncer in front, so that requests wait instead of failing",
	resource.NearerStandby:   "move the synchronous standby nearer, or set synchronous_commit = local for these transactions; a failover can then lose the latest commits",
	resource.ShareFlushes:    "raise the pool: commits that wait together share one flush",
	resource.KeepConnections: "reuse connections from a pool",
	resource.KeepOverflow:    "let the pool keep the connections that load makes it open: allow as many idle ones as open ones",
	resource.PoolerBeside:    "if the service cannot keep its connections, put PgBouncer beside it",
	resource.PoolThenSerial:  "reuse connections from a pool, and then remove what is serial",
	resource.MoreWorkers:     "raise the service's workers, or add replicas; if it waits on a shared outside call, raise that call's capacity instead",
	resource.RaiseRateLimit:  "raise the rate limit for the test's client, to find the limit behind it",
	resource.MoveGenerator:   "run the generator on a host of its own, or on several with `chokepoint distribute`",
	resource.RaiseFiles:      "raise `ulimit -n`, or cap the connections with --connections",
	resource.RaiseOwnCap:     "raise --connections, or leave it out",
	resource.LowerRate:       "ask for a lower rate, or spread it over several hosts with `chokepoint distribute`",
}

// advice words a fix. An estimator's own remedy that has no words here speaks for itself.
func (c Case) advice(step model.Step) string {
	c = c.on(step.Of.Server)
	advice := cmp.Or(plainAdvice[step.Remedy], c.holdAdvice(step), c.cpuAdvice(step), c.serverAdvice(step), c.poolerAdvice(step), string(step.Remedy))
	if found := c.mended(step); found != nil && found.SQL != nil {
		if c.Run.Server != nil && c.Run.Server.Standby {
			return advice + "; run it on the primary"
		}
		return advice + c.where()
	}
	if name := c.nameOf(c.Class(step.Class)); name != "" && step.Remedy != resource.CheaperRequest {
		return "in " + name + ", " + advice
	}
	return advice
}

// holdAdvice is for locks, pools and serial parts. A time that it quotes is a
// part of the hold that the verdict gives.
func (c Case) holdAdvice(step model.Step) string {
	r, label := step.Of, c.Statement(step.Statement).Label
	part := units.Millis(step.Share * min(r.DemandMS[step.Class], r.LoneMS[step.Class]))
	switch step.Remedy {
	case resource.ShortenBackground:
		return "shorten or move the transactions of " + c.sourceName(step.Source) + ", and give it a lock_timeout"
	case resource.SpreadRow:
		tables := shortName(r.Object)
		for _, table := range step.Objects {
			tables += ", and its like in " + shortName(table) + ","
		}
		if waiting := c.Statement(r.Statement); waiting.Partial && !waiting.Writes {
			return "read the end of the locking statement, which was cut: if it takes the first free row of " + tables + " add SKIP LOCKED, and else spread the key over many rows"
		}
		return "stop locking that row of " + tables + " every time: skip the write, or spread it over many rows"
	case resource.WorkBeforeLock:
		if !c.Statement(step.Statement).Writes {
			return fmt.Sprintf("move the %s that pass in the service while the lock is held out of the transaction, or before %s", part, label)
		}
		return fmt.Sprintf("move %s to just before COMMIT, or move the %s that pass in the service after it out of the transaction", label, part)
	case resource.LockLast:
		advice := "move " + label + " to just before COMMIT"
		for _, table := range step.Objects {
			advice += ", and likewise the write to " + shortName(table)
		}
		return advice
	case resource.WorkOutside:
		return fmt.Sprintf("move the %s that the service spends out of the transaction, which frees its connection too", part)
	case resource.GiveBack:
		return fmt.Sprintf("give the connection back during the %s for which it sits idle", part)
	case resource.OwnPool:
		return "give " + c.sourceName(step.Source) + ", a small pool of its own, or run less of it at once"
	case resource.RaisePool:
		return c.poolAdvice(step)
	case resource.RemoveSerial:
		suspects := "a mutex, a single worker or a blocked event loop"
		if len(r.Lookalikes) > 0 {
			suspects = "a mutex, a single worker, or a pool of one connection"
		}
		return "find what is serial (" + suspects + ") and remove it; replicas help if each has its own"
	}
	return ""
}

func (c Case) poolAdvice(step model.Step) string {
	advice := fmt.Sprintf("raise the pool%s, or add replicas, to %s in all", strings.Replace(c.where(), " on ", " for ", 1), whole(step.Count, "connection"))
	switch {
	case slices.Contains(step.Of.Lookalikes, result.Pooler):
		advice = "once --pooler has shown that no client waits in the pooler, " + advice
	case len(c.Pools(c.Top)) > 0:
		return advice
	}
	return advice + c.roomAdvice(step)
}

// roomAdvice says what bounds a larger number of connections to the server.
func (c Case) roomAdvice(step model.Step) (advice string) {
	holdMS := c.Weighted(step.Of.LoneMS).Sum()
	for _, cpu := range c.Judgement.Ladder {
		if enough := math.Ceil(cpu.PerSecond()*holdMS/1000 - marks.Trace); cpu.Kind == resource.DatabaseCores && cpu.Server == step.Of.Server && enough < step.Count {
			advice += fmt.Sprintf("; past about %s the database's CPU is full", units.Number(enough))
		}
	}
	if room := c.RoomForConnections(); float64(room) == step.Count {
		advice += ", which is all that the server has room for"
	} else if room > 0 {
		advice += fmt.Sprintf("; the server has room for %d", room)
	}
	return advice
}

func (c Case) cpuAdvice(step model.Step) string {
	switch step.Remedy {
	case resource.CalmBackground:
		return "stop, slow down or move " + c.sourceName(step.Source) + ", or make its work cheaper"
	case resource.Mend:
		return why.Advice(*c.mended(step))
	case resource.Index:
		return "index " + shortName(step.Objects[0]) + " for " + c.quote(step.Statement)
	case resource.CheaperStatement:
		return "make " + c.quote(step.Statement) + " cheaper, or run it less often"
	case resource.Batch:
		return fmt.Sprintf("batch the %s", whole(step.Count, "round trip"))
	case resource.CheaperRequest:
		return "profile " + cmp.Or(c.nameOf(c.Class(step.Class)), "the request") + ", and cut or cache what takes its CPU time"
	case resource.SpreadLoad:
		return fmt.Sprintf("spread the load evenly over the replicas: the busiest does %s times their mean", units.Number(step.Count))
	case resource.MoreProcesses:
		return fmt.Sprintf("run the service as %s, one for each core", whole(math.Ceil(step.Count), "process"))
	case resource.MoreCores:
		if step.Of.Kind == resource.HostCores {
			return "use twice the cores, or give the generator, the service and the database hosts of their own"
		}
		if step.Of.Sign == resource.Throttled {
			return "double the CPU quota of " + nodeName(step.Of.Node)
		}
		return "give " + nodeName(step.Of.Node) + " twice the cores"
	}
	return ""
}

func (c Case) serverAdvice(step model.Step) string {
	walBuffers := units.Bytes(c.Setting("wal_buffers"))
	switch step.Remedy {
	case resource.RaiseQuota:
		if step.Of.Sign == resource.ServerQuota {
			return "raise max_connections"
		}
		return fmt.Sprintf("raise the %s's CONNECTION LIMIT", step.Of.Sign)
	case resource.LowerCommitDelay:
		return "lower commit_delay, which is " + units.Millis(c.Setting("commit_delay")/1000)
	case resource.AsyncCommit:
		const defaultWriterDelayMS = 200
		return fmt.Sprintf("set synchronous_commit = off for these transactions; a crash can then lose the last %s of commits, but corrupts nothing",
			units.Millis(3*cmp.Or(c.Setting("wal_writer_delay"), defaultWriterDelayMS)))
	case resource.CommitOnce:
		return fmt.Sprintf("commit once for each request instead of about %s times", units.Number(step.Count))
	case resource.WALBuffers:
		return fmt.Sprintf("raise wal_buffers from %s: they ran full %s in the top step", walBuffers, units.Count(step.Count, "time"))
	case resource.WorkMem:
		return c.workMemAdvice()
	case resource.SharedBuffers:
		counters := c.Run.Counters
		return fmt.Sprintf("raise shared_buffers from %s, or the host's memory: %s of block reads miss it", units.Bytes(c.Setting("shared_buffers")),
			units.Percent(facts.Ratio(float64(counters.BlocksRead), float64(counters.BlocksRead+counters.BlocksHit))))
	case resource.LessContention:
		return contentionAdvice(c.Top.DB.Waits.Top(), walBuffers)
	}
	return ""
}

func contentionAdvice(wait, walBuffers string) string {
	switch {
	case wait == "LWLock:lockmanager":
		return "touch fewer partitions and indexes in each transaction, so that its locks fit the fast path"
	case wait == "LWLock:buffercontent":
		return "spread the writes: all of them go to the same page of a table or an index"
	case wait == "LWLock:walinsert", wait == "LWLock:walbufmapping":
		return "write less WAL, and raise wal_buffers from " + walBuffers
	case strings.Contains(wait, "subtrans"):
		return "use fewer savepoints, and end long transactions"
	case strings.Contains(wait, "multixact"):
		return "share-lock the same rows less: foreign keys to a few hot parents do this"
	}
	return "use fewer connections at once, and look up " + wait + " in PostgreSQL's table of wait events"
}

func (c Case) workMemAdvice() string {
	return fmt.Sprintf("sort or hash fewer rows, or raise work_mem from %s to about %s for those statements; every connection may use that much at once",
		units.Bytes(c.Setting("work_mem")), units.Bytes(c.enoughWorkMemBytes()))
}

// enoughWorkMemBytes allows for rows taking about three times as much room in
// memory as in a temporary file.
func (c Case) enoughWorkMemBytes() float64 {
	counters := c.Run.Counters
	return max(3*facts.Ratio(float64(counters.TempBytes), float64(counters.TempFiles)), 2*c.Setting("work_mem"))
}
