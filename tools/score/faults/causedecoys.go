package faults

import (
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func (c Case) besideDecoys(decoys ...result.FindingKind) Case {
	for _, kind := range decoys {
		c.Truth.Cause.Decoys = append(c.Truth.Cause.Decoys, subject.Decoy{Kind: kind})
	}
	return c
}

// scanSmall reads a table of a few dozen counters, by a column without an index.
func (t table) scanSmall() step { return execOwn(t.in(`SELECT id FROM @ WHERE n = $1`)) }

func (t table) smallDecoy() []subject.Decoy {
	return []subject.Decoy{{Kind: result.SeqScan, Table: t.object()}}
}

func (t table) cheapPolicy() string {
	return t.in(`ALTER TABLE @ ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY published ON @ USING (id <> 0);`)
}

func (t table) cheapTrigger() string {
	return t.in(`ALTER TABLE @ ADD changed_at timestamptz;`) + t.onUpdate(`NEW.changed_at := now()`)
}

func decoySmallTable(d *draw) Case {
	t, small := d.table(), d.table()
	c := scansByOwner(d, t, Reader, sequence(repeat(d.between(3, 5), small.scanSmall()), execOwn(t.in(byOwner))))
	c.Setup += small.filled(d.between(20, 60))
	c.Truth.Cause.Decoys = small.smallDecoy()
	return c.named("cause-decoy-small-table", "scans a small table several times, beside one scan of a large one")
}

func decoyPolicy(d *draw) Case {
	t := d.table()
	c := scansByOwner(d, t, Owner, execOwn(t.in(byOwner)))
	c.Setup += t.cheapPolicy()
	return c.besideDecoys(result.RowSecurity).named("cause-decoy-policy", "a missing index, on a table whose policy costs nothing")
}

func decoyDeadRows(d *draw) Case {
	t, unread, dead := d.table(), d.table(), d.rows(60_000, 80_000)
	c := scansByOwner(d, t, Reader, sequence(unread.insert(), execOwn(t.in(byOwner))))
	c.Setup += unread.filled(dead)
	// The fix leaves the snapshot there, and as many dead rows behind it.
	holder := oldSnapshot(d, unread.in(`UPDATE @ SET n = n + 1`))
	c.Broken.Background, c.Fixed.Background = []Background{holder}, []Background{holder}
	c.Truth.Innocent = true
	return c.besideDecoys(result.DeadRows).named("cause-decoy-dead-rows", "a missing index, while an old snapshot keeps dead rows that nobody reads")
}

func decoyTriggerAndKey(d *draw) Case {
	t, child := d.table(), d.table()
	c := scansByOwner(d, t, Owner, sequence(
		execOwn(t.in(`UPDATE @ SET price = price + 1 WHERE owner_id = $1`)),
		execOwn(t.in(`DELETE FROM @ WHERE owner_id = -$1::bigint`))))
	c.Setup += t.cheapTrigger() + child.referring(t, 20*tableRows) + child.in(indexByParent)
	return c.besideDecoys(result.Trigger, result.UnindexedForeignKey).
		named("cause-decoy-trigger-and-key", "writes that lack an index, on a table with a cheap trigger and an indexed foreign key")
}

func decoysInHealthy(d *draw) Case {
	t, small, child, unread := d.table(), d.table(), d.table(), d.table()
	dead := d.rows(40_000, 60_000)
	c := healthy(d, t, sequence(small.scanSmall(), t.updateOwn(), t.addAndDelete(), pause(d.millis(40, 60)))).
		because(Reader, subject.Cause{Decoys: small.smallDecoy()})
	c.Setup += small.filled(d.between(20, 60)) + unread.filled(dead) +
		child.referring(t, d.rows(40_000, 60_000)) + child.in(indexByParent) + t.cheapTrigger() + t.cheapPolicy()
	c.Broken.Background = []Background{oldSnapshot(d, unread.deleteFirst(dead))}
	return c.besideDecoys(result.DeadRows, result.RowSecurity, result.Trigger, result.UnindexedForeignKey).
		named("cause-decoys-in-healthy", "a healthy service with a small table, a policy, a trigger, a foreign key and dead rows")
}
