package pgstat

import (
	"context"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/record"
)

// A backend flushes its counts only if it has some for a table, so this reads one.
const flushSQL = `SELECT pg_stat_force_next_flush()::text FROM pg_am LIMIT 1`

func countersSQL(hasCheckpointer, hasWAL bool) string {
	checkpoints := "checkpoints_timed + checkpoints_req FROM pg_stat_bgwriter"
	if hasCheckpointer {
		checkpoints = "num_timed + num_requested FROM pg_stat_checkpointer"
	}
	wal := "(SELECT 0 AS wal_bytes, 0 AS wal_buffers_full)"
	if hasWAL {
		wal = "pg_stat_wal"
	}
	return fmt.Sprintf(`SELECT pg_stat_get_db_xact_commit(d), pg_stat_get_db_xact_rollback(d),
		pg_stat_get_db_sessions(d), pg_stat_get_db_deadlocks(d),
		pg_stat_get_db_blocks_fetched(d) - pg_stat_get_db_blocks_hit(d), pg_stat_get_db_blocks_hit(d),
		pg_stat_get_db_temp_files(d), pg_stat_get_db_temp_bytes(d),
		pg_stat_get_db_tuples_inserted(d) + pg_stat_get_db_tuples_updated(d) + pg_stat_get_db_tuples_deleted(d),
		w.wal_bytes::bigint, w.wal_buffers_full::bigint, (SELECT %s)
		FROM (SELECT $1::text::oid AS d) db, %s w`, checkpoints, wal)
}

// readCounters emits Counters, and Replication with them.
//
// The views lag a backend by up to a second, which at the sampler's rate can
// be more transactions than the service makes. So the sampler has its backend
// flush first, or on PostgreSQL 14 counts only what it should have reported.
func (s *Sampler) readCounters(ctx context.Context) error {
	if s.aside.begun {
		return nil
	}
	c := &record.Counters{OwnTransactions: s.ledger.reported, OwnSessions: s.ledger.sessions}
	if s.catalog.canFlush {
		if err := s.session.run(ctx, query{sql: flushSQL, into: []any{new(string)}}); err != nil {
			return err
		}
		c.OwnTransactions = s.ledger.transactions
	}
	err := s.session.run(ctx, query{
		sql: s.catalog.countersSQL, args: []string{fmt.Sprint(s.catalog.database)},
		into: []any{&c.Commits, &c.Rollbacks, &c.Sessions, &c.Deadlocks, &c.BlocksRead, &c.BlocksHit,
			&c.TempFiles, &c.TempBytes, &c.RowsWritten, &c.WALBytes, &c.WALBuffersFull, &c.Checkpoints},
	})
	if err != nil {
		return err
	}
	if s.config.OtherTransactions != nil {
		c.OwnTransactions += s.config.OtherTransactions()
	}
	c.SamplerWall, c.SamplerCPU = s.ledger.wall, s.ledger.backendCPU()
	s.aside.apply(c)
	s.sink(record.Record{Counters: c})
	return s.readReplication(ctx)
}
