// Package plan owns the reading of plans and catalogues, after the load. The
// statements are someone else's, so it never runs one: it asks for EXPLAIN alone,
// in a read-only transaction that it rolls back. No literal and no message of
// the server's leaves it. It judges nothing.
package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	// planBudget bounds all the plans of one server, and catalogueBudget its tables.
	planBudget      = 10 * time.Second
	catalogueBudget = 5 * time.Second
)

// Statement is one whose plan is wanted.
type Statement struct {
	ID record.StatementID
	// Text is as it was sent, with literals or with $n. Stripped is set when its
	// literals are lost, and Cut when its end is.
	Text          string
	Stripped, Cut bool
	// Types are the OIDs that its client gave for the parameters; 0 is none.
	Types []uint32
	// Values and Formats are those of one run, as in a Bind message. They may be nil.
	Values  [][]byte
	Formats []int16
	// Role and Database are the ones that ran it; "" is unknown.
	Role, Database string
}

// Config says where to read.
type Config struct {
	// DSNs reach one server: the watching role's first, then any of the service's.
	DSNs []string
	// Vacuum is as the load saw it. If it had no Look, it is read now.
	Vacuum Vacuum
	Sink   record.Sink
}

// Read emits a Plan for each statement, a Table for each table involved, and a
// Catalogue, and a Notice of tables that it could not read. It fails only when it
// can connect with none of the DSNs. Once ctx ends, it emits only what it had read.
func Read(ctx context.Context, config Config, statements []Statement) error {
	r := reader{Config: config, described: map[string]bool{}}
	defer r.close()
	budget := planBudget
	if deadline, ok := ctx.Deadline(); ok { // the catalogues keep their share
		budget = min(budget, time.Until(deadline)*2/3)
	}
	planning, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	if _, err := r.sessionsOn(planning, ""); err != nil {
		return err
	}
	plans := make([]*record.Plan, len(statements))
	for i, s := range statements {
		plans[i] = r.plan(planning, s)
	}

	describing, cancel := context.WithTimeout(ctx, catalogueBudget)
	defer cancel()
	database := ""
	if len(statements) > 0 {
		database = statements[0].Database
	}
	r.describeDatabase(describing, database)
	r.describeTables(describing, statements, plans)
	givenUp := errors.Is(ctx.Err(), context.Canceled)
	for _, p := range plans {
		if p.Refusal == nil || !givenUp { // which is no refusal of the server's
			config.Sink(record.Record{Plan: p})
		}
	}
	r.noticeUnread()
	return nil
}

// reader is one call of Read.
type reader struct {
	Config
	sessions  map[address]*session
	described map[string]bool
	// locked and unread are the tables that have no record, though they exist.
	locked, unread []string
}

// planner is a way to plan: a session, and the role that it takes on.
type planner struct {
	*session
	as string
}

// plannersFor puts those first that can be the role, for whom alone row security
// applies as it does in the service.
func plannersFor(sessions []*session, role string) []planner {
	var own, assumed, others []planner
	for _, s := range sessions {
		switch {
		case s.role == role:
			own = append(own, planner{s, role})
		case slices.Contains(s.memberOf, role):
			assumed = append(assumed, planner{s, role})
			fallthrough
		default:
			others = append(others, planner{s, s.role})
		}
	}
	return slices.Concat(own, assumed, others)
}

func (r *reader) plan(ctx context.Context, s Statement) *record.Plan {
	refused := &record.Plan{Statement: s.ID}
	text, whole := s.Text, !s.Cut
	if s.Stripped && whole {
		text, whole = sqltext.Number(text)
	}
	query := sqltext.ReadQuery(text)
	switch {
	case !whole:
		refused.Refusal = &record.Refusal{Reason: record.RefusedCut}
	case query.Several():
		refused.Refusal = &record.Refusal{Reason: record.RefusedSeveral}
	case !query.Plannable():
		refused.Refusal = &record.Refusal{Reason: record.RefusedKind}
	}
	if refused.Refusal != nil {
		return refused
	}
	sessions, err := r.sessionsOn(ctx, s.Database)
	if err != nil {
		if refused.Refusal = refusalFor(err); refused.Refusal.Reason == record.RefusedPrivilege {
			refused.Refusal.Grant = r.connectGrant(ctx, s.Database)
		}
		return refused
	}
	// Failing all else, the role is that of the service's DSN.
	if last := sessions[len(sessions)-1]; s.Role == "" && last.service {
		s.Role = last.role
	}
	queries := []sqltext.Query{query}
	if reading, ok := query.Reading(); ok {
		queries = append(queries, reading)
	}
	for i, q := range queries {
		for _, p := range plannersFor(sessions, s.Role) {
			a := attempt{planner: p, statement: s, query: q, searchPath: r.searchPath()}
			plan, err := a.run(ctx)
			if err == nil {
				plan.Statement, plan.Role, plan.AsService, plan.Reading = s.ID, p.as, p.as == s.Role, i > 0
				return plan
			}
			refusal := refusalFor(err)
			if refused.Refusal = cmp.Or(refused.Refusal, refusal); refusal.Reason == record.RefusedTimeout {
				refused.Refusal = refusal
				return refused
			}
		}
	}
	// A schema that the role may not use looks like a missing table.
	if state := refused.Refusal.SQLState; state == insufficientPrivilege || state == undefinedTable {
		if grant := sessions[0].grant(ctx, s.Role, r.searchPath(), queries[len(queries)-1]); grant != "" {
			refused.Role = sessions[0].role
			refused.Refusal.Reason, refused.Refusal.Grant = record.RefusedPrivilege, grant
		}
	}
	return refused
}
