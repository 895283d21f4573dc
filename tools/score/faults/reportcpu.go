package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/result"
)

// https://github.com/hasura/graphql-engine/issues/3672
func reportCompiledQuery(d *draw) Case {
	m := d.mix(3, brisk)
	// The tables have no statistics. The fault needs a server that was built with JIT.
	m.setup += `
		CREATE TABLE boards WITH (autovacuum_enabled = off) AS
			SELECT g::bigint AS id, md5(g::text) AS title FROM generate_series(1, 10000) g;
		CREATE TABLE cards WITH (autovacuum_enabled = off) AS
			SELECT g::bigint AS id, g::bigint / 2 AS board_id, md5(g::text) AS title FROM generate_series(1, 20000) g;
		CREATE TABLE remarks WITH (autovacuum_enabled = off) AS
			SELECT g::bigint / 2 AS card_id, g % 9 = 0 AS hidden, g % 50 AS author, md5(g::text) AS body FROM generate_series(1, 40000) g;
		ALTER TABLE boards ADD PRIMARY KEY (id);
		CREATE INDEX ON cards (board_id);
		CREATE INDEX ON remarks (card_id);`
	nested := sequence(execOwn(`
		SELECT json_build_object('title', b.title, 'cards', (
			SELECT json_agg(json_build_object('title', c.title, 'remarks', (
				SELECT json_agg(r.body) FROM remarks r WHERE r.card_id = c.id AND (NOT r.hidden OR r.author = $2))))
			FROM cards c WHERE c.board_id = b.id))
		FROM boards b WHERE b.id >= $1 ORDER BY b.id LIMIT 10`, hotID), pause(d.millis(3, 6)))
	m.fault(d.between(16, 22), "POST graphql", nested, nested)
	c := m.report(roomy, Truth{Limit: result.DBCPU})
	c.RepairSQL = `ANALYZE boards, cards, remarks`
	return c.named("report-compiled-query", "a quick query is thought so costly that the server compiles it each time")
}

// https://github.com/hackers-pub/hackerspub/issues/258
func reportCascadeScans(d *draw) Case {
	const column = "remote_batch"
	m := d.mix(3, flatOut)
	m.setup += fmt.Sprintf(`
		CREATE TABLE articles (id bigserial PRIMARY KEY, remote_batch bigint);
		INSERT INTO articles (remote_batch) SELECT NULL FROM generate_series(1, 1000);
		CREATE INDEX ON articles (remote_batch);
		CREATE TABLE timelines AS
			SELECT g / 100 AS reader, g::bigint %% 1000 + 1 AS article_id FROM generate_series(1, %d) g;
		ALTER TABLE timelines ADD PRIMARY KEY (reader, article_id), ADD FOREIGN KEY (article_id) REFERENCES articles ON DELETE CASCADE;
		ANALYZE articles, timelines;`, d.between(90_000, 110_000))
	m.add(d.between(20, 30), "GET home", execOwn(`SELECT article_id FROM timelines WHERE reader = $1 ORDER BY article_id DESC LIMIT 20`))
	inbox := Background{InService: true, Loops: d.between(9, 11), round: sequence(
		execOwn(`INSERT INTO articles (remote_batch) SELECT $1 FROM generate_series(1, 20)`),
		execOwn(`DELETE FROM articles WHERE remote_batch = $1`),
		pause(d.millis(80, 120)))}
	truth := takenByBackground()
	truth.BackgroundStatement = column
	c := m.report(roomy+inbox.Loops, truth)
	c.Broken.Background, c.Fixed.Background = []Background{inbox}, []Background{inbox}
	c.RepairSQL = `CREATE INDEX ON timelines (article_id)`
	return c.named("report-cascade-scans", "the service's queue deletes rows by key, and a foreign key scans another table for each")
}

// notified waits for a notification. Those that came meanwhile count as one.
func notified(ctx context.Context, r request) error {
	conn := r.db.(*pgx.Conn)
	if _, err := conn.WaitForNotification(ctx); err != nil {
		return err
	}
	// Under a context that has ended, only those already received are returned.
	ended, end := context.WithCancel(ctx)
	end()
	for {
		if _, err := conn.WaitForNotification(ended); err != nil {
			return nil // there are no more
		}
	}
}

// workDueJobs takes jobs until none is due. Each try looks through all that are scheduled.
func workDueJobs(ctx context.Context, r request) error {
	const take = `DELETE FROM jobs WHERE id = (
		SELECT id FROM jobs WHERE coalesce(run_at, created_at) <= now()
		ORDER BY priority DESC, created_at LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id`
	for {
		if err := r.db.QueryRow(ctx, take).Scan(&r.id); errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// https://github.com/18F/identity-idp/pull/7870
func reportWokenWorkers(d *draw) Case {
	m := d.mix(3, flatOut)
	m.setup += fmt.Sprintf(`
		CREATE TABLE jobs (id bigserial PRIMARY KEY, member bigint NOT NULL, priority int NOT NULL DEFAULT 0,
			created_at timestamptz NOT NULL DEFAULT now(), run_at timestamptz);
		INSERT INTO jobs (member, run_at) SELECT g, now() + interval '1 day' FROM generate_series(1, %d) g;
		ANALYZE jobs;`, d.between(14_000, 18_000))
	enqueue := execOwn(`INSERT INTO jobs (member) VALUES ($1)`)
	m.add(3, "POST code", enqueue)
	m.broken[m.requests[len(m.requests)-1].Path] = sequence(enqueue, exec(`NOTIFY jobs`))
	workers := Background{Application: d.pick("jobs", "workers", "queue"), Loops: d.between(36, 42), SameRole: true}
	truth := takenByBackground()
	truth.Background = workers.Application
	c := m.report(roomy, truth)
	workers.round = sequence(exec(`LISTEN jobs`), forever(notified, workDueJobs))
	c.Broken.Background = []Background{workers}
	workers.round = sequence(workDueJobs, pause(time.Second))
	c.Fixed.Background = []Background{workers}
	return c.named("report-woken-workers", "each new job wakes every worker, and all of them search the queue for it")
}

// https://github.com/pact-foundation/pact_broker/pull/895
func reportLazyLoading(d *draw) Case {
	const eagerQueries, rowsEach = 20, 20
	m := d.mix(3, brisk)
	t := m.counters()
	// A mapper spends several times as long on a query as the server does, and little on a further row.
	mapped := func(query step, rows int) step { return sequence(query, hash(90+2*rows)) }
	several := execOwn(t.in(`SELECT n FROM @ WHERE id >= $1 ORDER BY id LIMIT $2`), rowsEach)
	m.fault(d.between(5, 8), "GET matrix",
		repeat(eagerQueries*rowsEach, mapped(t.readOwn(), 1)), repeat(eagerQueries, mapped(several, rowsEach)))
	c := m.report(roomy, Truth{Limit: result.Service, TapFindings: kinds(result.RoundTrips)})
	// With more users sharing the cores, one page would take most of a step.
	c.Load.Users = []int{2, 8}
	return c.named("report-lazy-loading", "a page loads its relations one at a time, in 400 queries, and the mapper fills the cores")
}
