package cause_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/explain/why"
	"github.com/chokepoint/chokepoint/internal/record"
)

// example is a statement on testdata/shop.sql, with the summary of its causes.
// except has those that differ when less is known.
type example struct {
	sql, want string
	except    map[sight]string
}

func unplanned(want string) map[sight]string { return map[sight]string{noPlan: want} }

func valueless(want string) map[sight]string { return map[sight]string{generic: want, noPlan: want} }

const oddTable = `"Odd ""Schema"."A table.with a very long name, which leaves no room for more"`

var indexExamples = []example{
	// In the manner of Django.
	{sql: `SELECT "users"."id", "users"."email" FROM "users" WHERE UPPER("users"."email"::text) = UPPER('user7@example.com') LIMIT 21`, want: "missing-index (upper(email))"},
	{sql: `SELECT "users"."id" FROM "users" WHERE UPPER("users"."name"::text) LIKE UPPER('%c4ca42%')`, want: "missing-index USING gin (upper(name) gin_trgm_ops)"},
	{sql: `SELECT "orders"."id" FROM "orders" INNER JOIN "users" ON ("orders"."user_id" = "users"."id") WHERE "users"."email" = 'User7@example.com'`, want: "join-column (user_id)"},
	{sql: `SELECT "users"."id" FROM "users" WHERE "users"."profile" @> '{"ref": "r7"}'`, want: "missing-index USING gin (profile jsonb_path_ops)"},
	{sql: `SELECT "orders"."id" FROM "orders" WHERE ("orders"."created_at" AT TIME ZONE 'UTC')::date = '2024-02-01'::date`, want: "wrapped-column (created_at)"},
	// Of Rails.
	{sql: `SELECT "orders".* FROM "orders" WHERE "orders"."user_id" IN (1, 2, 3)`, want: "missing-index (user_id)"},
	{sql: `SELECT 1 AS one FROM "users" WHERE LOWER("users"."email") = LOWER('nobody@example.com') AND "users"."deleted_at" IS NULL LIMIT 1`, want: "missing-index (lower(email))"},
	{sql: `SELECT "orders".* FROM "orders" ORDER BY "orders"."created_at" DESC LIMIT 20`, want: "sort-for-limit (created_at)"},
	{sql: `SELECT "orders".* FROM "orders" WHERE "orders"."shipped_at" IS NULL ORDER BY "orders"."created_at" ASC LIMIT 5`, want: "missing-index (created_at) WHERE shipped_at IS NULL"},
	{sql: `SELECT MAX("orders"."created_at") FROM "orders"`, want: "sort-for-limit (created_at)"},
	// Of Hibernate.
	{sql: `select o1_0.id,o1_0.total from orders o1_0 where o1_0.status='paid' order by o1_0.rank desc nulls last,o1_0.id fetch first 10 rows only`, want: "missing-index (status, rank DESC NULLS LAST, id)"},
	{sql: `select o1_0.id from orders o1_0 where o1_0.created_at between '2024-02-01' and '2024-02-02'`, want: "missing-index (created_at)"},
	{sql: `select u1_0.id from users u1_0 where u1_0.phone='5557' or u1_0.name='x'`, want: "missing-index (phone) (name)"},
	{sql: `select u1_0.id,(select count(*) from orders o1_0 where o1_0.user_id=u1_0.id) from users u1_0 where u1_0.id in (1,2,3)`, want: "join-column (user_id)"},
	// Of Prisma.
	{sql: `SELECT "public"."orders"."id" FROM "public"."orders" WHERE ("public"."orders"."shop_id" = 1 AND 1=1) ORDER BY "public"."orders"."total" DESC LIMIT 10 OFFSET 0`, want: "sort-for-limit (shop_id, total)"},
	{sql: `SELECT COUNT(*) FROM (SELECT "public"."orders"."id" FROM "public"."orders" WHERE "public"."orders"."user_id" = 7 OFFSET 0) AS "sub"`, want: "missing-index (user_id)"},
	{sql: `SELECT "public"."users"."id" FROM "public"."users" WHERE "public"."users"."tags" && ARRAY['t7']::text[] OFFSET 0`, want: "missing-index USING gin (tags)"},
	// Of SQLAlchemy.
	{sql: `SELECT users.id AS users_id FROM users WHERE users.phone LIKE '555123%'`, want: "missing-index (phone text_pattern_ops)", except: valueless("missing-index USING gin (phone gin_trgm_ops)")},
	{sql: `SELECT users.id FROM users WHERE CAST(users.id AS TEXT) = '7'`, want: "missing-index ((id::text))", except: unplanned("poor-index ((id::text))")},
	{sql: `SELECT users.id FROM users WHERE (users.profile ->> 'ref') = 'r7'`, want: "hidden-key ((profile ->> ?))"},
	{sql: `UPDATE orders SET total=1 WHERE orders.user_id = 7 AND orders.status = 'paid'`, want: "missing-index (user_id)"},
	// Of no ORM.
	{sql: `SELECT id FROM orders WHERE shop_id = 1 AND rank = 5`, want: "poor-index (rank)", except: unplanned("poor-index (shop_id, rank)")},
	{sql: `SELECT id FROM ` + oddTable + ` WHERE "order" = 1 ORDER BY "Größe"`, want: `missing-index ("order")`},
	{sql: `SELECT * FROM events WHERE device = 7`, want: "missing-index (device)"},
	{sql: `DELETE FROM users WHERE id = 11500`, want: "unindexed-foreign-key (user_id)"},
	{sql: `SELECT * FROM memos`, want: "policy-column (tenant_id)"},
	{sql: `SELECT * FROM memos WHERE id = 7`, want: "missing-index (id)"},
}

var otherExamples = []example{
	{sql: `SELECT COUNT(*) AS "__count" FROM "users" WHERE "users"."active"`, want: "count"},
	{sql: `SELECT count(*) AS count_1 FROM (SELECT orders.id AS orders_id FROM orders WHERE orders.status = 'paid') AS anon_1`, want: "count"},
	{sql: `SELECT status, sum(total) FROM orders GROUP BY status`, want: "most-of-table"},
	{sql: `SELECT * FROM orders ORDER BY id LIMIT 20 OFFSET 20000`, want: "deep-offset"},
	{sql: `SELECT * FROM broken WHERE code = 7`, want: "invalid-index"},
	{sql: `SELECT * FROM events WHERE serial = 7`, want: "unpruned"},
	{sql: `SELECT * FROM notes`, want: "policy-per-row"},
	{sql: `SELECT * FROM files`, want: "policy-per-row"},
	{sql: `SELECT * FROM pages WHERE lower(title) = 'x'`, want: "policy-barrier; policy-column (tenant_id)"},
	{sql: `INSERT INTO payments VALUES (1, 2)`, want: "trigger-scans"},
	{sql: `SELECT id FROM posts WHERE words @> ARRAY['w7']`, want: "gin-pending-list"},
	{sql: `SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED`, want: "held-back"},
	{sql: `SELECT count(*) FROM imports i JOIN users u ON u.id = i.user_id WHERE i.batch = 2`, want: "changed", except: map[sight]string{generic: "changed; count", noPlan: "missing-index (batch)"}},

	// Nothing is wrong with these, however slow they are said to be.
	{sql: `SELECT * FROM countries WHERE id + 1 = 7`},
	{sql: `SELECT * FROM users WHERE email = 'User7@example.com' AND active`},
	{sql: `SELECT * FROM notes WHERE id = 7`},
	{sql: `SELECT * FROM jobs WHERE id = 19999`},
	{sql: `SELECT * FROM events WHERE at = '2024-01-03' AND serial = 2`},
	{sql: `UPDATE users SET name = 'x' WHERE id = 7`},
}

// summary has each cause's variant, or else its kind, and its indexes.
func summary(causes []cause.Cause) string {
	var parts []string
	for _, c := range causes {
		words := []string{string(c.Variant)}
		if c.Variant == "" {
			words[0] = string(c.Kind)
		}
		if c.Index != nil {
			words = append(words, c.Index.Definitions...)
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, "; ")
}

// judge finds each example's causes at each sight.
func (s shop) judge(t *testing.T, examples []example, adjust func(*cause.Evidence)) map[string][][]cause.Cause {
	var texts []string
	var usages []map[string]record.TableUsage
	for _, x := range examples {
		texts, usages = append(texts, x.sql), append(usages, s.usage(t, x.sql))
	}
	found := map[string][][]cause.Cause{}
	for _, seen := range sights {
		all := s.evidence(t, seen, 5, texts...)
		for i, x := range examples {
			e := all
			e.Statements, e.Usage = all.Statements[i:i+1], usages[i]
			if p := e.Statements[0].Plan; p.Root != nil {
				p.Planning = 0 // it is a time, which a busy machine stretches
			} else if seen == withValues {
				t.Errorf("%s has no plan: %+v", x.sql, p.Refusal)
			}
			adjust(&e)
			causes := cause.Find(e)
			want, differs := x.except[seen]
			if !differs {
				want = x.want
			}
			if got := summary(causes); got != want {
				t.Errorf("%s\n\t%s: got %q, want %q", x.sql, seen, got, want)
			}
			for _, c := range causes {
				finding := why.Finding(c, func(record.StatementID) string { return "`…`" })
				text := fmt.Sprint(finding.Evidence, finding.Advice)
				if strings.Contains(text, "%!") || c.Suspected && seen == noPlan && !strings.Contains(text, "GRANT") {
					t.Errorf("%s\n\t%s: its words are %s", x.sql, seen, text)
				}
			}
			found[x.sql] = append(found[x.sql], causes)
		}
	}
	return found
}

func TestOfferedIndexesRunAndAreUsed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	// The test's server may have the C collation, under which any B-tree serves a prefix.
	found := s.judge(t, indexExamples, func(e *cause.Evidence) { e.Catalogue.Collation = "en_US.UTF-8" })
	exec(t, s.admin, "CREATE TABLE original AS SELECT indexrelid FROM pg_index")
	for _, x := range indexExamples {
		var tried [][]string
		for i, causes := range found[x.sql] {
			if len(causes) == 0 || slices.ContainsFunc(tried, func(sql []string) bool { return slices.Equal(sql, causes[0].SQL) }) {
				continue
			}
			c := causes[0]
			tried = append(tried, c.SQL)
			s.try(t, x.sql, sights[i], c)
		}
	}
}

// try runs a fix, checks that the statement then uses it and is offered no more, and undoes it.
func (s shop) try(t *testing.T, sql string, seen sight, c cause.Cause) {
	statements, probe := c.SQL, sql
	switch {
	case c.Variant == cause.HiddenKey:
		if len(c.SQL) > 0 || c.Trial != nil {
			t.Errorf("%s: %v is offered to be run", sql, c.SQL)
		}
		statements = []string{strings.Replace(c.Index.Templates[0], "?", "'ref'", 1)}
	case c.Variant == cause.WrappedColumn:
		probe = `SELECT id FROM orders WHERE created_at >= '2024-02-01' AND created_at < '2024-02-02'`
	case strings.HasPrefix(sql, "DELETE"):
		probe = `DELETE FROM orders WHERE user_id = 11500`
	}
	for _, statement := range statements {
		exec(t, s.admin, statement)
	}
	if after := s.planOf(t, probe); !strings.Contains(after, "_idx") || strings.Contains(after, "Seq Scan") {
		t.Errorf("%s\n\tafter %v, the plan is\n%s", sql, statements, after)
	}
	// Without counters to say that the scans are over, only the new index can keep it from being offered again.
	e := s.evidence(t, seen, 5, sql)
	without := e.Statements[0]
	without.Plan = nil
	if seen == noPlan || c.Variant != cause.PoorIndex && !strings.Contains(sql, "LIKE") {
		e.Statements = append(e.Statements, without)
	}
	if again := cause.Find(e); slices.ContainsFunc(again, func(c cause.Cause) bool { return c.Index != nil }) {
		t.Errorf("%s\n\t%s: after %v, %s is offered", sql, seen, statements, summary(again))
	}
	exec(t, s.admin, `DO $$ DECLARE i regclass; BEGIN
		FOR i IN SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE NOT relispartition AND indexrelid NOT IN (TABLE original) LOOP
			EXECUTE format('DROP INDEX %s', i);
		END LOOP; END $$`)
}

func TestCausesThatAreNoMissingIndex(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	if _, err := s.admin.Exec(t.Context(), "CREATE UNIQUE INDEX CONCURRENTLY broken_code ON broken (code)"); err == nil {
		t.Fatal("the build should have failed, and left an invalid index")
	}
	exec(t, s.admin, "UPDATE broken SET code = id")
	exec(t, s.admin, "VACUUM ANALYZE broken")
	report := connect(t, s.dsn)
	exec(t, report, "SET application_name = report; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	s.change(t, `DELETE FROM jobs WHERE id <= 19900; INSERT INTO imports SELECT 2, i FROM generate_series(1, 4000) i;
		INSERT INTO posts SELECT i, ARRAY['w' || i, 'v' || i, 'u' || i] FROM generate_series(1, 12000) i`,
		`n_dead_tup > 0 FROM pg_stat_user_tables WHERE relname = 'jobs'`)
	found := s.judge(t, otherExamples, func(e *cause.Evidence) {
		// Other tests share the server, and this one does not wait for its snapshot to grow old.
		e.Catalogue.Holders = []record.SnapshotHolder{{Kind: "transaction", Name: "report", PID: int(report.PgConn().PID()), Transactions: 5000}}
	})
	if t.Failed() {
		return
	}
	// A concurrent build waits for every older snapshot, so that must end first.
	exec(t, s.admin, "SET lock_timeout = '1min'")
	for _, endsSnapshot := range []bool{true, false} {
		for _, x := range otherExamples {
			for _, c := range found[x.sql][0] {
				for _, statement := range c.SQL {
					if endsSnapshot == (c.Variant == cause.HeldBack) {
						exec(t, s.admin, statement)
					}
				}
			}
		}
	}
	if report.Ping(t.Context()) == nil {
		t.Error("the old transaction was not ended")
	}
	for sql, want := range map[string]string{`SELECT * FROM notes`: "InitPlan", `SELECT * FROM broken WHERE code = 7`: "broken_code"} {
		if after := s.planOf(t, sql); !strings.Contains(after, want) || strings.Contains(after, "Seq Scan") {
			t.Errorf("%s is not mended:\n%s", sql, after)
		}
	}
	s.await(t, `pending_pages = 0 FROM pgstatginindex('posts_words')`)
}
