package diagnose

import (
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// ruledOut lists the suspects that were measured and found idle, each with its
// figure. One that was not measured is never here.
func (s *study) ruledOut(a *answer) []string {
	out := []string{}
	if s.brokenData() != "" {
		return out
	}
	add := func(innocent bool, limit result.Limit, format string, args ...any) {
		if innocent && a.resource != limit {
			out = append(out, fmt.Sprintf(format, args...))
		}
	}
	if cpu := s.top.cpu; cpu != nil && !s.hostFull() {
		use := func(name string, limit result.Limit, u *facts.Use) {
			if u != nil {
				add(u.Used < 0.6*min(u.Cores, 1) || limit == result.DBCPU && u.Used < 0.6*u.Cores, limit,
					"%s (%s of %s)", name, units.Percent(u.Used/u.Cores), count(u.Cores, "core"))
			}
		}
		use("database CPU", result.DBCPU, cpu.Database)
		use("the service's CPU", "", cpu.Service)
		if s.run.Header.Mode == record.ModeRun {
			use("the load generator", result.LoadGenerator, &cpu.Tool)
		}
	}
	if db := s.top.db; s.seesDatabase() && s.usesDatabase() {
		share := func(backends float64) float64 { return facts.Ratio(backends, max(s.top.present, db.busy)) }
		add(share(db.lockWaits()) < 0.05 && !a.isLock(), "", "lock waits (%s of the time)", units.Percent(share(db.lockWaits())))
		working := db.busy - db.lockWaits()
		for _, wait := range []struct {
			part  string
			limit result.Limit
		}{{result.PartCommit, result.WALFlush}, {result.PartIO, result.DBIO}} {
			held := facts.Ratio(db.parts[wait.part], working)
			add(working > 0 && held < 0.15, wait.limit, "%s (%s of the hold)", wait.part, units.Percent(held))
		}
		add(db.spare >= 2, result.Pool, "the pool (%s unused)", whole(db.spare, "connection"))
		add(s.churn(s.top) < 0.01 && !s.behindPooler(), result.Connecting, "reconnects (none)")
	}
	if text, matters := s.hotUpdates(a); text != "" && !matters {
		out = append(out, text)
	}
	for i, g := range s.gauges() {
		add(!g.Backlog && drained(s.run.Gauges[i]), "", "a backlog in %s (it peaked at %s, and drained)", g.Name, units.Number(g.Peak))
	}
	return out
}

func (s *study) behindPooler() bool { return s.run.Server != nil && s.run.Server.Pooler }

// notChecked lists what could not be looked at, and how to get it.
func (s *study) notChecked() []string {
	out := []string{}
	server := s.run.Server
	switch {
	case server == nil:
		out = append(out, "the database: its locks, pool and CPU (give --db)")
	case !server.Monitor:
		out = append(out, "other roles' activity (the role lacks pg_monitor)")
	}
	for _, n := range s.run.Notices {
		if n.Kind == record.NoticeUnavailable {
			out = append(out, n.Text)
		}
	}
	if s.top == nil || server == nil {
		return out
	}
	if _, known := s.databaseCPURung(); !known && s.run.Header.DBCores == 0 && (s.top.cpu == nil || s.top.cpu.Database == nil) {
		out = append(out, "the ceiling of the database's CPU, so predictions may be too high (give --db-cores)")
	}
	if queues := s.top.queues; len(queues) > 0 && queues[0].limit == result.RowLock && queues[0].waiters >= 1 && len(queues[0].rows) == 0 {
		out = append(out, "which row of "+shortName(queues[0].object)+" it is (that takes SELECT on the table)")
	}
	if s.behindPooler() {
		out = append(out, "the service's own pool and its reconnects, which the pooler hides")
	}
	if !s.tapped() {
		why := "use --tap"
		if s.run.Header.Tap != nil {
			why = "no transaction passed the tap"
		}
		out = append(out, "what happens inside each transaction, and locks stacked behind the first ("+why+")")
	}
	if s.watching() {
		out = append(out, "latency, whether the service is saturated, and what a fix would gain (there are no load steps; use `run`, or --k6)")
	} else if len(s.bare) == 0 && !slices.ContainsFunc(s.ones, func(l *level) bool { return l.Ended.EndedOK > 0 }) {
		out = append(out, "the bare response time, and so what a fix would gain (no step with one user succeeded)")
	}
	return out
}
