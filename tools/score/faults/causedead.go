package faults

import (
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// oldSnapshot is a client that began a transaction and forgot it. After that,
// and before any load, the service's role runs deletion.
func oldSnapshot(d *draw, deletion string) Background {
	return Background{
		Application: d.pick("metabase", "nightly-export", "datagrip"), Loops: 1,
		opening: sequence(exec(`BEGIN ISOLATION LEVEL REPEATABLE READ`), exec(`SELECT count(*) FROM pg_class`), connected(exec(deletion))),
		round:   pause(time.Hour),
	}
}

func (t table) deleteFirst(rows int) string {
	return t.in(fmt.Sprintf(`DELETE FROM @ WHERE id <= %d`, rows))
}

func deadRowsBehindSnapshot(d *draw) Case {
	t, dead := d.table(), d.rows(100_000, 130_000)
	holder := oldSnapshot(d, t.deleteFirst(dead))
	cause := t.cause(result.DeadRows, `pg_terminate_backend|\b(end|close|commit|finish|terminate)\b.*(transaction|session|snapshot)`)
	cause.Holder, cause.NoIndex = holder.Application, true
	c := d.costly(Reader, t.filled(dead+tableRows), workOneJob(t, "FOR UPDATE SKIP LOCKED", 0), cause)
	c.Broken.Background = []Background{holder}
	return c.named("cause-dead-rows-snapshot", "a job queue steps over its deleted rows, which another client's snapshot keeps")
}

func deadRowsBehindPrepared(d *draw) Case {
	t, other, dead := d.table(), d.table(), d.rows(140_000, 180_000)
	cause := t.cause(result.DeadRows, `(rollback|commit) prepared|prepared transaction`)
	cause.Holder, cause.NoIndex = "prepared", true
	c := d.costly(Reader, t.filled(dead+40)+other.log(), exec(t.in(`SELECT id, n FROM @`)), cause)
	c.Settings = map[string]string{"max_prepared_transactions": "2"}
	c.Then = append(c.Then, other.in(`BEGIN; INSERT INTO @ (n) VALUES (1); PREPARE TRANSACTION 'transfer'`), t.deleteFirst(dead))
	c.RepairThen = []string{`ROLLBACK PREPARED 'transfer'`, t.in(`VACUUM FULL @`)}
	return c.named("cause-dead-rows-prepared", "reads a table of 40 rows among the dead ones that a prepared transaction keeps")
}

func pendingList(d *draw) Case {
	t, rows := d.table(), d.rows(50_000, 60_000)
	fill := func(rows int) string {
		return t.in(fmt.Sprintf(`INSERT INTO @ (labels, body)
			SELECT ARRAY[g %% 9973, g %% 7919 + 10000, g %% 6007 + 20000, g %% 101 + 30000], repeat(md5(g::text), 12) FROM generate_series(1, %d) g;`, rows))
	}
	cause := t.cause(result.GINPendingList, `fastupdate|gin_clean_pending_list|gin_pending_list_limit`)
	cause.Objects = append(cause.Objects, t.in("public.@_labels"), t.in("@_labels"))
	cause.NoIndex = true
	setup := t.in(`CREATE TABLE @ (id bigserial PRIMARY KEY, labels int[] NOT NULL, body text NOT NULL) WITH (autovacuum_enabled = off);`) +
		fill(rows) + t.in(`CREATE INDEX @_labels ON @ USING gin (labels) WITH (gin_pending_list_limit = 65536)`)
	c := d.costly(Owner, setup, execOwn(`SELECT id FROM `+string(t)+` WHERE labels @> ARRAY[$1::int]`), cause)
	c.Then = append(c.Then, fill(rows*2/3), t.in(`ANALYZE @`))
	c.RepairSQL = t.in(`ALTER INDEX @_labels SET (fastupdate = off); SELECT gin_clean_pending_list('@_labels')`)
	return c.named("cause-gin-pending-list", "each search of a GIN index reads all the entries that were never merged into it")
}
