package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	explainSQL = "EXPLAIN " + dsn.Marker + " (VERBOSE, SUMMARY, FORMAT JSON) "
	prepared   = "chokepoint_plan"
	// The first planning of a statement also fills the backend's caches.
	timings = 3
	// slowPlanning is too long to do more than twice.
	slowPlanning = 300 * time.Millisecond
	maxRetries   = 24
)

// attempt is the planning of one text by one planner. It learns from the server's
// errors what the service's session had and this one lacks.
type attempt struct {
	planner
	statement  Statement
	query      sqltext.Query
	searchPath string

	parameters parameters
	// schemas are searched after the path, and custom settings are given a value.
	schemas, custom []string
	unpruned        bool
}

func (a *attempt) run(ctx context.Context) (*record.Plan, error) {
	a.parameters = newParameters(a.query, a.statement)
	best, first := a.explain(ctx)
	for err, tries := first, 0; err != nil; tries++ {
		server, answered := errors.AsType[*pgconn.PgError](err)
		if !answered || tries == maxRetries || !a.adapt(ctx, server) {
			return nil, err
		}
		best, err = a.explain(ctx)
	}
	generic := a.parameters.generic()
	if generic && best.Plan.emptied() {
		// The NULLs that stand for its values have ruled out every partition.
		a.unpruned = true
		whole, err := a.explain(ctx)
		if err != nil {
			return nil, err
		}
		whole.Plan.pruneLike(best.Plan)
		best = &explained{Plan: whole.Plan} // its time and its JIT are those of all partitions
	}
	for i := 1; i < timings && best.PlanningMS > 0 && (i == 1 || best.planning() < slowPlanning); i++ {
		if again, err := a.explain(ctx); err == nil {
			best.PlanningMS = min(best.PlanningMS, again.PlanningMS)
		}
	}
	plan := best.record(a.aggregates)
	plan.Generic = generic
	return plan, nil
}

// adapt changes what may have caused the error, and reports whether it could.
func (a *attempt) adapt(ctx context.Context, err *pgconn.PgError) bool {
	switch {
	case refusalFor(err).Reason != record.RefusedError:
		return false
	case err.Code == undefinedTable && a.schemas == nil:
		a.schemas = []string{}
		for _, found := range a.locate(ctx, a.statement.Role, a.searchPath, sqltext.Relations(a.query.String())) {
			a.schemas = append(a.schemas, found.SchemaSQL)
		}
		return len(a.schemas) > 0
	case (err.Code == undefinedObject || err.Code == invalidText) && a.custom == nil:
		if a.custom = a.customSettings(ctx); len(a.custom) > 0 {
			return true
		}
	}
	return a.parameters.adapt(a.query, err, len(a.prepareSQL()))
}

func (a *attempt) prepareSQL() string {
	return "PREPARE " + dsn.Marker + " " + prepared + a.parameters.declaration() + " AS "
}

// explain plans the text once. It goes by the extended protocol, in which the
// server refuses several statements, whatever the scanner made of them.
func (a *attempt) explain(ctx context.Context) (*explained, error) {
	var output []byte
	send := func(sql string, values [][]byte, types []uint32, formats []int16) error {
		result := a.conn.PgConn().ExecParams(ctx, sql, values, types, formats, nil).Read()
		if len(result.Rows) > 0 {
			output = result.Rows[0][0]
		}
		return result.Err
	}
	err := a.guarded(ctx, func() (err error) {
		held, err := a.advisoryLocks(ctx)
		if err != nil {
			return err
		}
		if err := a.enter(ctx); err != nil {
			return err
		}
		// A prepared statement and a session's advisory lock outlive the transaction.
		cleanUp := "ROLLBACK " + dsn.Marker + " TO entered"
		if p := a.parameters; !p.generic() {
			err = send(explainSQL+a.query.String(), p.values, p.oids, p.formats)
		} else if err = send(a.prepareSQL()+a.query.String(), nil, nil, nil); err == nil {
			cleanUp += "; DEALLOCATE " + dsn.Marker + " " + prepared
			err = send(fmt.Sprintf("%sEXECUTE %s(NULL%s)", explainSQL, prepared, strings.Repeat(", NULL", len(p.oids)-1)), nil, nil, nil)
		}
		return cmp.Or(err, a.exec(ctx, cleanUp), a.releaseLocks(ctx, held))
	})
	if err != nil {
		return nil, err
	}
	return readExplained(output)
}

// advisoryLocks counts those that a pooled backend holds. Any other's end with it.
func (s *session) advisoryLocks(ctx context.Context) (held int, err error) {
	if s.pooled {
		err = s.conn.QueryRow(ctx, mark(`SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'`)).Scan(&held)
	}
	return held, err
}

// releaseLocks undoes what a function that is falsely marked immutable may have
// taken. If the service has left locks here, they can't be told from those.
func (s *session) releaseLocks(ctx context.Context, heldBefore int) error {
	if heldBefore > 0 {
		return nil
	}
	return s.exec(ctx, mark("SELECT pg_advisory_unlock_all()"))
}
