package pgstat

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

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
	args []string
	into []any  // nil to skip the rows
	each func() // may be nil
}

// prepared is a named statement, and the formats in which to ask for its columns.
type prepared struct {
	description *pgconn.StatementDescription
	formats     []int16
}

// session is one connection.
type session struct {
	conn    *pgx.Conn
	ledger  *ledger
	version int
	// pooled is set behind a pooler. The backend is then shared with the
	// service, so nothing may outlive a transaction: no SET, no named statement.
	pooled   bool
	prepared map[string]prepared
}

// dial opens a session and makes it the one whose cost is counted.
func (s *Sampler) dial(ctx context.Context) (*session, error) {
	began := time.Now()
	conn, err := pgx.ConnectConfig(ctx, s.connect)
	if err != nil {
		return nil, err
	}
	c := &session{conn: conn, ledger: &s.ledger, prepared: map[string]prepared{}}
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
		if _, err := conn.Exec(ctx, mark(c.guardSQL())); err != nil {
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
	return "SELECT " + strings.Join(calls, ", ")
}

// run sends the queries in one round trip and one transaction.
func (c *session) run(ctx context.Context, queries ...query) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	began := time.Now()
	defer func() { c.ledger.waited(queries[len(queries)-1].sql, time.Since(began)) }()

	var batch pgconn.Batch
	if c.pooled {
		queries = append([]query{{sql: c.guardSQL()}}, queries...)
	}
	for _, q := range queries {
		if err := c.queue(ctx, &batch, q); err != nil {
			return err
		}
	}
	c.ledger.ran(1)
	results := c.conn.PgConn().ExecBatch(ctx, &batch)
	var err error
	for i := 0; err == nil && i < len(queries) && results.NextResult(); i++ {
		err = queries[i].read(pgx.RowsFromResultReader(c.conn.TypeMap(), results.ResultReader()))
	}
	return cmp.Or(results.Close(), err)
}

// queue adds a query to a batch. pgx's own batch would have the server describe
// a prepared statement's columns again at every run.
func (c *session) queue(ctx context.Context, batch *pgconn.Batch, q query) error {
	args := make([][]byte, len(q.args))
	for i, arg := range q.args {
		args[i] = []byte(arg)
	}
	if c.pooled {
		batch.ExecParams(mark(q.sql), args, nil, nil, nil)
		return nil
	}
	p, known := c.prepared[q.sql]
	if !known {
		c.ledger.ran(1)
		var err error
		if p.description, err = c.conn.Prepare(ctx, mark(q.sql), mark(q.sql)); err != nil {
			return err
		}
		for _, field := range p.description.Fields {
			p.formats = append(p.formats, c.conn.TypeMap().FormatCodeForOID(field.DataTypeOID))
		}
		c.prepared[q.sql] = p
	}
	batch.ExecStatement(p.description, args, nil, p.formats)
	return nil
}

func (q query) read(rows pgx.Rows) error {
	defer rows.Close()
	for q.into != nil && rows.Next() {
		if err := rows.Scan(q.into...); err != nil {
			return err
		}
		if q.each != nil {
			q.each()
		}
	}
	return rows.Err()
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
