package pgstat

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

const (
	// answerTimeout is longer than statement_timeout, so that the server gives
	// up first and the connection survives.
	answerTimeout = 5 * time.Second
	// marker tells the tool's statements apart in pg_stat_statements.
	marker = dsn.Marker
)

// guards are the settings under which every query runs.
var guards = [][2]string{
	{"statement_timeout", "2s"},
	// While a row lookup waits behind a table lock, nothing is sampled.
	{"lock_timeout", "20ms"},
	{"search_path", "pg_catalog"},
	{"jit", "off"},
	{"max_parallel_workers_per_gather", "0"},
	{"plan_cache_mode", "force_generic_plan"},
	// A fetch by ctid must beat scanning a one-page table, or the sampler
	// would add to the sequential scans that it counts.
	{"random_page_cost", "0.1"},
}

// backend identifies a server process.
type backend struct {
	pid     int
	started time.Time
}

// query is a SELECT and what to do with each of its rows. Arguments are text,
// which needs no description from the server first.
type query struct {
	sql  string
	args []any
	into []any
	each func() // may be nil
}

// session is one connection.
type session struct {
	conn    *pgx.Conn
	ledger  *ledger
	version int
	// pooled is set behind a pooler. The backend is then shared with the
	// service, so nothing may outlive a transaction: no SET, no named statement.
	pooled   bool
	prepared map[string]bool
}

// dial opens a session and makes it the one whose cost is counted.
func (s *Sampler) dial(ctx context.Context) (*session, error) {
	began := time.Now()
	conn, err := pgx.ConnectConfig(ctx, s.connect)
	if err != nil {
		return nil, err
	}
	c := &session{conn: conn, ledger: &s.ledger, prepared: map[string]bool{}}
	var b backend
	if c.pooled, err = dsn.Pooled(ctx, conn.PgConn()); err == nil {
		err = conn.QueryRow(ctx, mark(`SELECT pid, backend_start, current_setting('server_version_num')::int
		FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())`)).Scan(&b.pid, &b.started, &c.version)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	s.ledger.connected()
	s.ledger.ran(2)
	s.ledger.meter(nil)
	if !c.pooled {
		read := cpuReader(s.config.BackendCPU, b.pid)
		before, _ := read()
		if _, err := conn.Exec(ctx, c.guardSQL()); err != nil {
			c.close()
			return nil, err
		}
		s.ledger.ran(1)
		// A remote backend's pid may be some other process here. The real one
		// has just worked, and cannot have worked for longer than it has lived.
		if after, ok := read(); ok && after > before && after <= time.Since(began) {
			s.ledger.meter(read)
		}
	}
	s.backend.Store(&b)
	return c, nil
}

func (c *session) guardSQL() string {
	readOnly := "default_transaction_read_only"
	if c.pooled {
		readOnly = "transaction_read_only"
	}
	settings := append([][2]string{{readOnly, "on"}}, guards...)
	if !c.pooled {
		// A serializable reader could add to the service's own failures.
		settings = append(settings, [2]string{"default_transaction_isolation", "read committed"})
	}
	calls := make([]string, len(settings))
	for i, setting := range settings {
		calls[i] = fmt.Sprintf("pg_catalog.set_config('%s', '%s', %t)", setting[0], setting[1], c.pooled)
	}
	return mark("SELECT " + strings.Join(calls, ", "))
}

// run sends the queries in one round trip and one transaction.
func (c *session) run(ctx context.Context, queries ...query) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	began := time.Now()
	defer func() { c.ledger.waited(queries[len(queries)-1].sql, time.Since(began)) }()

	var batch pgx.Batch
	if c.pooled {
		batch.Queue(c.guardSQL())
	}
	for _, q := range queries {
		sql := mark(q.sql)
		if !c.pooled && !c.prepared[sql] {
			c.ledger.ran(1)
			if _, err := c.conn.Prepare(ctx, sql, sql); err != nil {
				return err
			}
			c.prepared[sql] = true
		}
		batch.Queue(sql, q.args...).Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, q.into, func() error {
				if q.each != nil {
					q.each()
				}
				return nil
			})
			return err
		})
	}
	c.ledger.ran(1)
	return c.conn.SendBatch(ctx, &batch).Close()
}

func (c *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx) // the socket is closed either way
}

// mark puts the marker inside the statement: PostgreSQL 18 drops a leading comment.
func mark(sql string) string {
	return "SELECT " + marker + strings.TrimPrefix(sql, "SELECT")
}

// arrayOf writes numbers as an array literal.
func arrayOf[N uint32 | int64](numbers []N) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = strconv.FormatInt(int64(n), 10)
	}
	return "{" + strings.Join(parts, ",") + "}"
}
