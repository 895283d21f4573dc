package pgstat

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chokepoint/chokepoint/internal/record"
)

// The view's joins cost more than its function, so names come from a cache.
// Each expression costs at every run, so columns come as they are.
// Server processes that wait for work are left out.
const activitySQL = `SELECT pid, datid, usesysid, application_name, client_addr, backend_type,
	state, wait_event_type, wait_event, query, query_id, xact_start, query_start, state_change,
	backend_xid, clock_timestamp()
	FROM pg_stat_get_activity(NULL)
	WHERE pid <> pg_backend_pid() AND wait_event_type IS DISTINCT FROM 'Activity'`

const clientBackend = "client backend"

var states = map[string]record.State{
	"active":                        record.StateActive,
	"fastpath function call":        record.StateActive,
	"idle":                          record.StateIdle,
	"idle in transaction":           record.StateIdleTx,
	"idle in transaction (aborted)": record.StateAborted,
}

// activityRow is one row of activitySQL.
type activityRow struct {
	pid                                 int32
	database, role, xid                 pgtype.Uint32
	address                             netip.Prefix
	application, kind                   pgtype.Text
	state, waitType, wait, query        pgtype.Text
	queryID                             pgtype.Int8
	transactionAt, statementAt, stateAt pgtype.Timestamptz
	now                                 time.Time
}

func activityQuery(rows *[]activityRow) query {
	var r activityRow
	return query{
		sql: activitySQL,
		into: []any{&r.pid, &r.database, &r.role, &r.application, &r.address, &r.kind, &r.state, &r.waitType,
			&r.wait, &r.query, &r.queryID, &r.transactionAt, &r.statementAt, &r.stateAt, &r.xid, &r.now},
		each: func() { *rows = append(*rows, r) },
	}
}

// sample emits one Activity.
func (s *Sampler) sample(ctx context.Context, holds bool) error {
	rows := make([]activityRow, 0, s.pace.backends+4)
	var locks []lock
	queries := []query{activityQuery(&rows)}
	if holds {
		queries = append(queries, locksQuery(&locks))
	}
	during := func() string { return "" }
	if s.config.During != nil {
		during = s.config.During()
	}
	if err := s.session.run(ctx, queries...); err != nil {
		return err
	}
	request := during()
	rows = slices.DeleteFunc(rows, func(r activityRow) bool { return !r.matters(s.server.Pooler) })
	s.pace.backends = len(rows)

	withLocks := holds
	if !holds && slices.ContainsFunc(rows, activityRow.mayAwaitLock) && s.pace.wantsLocks(time.Now()) {
		if err := s.session.run(ctx, locksQuery(&locks)); err != nil {
			return err
		}
		withLocks = true
	}
	if err := s.learnNames(ctx, rows); err != nil {
		return err
	}
	activity := &record.Activity{Backends: make([]record.Backend, len(rows)), During: request}
	for i, r := range rows {
		activity.Backends[i] = s.backendOf(r)
	}
	if withLocks {
		var err error
		if activity.Locks, err = s.describeLocks(ctx, locks, activity.Backends, holds); err != nil {
			return err
		}
	}
	s.sink(record.Record{Activity: activity})
	if time.Now().After(s.texts.originsDue) {
		s.emitOrigins()
	}
	return nil
}

// matters says whether the row is someone else's client or a server process at work.
func (r activityRow) matters(pooled bool) bool {
	switch {
	case r.application.String == applicationName && (!pooled || strings.Contains(r.query.String, marker)):
		// Behind a pooler the name alone may only tell who used the backend last.
		return false
	case r.state.String != "idle" && strings.Contains(r.query.String, marker):
		return false // another of the tool's connections, by way of a pooler
	case !r.kind.Valid:
		// The type is hidden, but only a client has both of these.
		return r.database.Valid && r.role.Valid
	case r.kind.String == clientBackend:
		return true
	}
	return r.waitType.String != "Extension" && r.waitType.String != "Client" && r.state.String != "idle"
}

// mayAwaitLock is true of a hidden backend too: pg_locks is open to every role.
func (r activityRow) mayAwaitLock() bool {
	return r.waitType.String == "Lock" || !r.kind.Valid
}

func (s *Sampler) backendOf(r activityRow) record.Backend {
	b := record.Backend{PID: int(r.pid), Client: s.clientID(r), Wrote: r.xid.Valid}
	state, known := states[r.state.String]
	switch {
	case known:
		b.State = state
		b.Statement = s.statementOf(r, state)
	case r.kind.Valid && r.kind.String != clientBackend:
		b.State = record.StateActive
	default:
		b.State = record.StateHidden
		return b
	}
	if b.State == record.StateActive && r.waitType.Valid {
		b.Wait = r.waitType.String + ":" + strings.ToLower(r.wait.String)
	}
	b.TransactionUS, b.StatementUS, b.StateUS = r.age(r.transactionAt), r.age(r.statementAt), r.age(r.stateAt)
	return b
}

// age is at least 1 for a time that is set, since 0 means that it is not.
func (r activityRow) age(since pgtype.Timestamptz) int64 {
	if !since.Valid {
		return 0
	}
	return max(r.now.Sub(since.Time).Microseconds(), 1)
}
