package plan

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	connectTimeout = 3 * time.Second
	// A serializable reader could add to the service's own failures.
	beginSQL = `BEGIN ` + dsn.Marker + ` ISOLATION LEVEL READ COMMITTED, READ ONLY;
		SELECT ` + dsn.Marker + ` pg_catalog.set_config('statement_timeout', '2s', true),
			pg_catalog.set_config('lock_timeout', '200ms', true), pg_catalog.set_config('search_path', 'pg_catalog', true),
			pg_catalog.set_config('client_encoding', 'UTF8', true), pg_catalog.set_config('jit', 'off', true)`
)

// The SQLSTATEs that decide what to do next.
const (
	invalidText           = "22P02"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
	undefinedObject       = "42704"
	ambiguousFunction     = "42725"
	undefinedTable        = "42P01"
	indeterminateType     = "42P18"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
)

// address is a DSN by its index, and the database to use instead of its own.
type address struct {
	dsn      int
	database string
}

// session is one connection. It sets nothing beyond a transaction, since behind
// a pooler the backend is the service's too.
type session struct {
	conn            *pgx.Conn
	err             error // why there is no conn
	pooled, service bool
	role, database  string
	memberOf        []string
	aggregates      []string
}

// sessionsOn returns a session on the database for each DSN that gives one.
func (r *reader) sessionsOn(ctx context.Context, database string) ([]*session, error) {
	var sessions []*session
	var first error
	for i := range r.DSNs {
		// A pooler has its own names for databases, so the server's word decides.
		s := r.session(ctx, address{dsn: i})
		if s.err == nil && database != "" && s.database != database {
			s = r.session(ctx, address{i, database})
		}
		if first = cmp.Or(first, s.err); s.err == nil &&
			!slices.ContainsFunc(sessions, func(o *session) bool { return o.role == s.role || o.database != s.database }) {
			sessions = append(sessions, s)
		}
	}
	if len(sessions) == 0 {
		return nil, cmp.Or(first, errors.New("no connection string was given"))
	}
	return sessions, nil
}

func (r *reader) session(ctx context.Context, at address) *session {
	if s := r.sessions[at]; s != nil && (s.err != nil || !s.conn.IsClosed()) {
		return s
	}
	if r.sessions == nil {
		r.sessions = map[address]*session{}
	}
	s := &session{service: at.dsn > 0}
	if s.err = s.connect(ctx, r.DSNs[at.dsn], at.database); s.err == nil || ctx.Err() == nil {
		r.sessions[at] = s
	}
	return s
}

func (s *session) connect(ctx context.Context, text, database string) error {
	config, err := dsn.Config(text)
	if err != nil {
		return err
	}
	config.Database = cmp.Or(database, config.Database)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if s.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return err
	}
	if s.pooled, err = dsn.Pooled(ctx, s.conn.PgConn()); err == nil {
		err = s.read(ctx, `SELECT current_user::text, current_database()::text,
			ARRAY(SELECT rolname::text FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')),
			ARRAY(SELECT DISTINCT proname::text FROM pg_proc WHERE prokind = 'a')`,
			nil, &s.role, &s.database, &s.memberOf, &s.aggregates)
	}
	if err != nil {
		_ = s.conn.Close(ctx) // the socket is closed either way
	}
	return err
}

func (r *reader) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, s := range r.sessions {
		if s.err == nil {
			_ = s.conn.Close(ctx) // the socket is closed either way
		}
	}
}

// guarded runs work in a transaction that can't write, and rolls it back.
func (s *session) guarded(ctx context.Context, work func() error) error {
	err := s.exec(ctx, beginSQL)
	if err == nil {
		err = work()
	}
	return cmp.Or(err, s.exec(ctx, "ROLLBACK "+dsn.Marker))
}

// exec runs the tool's own statements. Nobody else's text may go through it,
// since the simple protocol takes several.
func (s *session) exec(ctx context.Context, sql string) error {
	return s.conn.PgConn().Exec(ctx, sql).Close()
}

// read fetches one row in a transaction of its own.
func (s *session) read(ctx context.Context, sql string, args []any, into ...any) error {
	return s.guarded(ctx, func() error { return s.conn.QueryRow(ctx, mark(sql), args...).Scan(into...) })
}

// mark puts the marker inside the statement: PostgreSQL 18 drops a leading comment.
func mark(sql string) string { return strings.Replace(sql, " ", " "+dsn.Marker+" ", 1) }

var pathOption = regexp.MustCompile(`(?:-c\s*|--)search[_-]path=((?:\\.|\S)+)`)

// searchPath is the one that the service's DSN asks for, or else the watcher's.
func (r *reader) searchPath() string {
	for _, text := range slices.Backward(r.DSNs) {
		if path := dsn.Value(text, "search_path"); path != "" {
			return path
		}
		if match := pathOption.FindStringSubmatch(dsn.Value(text, "options")); match != nil {
			return strings.ReplaceAll(match[1], `\`, "")
		}
	}
	return ""
}

func refusalFor(err error) *record.Refusal {
	refusal := &record.Refusal{Reason: record.RefusedError}
	server, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		if errors.Is(err, context.DeadlineExceeded) {
			refusal.Reason = record.RefusedTimeout
		}
		return refusal
	}
	switch refusal.SQLState = server.Code; {
	case server.Code == insufficientPrivilege:
		refusal.Reason = record.RefusedPrivilege
	case server.Code == queryCanceled, server.Code == lockNotAvailable:
		refusal.Reason = record.RefusedTimeout
	case server.Code == syntaxError && server.Routine == "exec_parse_message":
		refusal.Reason = record.RefusedSeveral
	}
	return refusal
}
