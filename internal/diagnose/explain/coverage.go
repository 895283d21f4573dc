package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// ruledOut lists the suspects that were measured and found idle, each with its
// figure. One that was not measured, or that the books' remainder could hide, is never here.
func (c Case) ruledOut() []string {
	out := []string{}
	if c.Damage() != study.Intact {
		return out
	}
	suspected := c.alternatives()
	add := func(innocent bool, limit result.Limit, format string, args ...any) {
		if innocent && (c.limit() == nil || c.limit().Limit != limit) && !slices.ContainsFunc(suspected, func(a result.Alternative) bool { return a.Limit == limit }) {
			out = append(out, fmt.Sprintf(format, args...))
		}
	}
	if books := c.Top.CPU; books != nil && books.Busy < marks.Full.Middle()*books.Cores {
		// One thread is full at one core, and what no process explains may be its work.
		idle := func(name string, limit result.Limit, u *facts.Use, cores, hidden float64) {
			if u != nil {
				add(u.Used+hidden < marks.OneKey*min(u.Cores, cores) && u.Throttled < marks.Throttling.From, limit, "%s (%s of %s)", name, units.Percent(u.Used/u.Cores), count(u.Cores, "core"))
			}
		}
		if r := c.limit(); r == nil || !r.Is(model.Cores) {
			idle("the service's CPU", "", books.Service, 1, books.Unaccounted+books.Requests.Others)
		}
		if c.Run.Header.Mode == record.ModeRun {
			idle("the load generator", result.LoadGenerator, &books.Tool, 1, 0)
		}
	}
	if far := c.Top.FarService; far != nil {
		add(slices.Max(far.Instances) < marks.OneKey*min(cmp.Or(far.Cores, 1), 1) && far.Throttled < marks.Throttling.From, "", "the service's CPU (%s in use)", count(far.Used, "core"))
	}
	// What holds of the servers in sight says nothing of one that is not.
	if !c.serversUnseen() {
		for _, s := range c.System {
			c.on(s.Run.Node).ruleOutInServer(add)
		}
	}
	if text, matters := c.hotUpdates(); text != "" && !matters {
		out = append(out, text)
	}
	return append(out, c.noBacklogs()...)
}

func (c Case) ruleOutInServer(add func(innocent bool, limit result.Limit, format string, args ...any)) {
	where, books := c.where(), c.Top.CPU
	if use := c.Top.DatabaseUse(); use != nil && (c.Top.FarDatabase != nil || books.Busy < marks.Full.Middle()*books.Cores) {
		add(use.Used < marks.OneKey*use.Cores && use.Throttled < marks.Throttling.From, result.DBCPU,
			"database CPU%s (%s of %s)", where, units.Percent(facts.Ratio(use.Used, use.Cores)), count(use.Cores, "core"))
	}
	if !c.SeesDatabase() || !c.UsesDatabase() {
		return
	}
	db, spare := c.Top.DB, c.Top.Connections.Spare
	waiting := facts.Ratio(db.LockWaits(), max(c.Top.Present, db.Busy))
	add(waiting < marks.Negligible && (c.limit() == nil || !resource.IsLock(c.limit().Limit)), "", "lock waits%s (%s of the time)", where, units.Percent(waiting))
	working := db.Busy - db.LockWaits()
	for _, wait := range []struct {
		part  string
		limit result.Limit
	}{{result.PartCommit, result.WALFlush}, {result.PartIO, result.DBIO}} {
		held := facts.Ratio(db.Parts[wait.part], working)
		add(working > 0 && held+facts.Ratio(db.Parts[result.PartUnknown], working) < marks.Much/2, wait.limit, "%s%s (%s of the hold)", wait.part, where, units.Percent(held))
	}
	if pools := c.Pools(c.Top); len(pools) > 0 && len(c.Top.Lost) == 0 {
		add(pools[0].Contended < marks.Negligible && c.PoolerQueue(c.Top) < marks.Negligible, result.Pooler,
			"a queue in the pooler%s (%s of its %s in use, and no client waits)", where, units.Number(pools[0].Active), whole(pools[0].Size, "connection"))
	}
	// Behind a pooler, the server's connections say nothing of the service's.
	add(c.direct() && spare >= marks.OneHolder, result.Pool, "the pool%s (%s unused)", where, whole(spare, "connection"))
	add(c.direct() && c.Churn(c.Top) < marks.Trace, result.Connecting, "reconnects%s (none)", where)
}

// notCheckedInServer lists what could not be seen of one server.
func (c Case) notCheckedInServer() (out []string) {
	if c.Run.Header.DBCores == 0 && (c.Top.DatabaseUse() == nil || c.Top.DatabaseUse().Cores == 0) {
		how := "give --cpu " + c.Run.Node + "=URL"
		if c.Run.Node == record.NodeDatabase {
			how += ", or --db-cores"
		}
		if _, given := c.Run.RemoteScopes[c.Run.Node]; given {
			how = "its endpoint gave no two readings within the top step, or not its cores; give a longer --duration"
		}
		out = append(out, "the ceiling of "+c.serverName()+"'s CPU, so predictions may be too high ("+how+")")
	}
	if queues := c.Top.Queues; len(queues) > 0 && queues[0].Limit == result.RowLock && queues[0].Waiters >= 1 && len(queues[0].Rows) == 0 {
		out = append(out, "which row of "+shortName(queues[0].Object)+" it is (that takes SELECT on the table)")
	}
	switch db := c.Top.DB; {
	case !c.UsesDatabase() || c.direct():
	case len(c.Pools(c.Top)) > 0:
		out = append(out, "the service's reconnects to the pooler (a tap before the pooler counts them)")
	case c.Pooled():
		out = append(out, "the service's own pool and its reconnects, which the pooler hides")
	case db.Busy > 0:
		out = append(out, "whether a pooler stands in front"+c.where()+", which would hide the service's own pool and its reconnects (give --pooler if so)")
	}
	if db := c.Top.DB; db.Parts[result.PartUnknown] >= marks.Negligible*db.Busy && db.Busy > 0 {
		out = append(out, fmt.Sprintf("the wait %s, which chokepoint does not know (%s of the time in the database%s)",
			unknownWait(db), units.Percent(db.Parts[result.PartUnknown]/db.Busy), c.where()))
	}
	return append(out, c.unplanned()...)
}

// notChecked lists what could not be looked at, and how to get it.
func (c Case) notChecked() []string {
	out := []string{}
	for _, s := range c.System {
		switch server := s.Run.Server; {
		case server == nil:
			out = append(out, "the database: its locks, pool and CPU (give --db)")
		case !server.Monitor:
			out = append(out, "other roles' activity"+c.on(s.Run.Node).where()+" (the role lacks pg_monitor)")
		}
	}
	out = append(out, c.notices(record.NoticeUnavailable)...)
	out = append(out, c.staleGauges()...)
	if c.Top == nil || c.Run.Server == nil {
		return out
	}
	out = append(out, c.unwatchedNotChecked()...)
	if _, given := c.Run.RemoteScopes[record.NodeService]; given && c.Top.ServiceUse() == nil && c.Top.Remote(record.NodeService) == nil {
		out = append(out, "the service's CPU (its endpoint gave no two readings within the top step; give a longer --duration)")
	}
	for _, s := range c.System {
		out = append(out, c.on(s.Run.Node).notCheckedInServer()...)
	}
	var unseen []string
	for _, class := range c.Classes {
		if !class.Apart {
			unseen = append(unseen, class.Name)
		}
	}
	if len(unseen) > marks.FewRequests {
		unseen = []string{whole(float64(len(unseen)), "request name")}
	}
	if unseen != nil {
		out = append(out, "the use of each resource by "+strings.Join(unseen, ", ")+" (never seen alone; `run` does that with its probes)")
	}
	if !c.Tapped() {
		why := "use --tap"
		if c.Run.Header.Tap != nil {
			why = "no transaction passed the tap"
		}
		out = append(out, "what happens inside each transaction, and locks stacked behind the first ("+why+")")
	}
	if c.Watching() {
		out = append(out, "latency, whether the service is saturated, and what a fix would gain (there are no load steps; use `run`, or --k6)")
	} else if len(c.Bare) == 0 && !slices.ContainsFunc(c.Ones, func(l *study.Level) bool { return l.Ended.EndedOK > 0 }) {
		out = append(out, "the bare response time, and so what a fix would gain (no step with one user succeeded)")
	}
	return out
}
