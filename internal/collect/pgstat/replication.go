package pgstat

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

// sendersSQL is pg_stat_replication, without the cost of reading every backend
// where there is no sender. Without pg_monitor it gives the process and its name.
const sendersSQL = `SELECT w.pid, coalesce(a.application_name, ''), coalesce(host(a.client_addr), ''), a.backend_start,
	(SELECT coalesce(min(slot_name::text), '') FROM pg_get_replication_slots() WHERE active_pid = w.pid AND NOT temporary),
	a.datid IS NOT NULL,
	coalesce(w.state = 'backup' OR w.state = 'streaming' AND w.replay_lsn IS NULL AND a.datid IS NULL, false),
	coalesce(w.sync_state IN ('sync', 'quorum'), false),
	greatest(CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
		ELSE pg_current_wal_lsn() END - w.replay_lsn, 0)::bigint,
	coalesce(extract(epoch FROM w.flush_lag) * 1e9, 0)::bigint, coalesce(extract(epoch FROM w.replay_lag) * 1e9, 0)::bigint
	FROM pg_stat_get_wal_senders() w, pg_stat_get_activity(w.pid) a ORDER BY w.pid`

const replaySQL = `SELECT greatest(pg_last_wal_receive_lsn() - pg_last_wal_replay_lsn(), 0)::bigint,
	greatest(extract(epoch FROM clock_timestamp() - pg_last_xact_replay_timestamp()) * 1e9, 0)::bigint,
	pg_stat_get_db_conflict_all($1::text::oid)`

// The server leaves the password out of conninfo.
const receiverSQL = `SELECT coalesce(r.conninfo, ''), coalesce(r.slot_name, ''), current_setting('cluster_name'),
	(SELECT backend_start FROM pg_stat_get_activity(r.pid)) FROM pg_stat_wal_receiver r`

// stream is one end of a connection that carries WAL. What is hidden is zero.
type stream struct {
	application, slot string
	started           time.Time
}

// probeReplication finds which of the queries the server answers: Aurora, for
// one, refuses the functions that give a position in the WAL.
func (s *Sampler) probeReplication(ctx context.Context) {
	_, _, err := s.readSenders(ctx)
	s.catalog.seesSenders = err == nil
	s.catalog.seesReplay = s.server.Standby && s.readReplay(ctx, new(record.Replication)) == nil
}

// Standbys returns those that receive the server's WAL now.
func (s *Sampler) Standbys(ctx context.Context) []record.Standby {
	if !s.awaitTurn(ctx) {
		return nil
	}
	defer s.release()
	if s.session == nil || !s.catalog.seesSenders {
		return nil
	}
	standbys, streams, _ := s.readSenders(s.ctx) // a failure shows in the next sample
	s.nameStandbys(standbys, streams)
	return standbys
}

// readReplication emits Replication, unless the server neither sends nor replays.
func (s *Sampler) readReplication(ctx context.Context) error {
	r := &record.Replication{}
	if s.catalog.seesSenders {
		standbys, streams, err := s.readSenders(ctx)
		if err != nil {
			return err
		}
		s.nameStandbys(standbys, streams)
		r.Standbys = standbys
	}
	if s.catalog.seesReplay {
		if err := s.readReplay(ctx, r); err != nil {
			return err
		}
	}
	if s.replicates = s.replicates || s.catalog.seesReplay || r.Standbys != nil; s.replicates {
		s.sink(record.Record{Replication: r})
	}
	return nil
}

func (s *Sampler) readSenders(ctx context.Context) (standbys []record.Standby, streams []stream, err error) {
	var (
		row     record.Standby
		started pgtype.Timestamptz
		slot    string
	)
	err = s.session.run(ctx, query{
		sql: sendersSQL,
		into: []any{&row.PID, &row.Application, &row.Address, &started, &slot, &row.Logical, &row.Archiver,
			&row.Synchronous, &row.BehindBytes, (*int64)(&row.FlushLag), (*int64)(&row.ReplayLag)},
		each: func() {
			// Neon's storage takes the WAL as a standby would, and serves no query.
			row.Archiver = row.Archiver || s.server.Provider == "neon" && row.Application == "walproposer"
			standbys, streams = append(standbys, row), append(streams, stream{row.Application, slot, started.Time})
		},
	})
	return standbys, streams, err
}

func (s *Sampler) readReplay(ctx context.Context, r *record.Replication) error {
	var (
		receiver                    *stream
		conninfo, slot, clusterName string
		started                     pgtype.Timestamptz
	)
	err := s.session.run(ctx, query{
		sql: replaySQL, args: []string{fmt.Sprint(s.catalog.database)},
		into: []any{&r.UnreplayedBytes, (*int64)(&r.ReplayDelay), &r.Conflicts},
	}, query{
		sql: receiverSQL, into: []any{&conninfo, &slot, &clusterName, &started},
		each: func() {
			receiver = &stream{slot: slot, started: started.Time}
			if conninfo != "" {
				receiver.application = cmp.Or(dsn.Value(conninfo, "application_name"), clusterName, defaultReceiverName)
			}
		},
	})
	if err != nil {
		return err
	}
	if r.UnreplayedBytes == 0 {
		r.ReplayDelay = 0 // the last commit is old because there was no later one
	}
	s.receiver.Store(receiver)
	return nil
}
