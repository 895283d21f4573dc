package inventory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const connectTimeout = 10 * time.Second

// lockSchema makes instances that start together take turns, since CREATE TABLE
// IF NOT EXISTS fails when it races with itself.
const lockSchema = "SELECT pg_advisory_xact_lock(hashtext('cache_objects'))"

// CheckDSN reports whether OpenPostgres can read dsn.
func CheckDSN(dsn string) error {
	_, err := parseDSN(dsn)
	return err
}

func parseDSN(dsn string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil { // err may quote a password
		return nil, errors.New("the inventory's database is not a DSN like postgres://user@host:5432/name")
	}
	return config, nil
}

// OpenPostgres opens the inventory at dsn with a pool of that many connections,
// and creates its table if need be.
func OpenPostgres(ctx context.Context, dsn string, pool int) (Inventory, error) {
	config, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["application_name"] = "files"
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// Preparing a statement on a connection that lives for one query would charge
	// that fault for a second round trip.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	inventory, err := open(ctx, stdlib.OpenDB(*config), pool, lockSchema)
	if err != nil {
		return nil, fmt.Errorf("open the inventory in PostgreSQL: %w", err)
	}
	return inventory, nil
}
