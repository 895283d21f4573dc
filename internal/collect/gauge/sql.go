package gauge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

// The comment, like the connection's name, is how the sampler knows to leave the
// gauge out. The settings are local to the transaction, so they are safe behind a pooler.
const (
	marker   = dsn.Marker
	guardSQL = `SELECT ` + marker + ` pg_catalog.set_config('transaction_read_only', 'on', true),
		pg_catalog.set_config('statement_timeout', '2s', true), pg_catalog.set_config('application_name', '` + dsn.ApplicationName + `', true)`
)

// sqlReader runs a query on a connection of its own.
type sqlReader struct {
	config       *pgconn.Config
	sql          string
	transactions *atomic.Int64
	conn         *pgconn.PgConn
}

func newSQLReader(database, sql string, transactions *atomic.Int64) (reader, error) {
	config, err := dsn.Config(database)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	sql = strings.TrimRight(sql, "; \t\r\n") + "\n" + marker
	return &sqlReader{config: &config.Config, sql: sql, transactions: transactions}, nil
}

func (r *sqlReader) read(ctx context.Context) (float64, error) {
	if r.conn == nil || r.conn.IsClosed() {
		conn, err := pgconn.ConnectConfig(ctx, r.config)
		if err != nil {
			return 0, fmt.Errorf("cannot connect to its database: %w", r.cause(err))
		}
		r.conn = conn
		r.transactions.Add(1)
		if _, err := dsn.Pooled(ctx, conn); err != nil {
			r.close()
			return 0, fmt.Errorf("cannot connect to its database: %w", r.cause(err))
		}
	}
	// The extended protocol takes one statement only, so the query cannot end
	// the read-only transaction and go on outside it.
	var batch pgconn.Batch
	batch.ExecParams(guardSQL, nil, nil, nil, nil)
	batch.ExecParams(r.sql, nil, nil, nil, nil)
	r.transactions.Add(1)
	results := r.conn.ExecBatch(ctx, &batch)
	var rows, columns int
	var text string
	for statement := 0; results.NextResult(); statement++ {
		result := results.ResultReader()
		for statement > 0 && result.NextRow() {
			rows++
			if columns = len(result.Values()); columns > 0 {
				text = string(result.Values()[0])
			}
		}
		_, _ = result.Close() // results.Close reports the same error
	}
	if err := results.Close(); err != nil {
		return 0, fmt.Errorf("its query failed: %w", r.cause(err))
	}
	if r.conn.TxStatus() != 'I' {
		r.close()
		return 0, fmt.Errorf("%w: its SQL must be a query", ErrBadSource)
	}
	if rows > 1 || columns > 1 {
		return 0, fmt.Errorf("%w: its query gave %d rows of %d columns; make it give one number", ErrBadSource, rows, columns)
	}
	if text == "" {
		return 0, nil // no row, or NULL: what sum and max make of an empty queue
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: its query's value is not a number; for an interval use extract(epoch FROM …)", ErrBadSource)
	}
	return value, nil
}

// cause keeps the part of err that matters, without the password.
func (r *sqlReader) cause(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The message of a data exception quotes the data.
		if strings.HasPrefix(refusal.Code, "22") {
			return fmt.Errorf("a value was not valid (SQLSTATE %s)", refusal.Code)
		}
		return errors.New(refusal.Message)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	for _, stop := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, stop) {
			return stop
		}
	}
	if r.config.Password == "" {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), r.config.Password, "***"))
}

func (r *sqlReader) close() {
	if r.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = r.conn.Close(ctx) // the socket is closed either way
	}
}
