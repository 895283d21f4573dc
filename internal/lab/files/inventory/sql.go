package inventory

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"
)

// Both databases run the same statements, so that they differ only in what a
// connection and a round trip cost.
const (
	createTable = `CREATE TABLE IF NOT EXISTS cache_objects (
		volume       text NOT NULL,
		id           text NOT NULL,
		size_bytes   bigint NOT NULL,
		checksum     text NOT NULL,
		cached       boolean NOT NULL,
		last_used_us bigint NOT NULL,
		PRIMARY KEY (volume, id))`

	columns = "volume, id, size_bytes, checksum, cached, last_used_us"

	findObject = "SELECT " + columns + " FROM cache_objects WHERE volume = $1 AND id = $2"

	saveObject = "INSERT INTO cache_objects (" + columns + `) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (volume, id) DO UPDATE SET size_bytes = excluded.size_bytes, checksum = excluded.checksum,
			cached = excluded.cached, last_used_us = excluded.last_used_us`

	touchObject = "UPDATE cache_objects SET last_used_us = $3 WHERE volume = $1 AND id = $2 AND last_used_us < $3"

	planDeletion = "SELECT " + columns + ` FROM (
			SELECT *, sum(size_bytes) OVER (ORDER BY last_used_us DESC, id DESC) AS kept_bytes
			FROM cache_objects WHERE volume = $1 AND cached) AS newest_first
		WHERE kept_bytes > $2 ORDER BY last_used_us, id`

	releaseObject = "UPDATE cache_objects SET cached = false WHERE volume = $1 AND id = $2 AND last_used_us = $3"
)

type sqlInventory struct{ db *sql.DB }

// open sizes the pool, and creates the table after the statements in before.
func open(ctx context.Context, db *sql.DB, pool int, before ...string) (Inventory, error) {
	// With NoPool, these mean no cap and that no connection is kept.
	db.SetMaxOpenConns(pool)
	db.SetMaxIdleConns(pool)
	s := &sqlInventory{db}
	err := s.transact(ctx, func(tx *sql.Tx) error {
		for _, statement := range append(before, createTable) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = s.fillPool(ctx, pool)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// fillPool connects ahead, so that no request pays for it.
func (s *sqlInventory) fillPool(ctx context.Context, size int) error {
	for range size {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close() // held to the end, or the next turn would get the same one
	}
	return nil
}

func (s *sqlInventory) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // err says more
		return err
	}
	return tx.Commit()
}

func (s *sqlInventory) Find(ctx context.Context, volume, id string) (Object, error) {
	o, err := scanObject(s.db.QueryRowContext(ctx, findObject, volume, id).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return Object{}, ErrUnknown
	}
	return o, err
}

func (s *sqlInventory) Save(ctx context.Context, o Object) error {
	_, err := s.db.ExecContext(ctx, saveObject, o.Volume, o.ID, o.SizeBytes, o.Checksum, o.Cached, o.LastUsed.UnixMicro())
	return err
}

func (s *sqlInventory) Touch(ctx context.Context, volume string, uses map[string]time.Time) error {
	if len(uses) == 0 {
		return nil
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		// In one order, so that two instances cannot deadlock.
		for _, id := range slices.Sorted(maps.Keys(uses)) {
			if _, err := tx.ExecContext(ctx, touchObject, volume, id, uses[id].UnixMicro()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *sqlInventory) Plan(ctx context.Context, volume string, limitBytes int64) ([]Object, error) {
	rows, err := s.db.QueryContext(ctx, planDeletion, volume, limitBytes)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var plan []Object
	for rows.Next() {
		o, err := scanObject(rows.Scan)
		if err != nil {
			return nil, err
		}
		plan = append(plan, o)
	}
	return plan, rows.Err()
}

func (s *sqlInventory) Release(ctx context.Context, o Object) error {
	_, err := s.db.ExecContext(ctx, releaseObject, o.Volume, o.ID, o.LastUsed.UnixMicro())
	return err
}

func (s *sqlInventory) Close() error { return s.db.Close() }

func scanObject(scan func(...any) error) (Object, error) {
	var o Object
	var usedMicros int64
	err := scan(&o.Volume, &o.ID, &o.SizeBytes, &o.Checksum, &o.Cached, &usedMicros)
	o.LastUsed = time.UnixMicro(usedMicros)
	return o, err
}
