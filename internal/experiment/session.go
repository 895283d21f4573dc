package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

// connectToChange also lifts the settings with which a variant could block its
// own undo. Behind a pooler it can't: a SET would stay on the server's
// connection, for the service to find.
func (d *database) connectToChange(ctx context.Context) (*pgx.Conn, error) {
	conn, pooled, err := d.dial(ctx)
	if err != nil || pooled {
		return conn, err
	}
	if err := execute(ctx, conn, "SET default_transaction_read_only = off; "+d.ownSettings("SESSION")); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// transact runs work in a transaction that may write, and whose settings end
// with it. end is COMMIT or ROLLBACK.
func (d *database) transact(ctx context.Context, conn *pgx.Conn, end string, work func() error) error {
	err := despiteTimeout(func() error {
		_, err := conn.Exec(ctx, "BEGIN READ WRITE; "+d.ownSettings("LOCAL"))
		if err != nil {
			_ = execute(ctx, conn, "ROLLBACK")
		}
		return err
	})
	if err != nil {
		return err
	}
	if err = work(); err != nil {
		end = "ROLLBACK"
	}
	return cmp.Or(err, execute(ctx, conn, end))
}

// ownSettings returns the statements for a scope, SESSION or LOCAL. They keep
// the DSN's search path, which decides what a table's name means.
func (d *database) ownSettings(scope string) string {
	sql := "SET " + scope + " statement_timeout = 0; SET " + scope + " lock_timeout = '30s'"
	if path := dsn.Value(d.dsn, "search_path"); path != "" {
		sql += fmt.Sprintf("; SELECT pg_catalog.set_config('search_path', %s, %t)", literal(path), scope == "LOCAL")
	}
	return sql
}

func execute(ctx context.Context, conn *pgx.Conn, sql string) error {
	return despiteTimeout(func() error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
}

// despiteTimeout repeats a short statement that a variant's statement_timeout cut off.
func despiteTimeout(statement func() error) (err error) {
	const attempts, cancelled = 50, "57014"
	for range attempts {
		if err = statement(); sqlState(err) != cancelled {
			break
		}
	}
	return err
}

// sqlState returns the server's code for an error, or "" if it is not the server's.
func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
