package run

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/collect/plan"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// maxTapped bounds the texts kept of one tap.
const maxTapped = 4096

// tappedTexts are the statements that passed a server's tap, without literals.
type tappedTexts struct {
	mu   sync.Mutex
	byID map[record.StatementID]string
	// partial is set once one was missed: then no text is known to be the only one like it.
	partial bool
}

// tapSink returns the sink for the tap before a node.
func (s *Session) tapSink(node string) record.Sink {
	sink, v := s.sinkOf(node), s.serverNamed(node)
	if v == nil {
		return sink
	}
	return func(r record.Record) {
		if r.Statement != nil {
			v.tapped.add(*r.Statement)
		}
		sink(r)
	}
}

func (t *tappedTexts) add(statement record.Statement) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID = map[record.StatementID]string{}
	}
	if t.partial = t.partial || len(t.byID) == maxTapped; !t.partial {
		t.byID[statement.ID] = statement.Text
	}
}

func (t *tappedTexts) all() map[record.StatementID]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.partial {
		return nil
	}
	return maps.Clone(t.byID)
}

func (s *Session) serverNamed(node string) *server {
	if i := slices.IndexFunc(s.servers, func(v *server) bool { return v.name == node }); i >= 0 {
		return s.servers[i]
	}
	return nil
}

// CompleteTexts matches the statements that each server cut with the whole ones
// seen so far. It is for after the load, and sends nothing to any server.
func (s *Session) CompleteTexts(ctx context.Context) {
	for _, v := range s.servers {
		v.sampler.Complete(ctx, v.tapped.all())
	}
}

// lookAtVacuum notes dead rows, and what keeps them, as the load has them.
func (s *Session) lookAtVacuum(ctx context.Context) {
	for _, v := range s.servers {
		v.vacuum.Look(func(sql string, into any) bool { return v.sampler.Read(ctx, sql, into) })
	}
}

// Wanted is a statement whose plan is to be read.
type Wanted struct {
	Node      string
	Statement record.StatementID
	// Text has no literals. Role and Database are those that ran it.
	Text, Role, Database string
}

// ReadPlans records the statements' plans, and their servers' catalogues. Call it
// between steps: the counters stand still until the next, so its work is nobody's.
func (s *Session) ReadPlans(ctx context.Context, wanted []Wanted) {
	s.countersAside = true
	var reading sync.WaitGroup
	for _, v := range s.servers {
		var statements []plan.Statement
		for _, w := range wanted {
			if w.Node == v.name {
				statements = append(statements, s.bestText(ctx, v, w))
			}
		}
		if len(statements) == 0 {
			continue
		}
		v.sampler.SetAside(ctx, true)
		reading.Go(func() {
			err := plan.Read(ctx, plan.Config{DSNs: s.loginsOn(v), Vacuum: v.vacuum, Sink: v.sink}, statements)
			if err == nil || ctx.Err() != nil {
				return
			}
			text := "Why statements are costly: no further connection could be made to read their plans."
			if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
				text += " The server answered with SQLSTATE " + refused.Code + "."
			}
			v.sink(record.Record{Notice: &record.Notice{Source: record.SourcePlans, Kind: record.NoticeUnavailable, Text: text}})
		})
	}
	reading.Wait()
}

// resumeCounters undoes what ReadPlans did to them, if it did.
func (s *Session) resumeCounters(ctx context.Context) {
	if !s.countersAside {
		return
	}
	s.countersAside = false
	for _, v := range s.servers {
		v.sampler.SetAside(ctx, false)
	}
}

// bestText prefers a sampled text with its literals, which is likely a slow run,
// then the tap's with its values, and then any that is whole.
func (s *Session) bestText(ctx context.Context, v *server, w Wanted) plan.Statement {
	best := v.sampler.Example(ctx, w.Statement)
	if best.Text == "" || best.Stripped || len(sqltext.ReadQuery(best.Text).Parameters()) > 0 {
		for _, t := range s.taps {
			if t.node != v.name {
				continue
			}
			if tapped := t.Example(w.Statement); tapped.Text != "" {
				best = tapped
			}
		}
	}
	if best.Text == "" {
		best = sqltext.Example{Text: w.Text, Stripped: true}
	}
	return plan.Statement{
		ID: w.Statement, Role: w.Role, Database: w.Database, Cut: sqltext.Describe(w.Text).Cut,
		Text: best.Text, Stripped: best.Stripped, Types: best.Types, Values: best.Values, Formats: best.Formats,
	}
}

// loginsOn lists the DSNs of a server: the watching role's, then the service's.
func (s *Session) loginsOn(v *server) []string {
	sc, logins := s.config.Scenario, []string{v.dsn}
	add := func(dsn string) {
		if !slices.Contains(logins, dsn) {
			logins = append(logins, dsn)
		}
	}
	if v.name == record.NodeDatabase {
		add(sc.ServiceDatabase())
	}
	for i, other := range sc.OtherDatabases {
		if s.others[i] == v {
			add(sc.ServiceDatabaseOn(other))
		}
	}
	return logins
}
