package explain

import (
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
func (c Case) ruledOut(gauges []result.Gauge) []string {
	out := []string{}
	if c.Damage() != study.Intact {
		return out
	}
	suspected := c.alternatives()
	add := func(innocent bool, limit result.Limit, format string, args ...any) {
		if innocent && !c.is(limit) && !slices.ContainsFunc(suspected, func(a result.Alternative) bool { return a.Limit == limit }) {
			out = append(out, fmt.Sprintf(format, args...))
		}
	}
	if books := c.Top.CPU; books != nil && books.Busy < marks.Full.Middle()*books.Cores {
		// One thread is full at one core, and what no process explains may be its work.
		idle := func(name string, limit result.Limit, u *facts.Use, cores, hidden float64) {
			if u != nil {
				add(u.Used+hidden < marks.OneKey*min(u.Cores, cores), limit, "%s (%s of %s)", name, units.Percent(u.Used/u.Cores), count(u.Cores, "core"))
			}
		}
		idle("database CPU", result.DBCPU, books.Database, books.Cores, 0)
		if r := c.limit(); r == nil || !r.Is(model.Cores) {
			idle("the service's CPU", "", books.Service, 1, books.Unaccounted+books.Requests.Others)
		}
		if c.Run.Header.Mode == record.ModeRun {
			idle("the load generator", result.LoadGenerator, &books.Tool, 1, 0)
		}
	}
	if db, spare := c.Top.DB, c.Top.Connections.Spare; c.SeesDatabase() && c.UsesDatabase() {
		waiting := facts.Ratio(db.LockWaits(), max(c.Top.Present, db.Busy))
		add(waiting < marks.Negligible && (c.limit() == nil || !resource.IsLock(c.limit().Limit)), "", "lock waits (%s of the time)", units.Percent(waiting))
		working := db.Busy - db.LockWaits()
		for _, wait := range []struct {
			part  string
			limit result.Limit
		}{{result.PartCommit, result.WALFlush}, {result.PartIO, result.DBIO}} {
			held := facts.Ratio(db.Parts[wait.part], working)
			add(working > 0 && held < marks.Much/2, wait.limit, "%s (%s of the hold)", wait.part, units.Percent(held))
		}
		add(spare >= marks.OneHolder, result.Pool, "the pool (%s unused)", whole(spare, "connection"))
		add(c.Churn(c.Top) < marks.Trace && !c.behindPooler(), result.Connecting, "reconnects (none)")
	}
	if text, matters := c.hotUpdates(); text != "" && !matters {
		out = append(out, text)
	}
	for i, g := range gauges {
		add(!g.Backlog && study.Drained(c.Run.Gauges[i]), "", "a backlog in %s (it peaked at %s, and drained)", g.Name, units.Number(g.Peak))
	}
	return out
}

func (c Case) behindPooler() bool { return c.Run.Server != nil && c.Run.Server.Pooler }

// notChecked lists what could not be looked at, and how to get it.
func (c Case) notChecked() []string {
	out := []string{}
	server := c.Run.Server
	switch {
	case server == nil:
		out = append(out, "the database: its locks, pool and CPU (give --db)")
	case !server.Monitor:
		out = append(out, "other roles' activity (the role lacks pg_monitor)")
	}
	for _, n := range c.Run.Notices {
		// The host knows only the port's owner, and the service may have been found behind it.
		found := n.Source == record.SourceHost && c.FoundService() && strings.Contains(n.Text, "service's CPU")
		if n.Kind == record.NoticeUnavailable && !found {
			out = append(out, n.Text)
		}
	}
	if c.Top == nil || server == nil {
		return out
	}
	if c.Run.Header.DBCores == 0 && (c.Top.CPU == nil || c.Top.CPU.Database == nil) {
		out = append(out, "the ceiling of the database's CPU, so predictions may be too high (give --db-cores)")
	}
	if queues := c.Top.Queues; len(queues) > 0 && queues[0].Limit == result.RowLock && queues[0].Waiters >= 1 && len(queues[0].Rows) == 0 {
		out = append(out, "which row of "+shortName(queues[0].Object)+" it is (that takes SELECT on the table)")
	}
	if c.behindPooler() {
		out = append(out, "the service's own pool and its reconnects, which the pooler hides")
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
