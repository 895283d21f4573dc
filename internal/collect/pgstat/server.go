package pgstat

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const oldestVersion = 140000

// catalog is what this server offers, found once.
type catalog struct {
	database   uint32
	quotedRole string
	// statements is the qualified name of pg_stat_statements, if it can be read.
	statements  string
	countersSQL string
	canFlush    bool

	seesSenders, seesReplay bool
}

// settingNames are the settings that advice needs. They are read from
// reset_val, which the guards do not change.
const settingNames = `{autovacuum,checkpoint_timeout,commit_delay,commit_siblings,deadlock_timeout,
default_transaction_isolation,effective_cache_size,fsync,full_page_writes,gin_pending_list_limit,hot_standby_feedback,
idle_in_transaction_session_timeout,jit,jit_above_cost,lock_timeout,max_connections,max_locks_per_transaction,
max_standby_streaming_delay,max_wal_size,plan_cache_mode,random_page_cost,recovery_min_apply_delay,reserved_connections,shared_buffers,
statement_timeout,superuser_reserved_connections,synchronous_commit,synchronous_standby_names,track_activities,
track_activity_query_size,track_counts,track_io_timing,wal_buffers,wal_level,wal_sync_method,work_mem}`

// unitFactors convert pg_settings' units to bytes and milliseconds.
var unitFactors = map[string]float64{
	"B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30,
	"us": 0.001, "ms": 1, "s": 1000, "min": 60_000,
}

func (s *Sampler) describe(ctx context.Context) error {
	server := &s.server
	server.VersionNum, server.Pooler = s.session.version, s.session.pooled
	server.Version = fmt.Sprintf("%d.%d", server.VersionNum/10000, server.VersionNum%10000)
	if server.VersionNum < oldestVersion {
		return fmt.Errorf("it runs PostgreSQL %d, and 14 or later is needed", server.VersionNum/10000)
	}
	server.Settings = map[string]string{}
	server.DatabaseLimits, server.RoleLimits = map[string]int{}, map[string]int{}

	var name, value, unit, statements string
	var limit int
	var hasCheckpointer bool
	err := s.session.run(ctx, query{
		sql: `SELECT oid, datname::text, current_user::text, quote_ident(current_user),
			pg_has_role('pg_read_all_stats', 'USAGE'),
			to_regclass('pg_stat_checkpointer') IS NOT NULL,
			coalesce(has_function_privilege(to_regproc('pg_stat_force_next_flush')::oid, 'EXECUTE'), false),
			coalesce((SELECT extnamespace::regnamespace || '.pg_stat_statements'
				FROM pg_extension WHERE extname = 'pg_stat_statements'), '')
			FROM pg_database WHERE datname = current_database()`,
		into: []any{&s.catalog.database, &server.Database, &server.Role, &s.catalog.quotedRole,
			&server.Monitor, &hasCheckpointer, &s.catalog.canFlush, &statements},
	}, query{
		sql:  `SELECT name, coalesce(reset_val, setting, ''), coalesce(unit, '') FROM pg_settings WHERE name = ANY ($1::text::text[])`,
		args: []string{settingNames},
		into: []any{&name, &value, &unit},
		each: func() { server.Settings[name] = inBaseUnits(name, value, unit) },
	}, query{
		sql:  `SELECT datname::text, datconnlimit FROM pg_database WHERE datconnlimit >= 0`,
		into: []any{&name, &limit},
		each: func() { server.DatabaseLimits[name] = limit },
	}, query{
		sql:  `SELECT rolname::text, rolconnlimit FROM pg_roles WHERE rolconnlimit >= 0`,
		into: []any{&name, &limit},
		each: func() { server.RoleLimits[name] = limit },
	})
	if err != nil {
		return err
	}
	if err := s.identify(ctx); err != nil {
		return err
	}
	s.probeReplication(ctx)
	// Some managed servers refuse pg_stat_wal, and an extension can be created
	// without being loaded: only trying tells.
	s.catalog.countersSQL = countersSQL(hasCheckpointer, s.readable(ctx, "pg_stat_wal"))
	if statements != "" && s.readable(ctx, statements+"(false)") {
		s.catalog.statements, server.StatStatements = statements, true
	}
	server.RoundTrip = medianTime(ctx, 9, s.emptyQuery)
	s.ledger.roundTrip = server.RoundTrip
	server.Connect = medianTime(ctx, 3, s.bareConnect)
	if s.session.conn.IsClosed() {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

func (s *Sampler) readable(ctx context.Context, source string) bool {
	return s.session.run(ctx, query{sql: "SELECT count(*) FROM " + source, into: []any{new(int64)}}) == nil
}

func (s *Sampler) emptyQuery(ctx context.Context) error {
	s.ledger.ran(1)
	return s.session.conn.PgConn().Ping(ctx)
}

func (s *Sampler) bareConnect(ctx context.Context) error {
	conn, err := pgconn.ConnectConfig(ctx, s.connect.Config.Copy())
	if err != nil {
		return err
	}
	if !s.server.Pooler {
		s.ledger.connected()
	}
	return conn.Close(ctx)
}

// medianTime times up to n calls, fewer if they are slow. It returns 0 if the
// first fails, as a connection does when the sampler took the last slot.
func medianTime(ctx context.Context, n int, call func(context.Context) error) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var times []time.Duration
	for start := time.Now(); len(times) < n && time.Since(start) < time.Second; {
		began := time.Now()
		if call(ctx) != nil {
			break
		}
		times = append(times, time.Since(began))
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// inBaseUnits converts a setting whose unit is like "ms" or "8kB".
func inBaseUnits(name, value, unit string) string {
	if name == "commit_delay" {
		unit = "us" // pg_settings gives it none
	}
	suffix := strings.TrimLeft(unit, "0123456789")
	factor, known := unitFactors[suffix]
	number, err := strconv.ParseFloat(value, 64)
	if !known || err != nil || number < 0 {
		return value
	}
	if multiple, err := strconv.Atoi(strings.TrimSuffix(unit, suffix)); err == nil {
		factor *= float64(multiple)
	}
	return strconv.FormatFloat(number*factor, 'g', 15, 64)
}
