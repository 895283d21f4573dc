package faults

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// compiledEachTime has fresh statistics and every index: the planner takes each
// JSON array for 100 elements, where it has one or two.
func compiledEachTime(d *draw) Case {
	t := d.table()
	setup := t.in(`CREATE TABLE @ (id bigserial PRIMARY KEY, body jsonb NOT NULL);
		INSERT INTO @ (body) SELECT jsonb_build_array(jsonb_build_object('name', g, 'lines', '[{"taxes": [1, 2]}]'::jsonb))
		FROM generate_series(1, 1100) g;`)
	query := t.in(fmt.Sprintf(`SELECT o.id, (
			SELECT sum(tax::int) FROM jsonb_array_elements(o.body) part, jsonb_array_elements(part->'lines') line, jsonb_array_elements(line->'taxes') tax
		) FROM @ o WHERE o.id >= $1 ORDER BY o.id LIMIT %d`, d.between(9, 14)))
	c := d.costly(Reader, setup, unnamed(query, own), subject.Cause{Kinds: kinds(result.JIT), Fix: `\bjit`, NoIndex: true})
	c.NeedsJIT, c.RepairRoleOptions = true, []string{"SET jit = off"}
	return c.named("cause-jit", "a quick query over JSON is thought so costly that the server compiles it each time")
}

func plansPartitions(d *draw) Case {
	t, partitions := d.table(), d.rows(200, 260)
	setup := t.in(fmt.Sprintf(`
		CREATE TABLE @ (id bigint, week bigint, n bigint NOT NULL, PRIMARY KEY (id, week)) PARTITION BY RANGE (week);
		DO $$ BEGIN FOR week IN 0..%[1]d - 1 LOOP
			EXECUTE format('CREATE TABLE @_%%1$s PARTITION OF @ FOR VALUES FROM (%%1$s) TO (%%1$s + 1)', week);
		END LOOP; END $$;
		INSERT INTO @ SELECT g, g %% %[1]d, g FROM generate_series(1, %[2]d) g;`, partitions, tableRows))
	cause := t.cause(result.Planning, `partition|prepare`)
	cause.NoIndex = true
	c := d.costly(Reader, setup, inlined(t.in(`SELECT n FROM @ WHERE id = %d`), own), cause)
	c.Fixed.handle = inlined(t.in(`SELECT n FROM @ WHERE id = %d AND week = %d`), func(id int64) []any { return []any{id, id % int64(partitions)} })
	// More connections would each spend the first step on reading the partitions' catalogues.
	c.Broken.Pool, c.Fixed.Pool = 6, 6
	return c.named("cause-planning-partitions", "looks a row up without its partition key, and plans for every partition")
}

// plansJoins joins on one key, so that every order of the tables is a candidate.
func plansJoins(d *draw) Case {
	t := d.table()
	setup, query := t.counters(), t.in(`SELECT * FROM @`)
	for i := range 7 {
		part := table(fmt.Sprintf("%s_part%d", t, i))
		setup += part.counters()
		query += part.in(` JOIN @ ON @.id = `) + t.in(`@.id`)
	}
	query += t.in(fmt.Sprintf(` WHERE @.id BETWEEN $1 AND $1 + %d`, d.between(2, 5)))
	c := d.costly(Owner, setup, unnamed(query, own), subject.Cause{Kinds: kinds(result.Planning), Fix: `prepare|collapse_limit`, NoIndex: true})
	c.RepairRoleOptions = []string{"SET join_collapse_limit = 1"}
	return c.named("cause-planning-joins", "plans a join of eight tables anew for a few rows")
}

func staleStatistics(d *draw) Case {
	t, batch := d.table(), d.between(40, 90)
	setup := t.in(`CREATE TABLE @ (id bigserial PRIMARY KEY, batch int NOT NULL, account int NOT NULL, n int NOT NULL) WITH (autovacuum_enabled = off);
		INSERT INTO @ (batch, account, n) SELECT g % 10, g % 200, g FROM generate_series(1, 5000) g;
		CREATE INDEX ON @ (batch); CREATE INDEX ON @ (account);`)
	lookup := inlined(t.in(`SELECT id, n FROM @ WHERE batch = %d AND account = %d`), func(id int64) []any { return []any{batch, id} })
	c := d.costly(Reader, setup, lookup, t.cause(result.StaleStatistics, `\banaly[sz]e\b`))
	c.Then = append(c.Then, t.in(fmt.Sprintf(`INSERT INTO @ (batch, account, n) SELECT %d, g / 3, g FROM generate_series(1, %d) g`, batch, d.rows(80_000, 100_000))))
	c.RepairSQL = t.in(`ANALYZE @`)
	return c.named("cause-stale-statistics", "the planner has not heard of a large import, and reads all of it by the wrong index")
}
