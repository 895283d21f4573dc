package faults

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/result"
)

// The cases here cost what their statements do not show.

// policyPerRow has the index that its policy needs, but calls a volatile
// function for each row, and so cannot use it.
func policyPerRow(d *draw, watcher Watcher) Case {
	t := d.table()
	setup := t.listings(d.rows(14_000, 20_000)) + t.in(indexByOwner+`;
		CREATE FUNCTION current_owner() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN current_setting('app.owner')::bigint; END $$;
		ALTER TABLE @ ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
		CREATE POLICY own_rows ON @ USING (owner_id = current_owner());`)
	cause := t.cause(result.RowSecurity, `policy|row.level|row security`)
	cause.NoIndex = true
	c := d.costly(watcher, setup, exec(t.in(`SELECT id, title FROM @ ORDER BY price DESC LIMIT $1`), 20), cause)
	c.RoleOptions = []string{fmt.Sprintf("SET app.owner = %d", hotID)}
	c.RepairSQL = t.in(`ALTER POLICY own_rows ON @ USING (owner_id = (SELECT current_owner()))`)
	return c
}

func costlyPolicy(d *draw) Case {
	return policyPerRow(d, Owner).named("cause-row-security", "a policy calls a function for every row of the table")
}

func costlyPolicyUnprivileged(d *draw) Case {
	return policyPerRow(d, Monitor).named("cause-row-security-unprivileged", "a costly policy, watched by a role that can read no plan")
}

// referring creates the table with rows that refer to those of a table of counters.
func (t table) referring(parent table, rows int) string {
	return t.in(fmt.Sprintf(`
		CREATE TABLE @ AS SELECT g::bigint AS id, g::bigint %% %d + 1 AS parent_id, g AS n FROM generate_series(1, %d) g;
		ALTER TABLE @ ADD PRIMARY KEY (id), ADD FOREIGN KEY (parent_id) REFERENCES %s ON DELETE CASCADE;`, tableRows, rows, parent))
}

// addAndDelete adds a row to a table of counters, and deletes it by its key.
func (t table) addAndDelete() step {
	return sequence(
		execOwn(t.in(`INSERT INTO @ (id) VALUES (-$1::bigint) ON CONFLICT DO NOTHING`)),
		execOwn(t.in(`DELETE FROM @ WHERE id = -$1::bigint`)))
}

const indexByParent = `CREATE INDEX ON @ (parent_id);`

func cascadeScans(d *draw, watcher Watcher) Case {
	parent, child := d.table(), d.table()
	cause := child.cause(result.UnindexedForeignKey, "")
	cause.Objects, cause.Index = append(cause.Objects, parent.object()), child.indexOn("parent_id")
	c := d.costly(watcher, parent.counters()+child.referring(parent, d.rows(170_000, 220_000)), parent.addAndDelete(), cause)
	c.RepairSQL = child.in(indexByParent)
	return c
}

func unindexedForeignKey(d *draw) Case {
	return cascadeScans(d, Owner).named("cause-foreign-key", "a DELETE by key scans the table that refers to its own")
}

func unindexedForeignKeyUnprivileged(d *draw) Case {
	return cascadeScans(d, Monitor).named("cause-foreign-key-unprivileged", "an unindexed foreign key, watched by a role that can read no plan")
}

// triggerBody makes that the work of the table's trigger.
func (t table) triggerBody(body string) string {
	return t.in(`CREATE OR REPLACE FUNCTION @_changed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + body + `; RETURN NEW; END $$;`)
}

func (t table) onUpdate(body string) string {
	return t.triggerBody(body) + t.in(`CREATE TRIGGER before_change BEFORE UPDATE ON @ FOR EACH ROW EXECUTE FUNCTION @_changed();`)
}

func costlyTrigger(d *draw) Case {
	t, lines := d.table(), d.table()
	setup := t.counters() + lines.filled(d.rows(110_000, 150_000)) + t.in(`ALTER TABLE @ ADD total numeric NOT NULL DEFAULT 0;`) +
		t.onUpdate(lines.in(`NEW.total := NEW.n + (SELECT sum(n) FROM @)`))
	cause := t.cause(result.Trigger, `trigger`)
	cause.NoIndex = true
	c := d.costly(Owner, setup, t.updateOwn(), cause)
	c.RepairSQL = t.triggerBody(`NEW.total := OLD.total + NEW.n - OLD.n`)
	return c.named("cause-trigger", "an UPDATE by key fires a trigger that adds up another table")
}
