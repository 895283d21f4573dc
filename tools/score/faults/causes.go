package faults

import (
	"fmt"
	"regexp"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// causes are costly statements, of which the diagnosis must give the reason.
// They were written without sight of it.
var causes = []shape{
	deadRowsBehindSnapshot, deadRowsBehindPrepared,
	countForPaging, deepOffset, twoScansOneIndex, scanUnprivileged,
	cutWithTap, cutWithStatements, cutWithNeither,
	compiledEachTime, plansPartitions, plansJoins, staleStatistics,
	costlyPolicy, costlyPolicyUnprivileged, unindexedForeignKey, unindexedForeignKeyUnprivileged,
	pendingList, costlyTrigger, largeResult,
	taggedBySQLCommenter, taggedByRails,
	decoySmallTable, decoyPolicy, decoyDeadRows, decoyTriggerAndKey, decoysInHealthy,
}

// Watcher is the role with which the tool watches a case.
type Watcher int

// The watchers.
const (
	// Monitor has pg_monitor alone, and Reader pg_read_all_data too.
	Monitor Watcher = iota
	Reader
	// Owner is the service's own role, which has neither.
	Owner
	// Superuser may make any change.
	Superuser
)

// settle leaves new tables as autovacuum would, had they been there for long.
const settle = "VACUUM ANALYZE"

// costlyLoad is brief, as these cases are many, and their fixes gain severalfold.
var costlyLoad = subject.Load{Duration: 900 * time.Millisecond}

// costly is a service whose one request fills the database's cores. Its fixed
// form is the same, until the case changes that or the database.
func (d *draw) costly(watcher Watcher, setup string, handle step, cause subject.Cause) Case {
	form := Form{Pool: d.between(8, 14), handle: handle}
	return Case{Truth: Truth{Limit: result.DBCPU}, Load: costlyLoad, Setup: setup, Broken: form, Fixed: form}.because(watcher, cause)
}

func (c Case) because(watcher Watcher, cause subject.Cause) Case {
	cause.Unprivileged = watcher == Monitor
	c.Watcher, c.Truth.Cause, c.Then = watcher, &cause, []string{settle}
	return c
}

// cause is a finding of that kind on the table, whose fix matches the pattern.
func (t table) cause(kind result.FindingKind, fix string) subject.Cause {
	return subject.Cause{Kinds: kinds(kind), Objects: []string{t.object()}, Fix: fix}
}

// lacksIndex is a scan that an index which starts with that column would end.
func (t table) lacksIndex(column string) subject.Cause {
	return subject.Cause{Kinds: kinds(result.SeqScan), Objects: []string{t.object()}, Index: t.indexOn(column)}
}

func (t table) indexOn(column string) string {
	return regexp.QuoteMeta(string(t)) + `( USING btree)? ?\(` + column + `\b`
}

// beyondIndexes is a statement that must read all that it does.
func beyondIndexes(fix string) subject.Cause {
	return subject.Cause{Kinds: kinds(result.SeqScan, result.SlowStatement), Fix: fix, NoIndex: true}
}

// listings creates the table with rows of the usual kinds of column. Each owner
// has about ten, and nearly all are visible.
func (t table) listings(rows int) string {
	return t.in(fmt.Sprintf(`
		CREATE TABLE @ (id bigserial, owner_id bigint NOT NULL, visible boolean NOT NULL, title text NOT NULL, price int NOT NULL);
		INSERT INTO @ (owner_id, visible, title, price)
			SELECT g %% %d + 1, g %% 23 > 0, md5(g::text), g * 37 %% 9000 FROM generate_series(1, %d) g;
		ALTER TABLE @ ADD PRIMARY KEY (id);`, rows/10, rows))
}

const (
	byOwner      = `SELECT id, title, price FROM @ WHERE owner_id = $1`
	indexByOwner = `CREATE INDEX ON @ (owner_id)`
)
