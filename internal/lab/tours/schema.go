package tours

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/lab/tours/issuer"
)

//go:embed schema.sql
var schemaSQL string

const (
	schemaLock     = 0x746f757273 // "tours"
	duplicateTable = "42P07"
)

// CreateSchema creates the tables and the 40 tenants unless they are there.
// Open does so too; this is for whoever needs the tables before a replica runs.
func CreateSchema(ctx context.Context, dsn string) error {
	config, err := poolConfig(dsn, 1)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return fmt.Errorf("reach the database: %w", err)
	}
	defer conn.Close(ctx)

	// Read committed, so that a replica that waited for the lock sees what the
	// holder made.
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		return createTables(ctx, tx)
	})
	var refused *pgconn.PgError
	if errors.As(err, &refused) && refused.Code == duplicateTable {
		return fmt.Errorf("%s, and is not the lab's; give the tours service a database of its own", refused.Message)
	}
	if err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	return nil
}

// createTables avoids IF NOT EXISTS, which races between replicas and would
// adopt a stranger's table of the same name.
func createTables(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", int64(schemaLock)); err != nil {
		return err
	}
	var exists bool
	err := tx.QueryRow(ctx,
		"SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'tours_issuer')",
	).Scan(&exists)
	if err != nil || exists {
		return err
	}
	if _, err := tx.Exec(ctx, schemaSQL); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "INSERT INTO tours_issuer (seed) VALUES ($1)", issuer.NewSeed())
	return err
}
