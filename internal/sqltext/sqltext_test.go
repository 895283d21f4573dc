package sqltext

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNormalize(t *testing.T) {
	for sql, want := range map[string]string{
		"  SELECT  1 ;\n": "SELECT ?",
		"UPDATE t SET n = n + -5, m=m-1 WHERE id=-7":                 "UPDATE t SET n = n + ?, m=m-? WHERE id=?",
		"select $1, 'it''s', E'a\\'b', $x$ $$ $x$, 1.5e-3, .5, x'f'": "select ?, ?, ?, ?, ?, ?, ?",
		"select total/100, a=/*c*/2 /* a /* b */ c */ -- d\nfrom t1": "select total/?, a= ? from t1",
		"select 1 where a in (1, 2, 3) and b IN ($1 /*, ... */)":     "select ? where a in (?) and b IN (?)",
		"select 1 where a in (select b from c) or d in (e, f)":       "select ? where a in (select b from c) or d in (e, f)",
		"INSERT INTO t (a, b) VALUES (1, now()), (2, DEFAULT);":      "INSERT INTO t (a, b) VALUES (?)",
		"INSERT INTO t (a, b) VALUES (1, 'x'), (2, 'cut":             "INSERT INTO t (a, b) VALUES (?)",
		"update t set a = true, b = NULL where c is not null":        "update t set a = ?, b = ? where c is not null",
		`select "a'b", c->>'k', ARRAY[1,2]::int[] from "T"`:          `select "a'b", c->>?, ARRAY[?]::int[] from "T"`,
		`RELEASE SAVEPOINT "s140_x12"`:                               "RELEASE SAVEPOINT ?",
		`select 'a\' secret', 'b\'', 'secret'`:                       "select ?",
		`select 'C:\\', a like b ESCAPE '\' from t`:                  "select ?, a like b ESCAPE ? from t",
		"-- ping": "",
	} {
		if got := Normalize(sql); got != want {
			t.Errorf("Normalize(%q)\n got %q\nwant %q", sql, got, want)
		}
	}
}

func TestNoLiteralLeaksWhereverTheTextIsCut(t *testing.T) {
	sql := `select 'ZZ''ZZ', E'ZZ\'ZZ'` + "\n" + `'ZZ\' ZZ', $$ZZ'ZZ$$, $t$ZZ$$ZZ$t$, U&'ZZ', a/*ZZ/*ZZ*/ZZ*/, b=--ZZ'` + "\n" +
		`c/77, d#77, e@77, -77.77e77, 0x77 from t where x in ('ZZ', 77) and y = any(array['ZZ']) and z like 'ZZ\'ZZ' and a='ZZ'`
	for end := range len(sql) + 1 {
		if got := Normalize(sql[:end]); strings.ContainsAny(got, "Z7") {
			t.Fatalf("cut at %d: %q", end, got)
		}
	}
}

func TestALongStatementKeepsItsEnd(t *testing.T) {
	text := Normalize("SELECT " + strings.Repeat(`"t"."a column", `, 2000) + `x FROM "t" WHERE id = 1 FOR UPDATE`)
	if got := Describe(text).Label; len(text) > MaxLength || got != "SELECT FROM t FOR UPDATE" {
		t.Errorf("%d bytes, labelled %q", len(text), got)
	}
}

func flags(shape Shape) string {
	var set []string
	for field, value := range reflect.ValueOf(shape).Fields() {
		if value.Kind() == reflect.Bool && value.Bool() {
			set = append(set, field.Name)
		}
	}
	return strings.Join(set, " ")
}

func TestDescribe(t *testing.T) {
	for _, c := range []struct{ sql, verb, label, tables, flags string }{
		{`insert into Stops(a) values (1)`, "INSERT", "INSERT INTO stops", "stops", "Writes"},
		{`UPDATE ONLY "App"."Accounts" a SET n = 1 FROM b, c WHERE x`, "UPDATE", "UPDATE App.Accounts", "Accounts b c", "Writes LocksRows"},
		{`delete from a using b where x is distinct from y`, "DELETE", "DELETE FROM a", "a b", "Writes LocksRows"},
		{`select extract(year from d) from a join b on true order by x, y`, "SELECT", "SELECT FROM a", "a b", ""},
		{`select * from a x join b as y on true for no key update of y`, "SELECT", "SELECT FROM b FOR UPDATE", "a b", "LocksRows ForUpdate"},
		{`select * from a for key share`, "SELECT", "SELECT FROM a", "a", ""},
		{`with n(id) as (select id from jobs limit 1 for update skip locked) update jobs set s = 1 from n`,
			"UPDATE", "UPDATE jobs", "jobs", "Writes LocksRows ForUpdate SkipLocked Limit"},
		{`insert into c (k) values (1) on conflict (k) do update set n = c.n + 1`,
			"INSERT", "INSERT INTO c ON CONFLICT DO UPDATE", "c", "Writes LocksRows Upsert"},
		{`BEGIN; SELECT 1 FROM a; UPDATE b SET n = 1; END`, "UPDATE", "UPDATE b", "a b", "Writes LocksRows Ends"},
		{`start transaction`, "BEGIN", "BEGIN", "", ""},
		{`rollback to savepoint a`, "ROLLBACK", "ROLLBACK TO SAVEPOINT", "", ""},
		{`abort`, "ROLLBACK", "ROLLBACK", "", "Ends"},
		{`lock table a, b in exclusive mode`, "LOCK", "LOCK TABLE a", "a b", "LocksTable"},
		{`alter table if exists a add b int`, "ALTER", "ALTER TABLE a", "a", "LocksTable"},
		{`copy a (b) from stdin`, "COPY", "COPY a", "a", "Writes"},
		{`select pg_catalog.pg_advisory_lock(1)`, "SELECT", "SELECT pg_advisory_lock", "", "AdvisoryLock AdvisorySession"},
		{`select pg_try_advisory_xact_lock(1)`, "SELECT", "SELECT pg_try_advisory_xact_lock", "", "AdvisoryLock AdvisoryTry"},
		{`select pg_advisory_unlock(1)`, "SELECT", "SELECT pg_advisory_unlock", "", "AdvisoryUnlock AdvisorySession"},
		{`notify jobs, 'x'`, "NOTIFY", "NOTIFY jobs", "", "Notify"},
		{`select pg_sleep(1)`, "SELECT", "SELECT pg_sleep", "", "Sleeps"},
	} {
		s := Describe(Normalize(c.sql))
		got := []string{s.Verb, s.Label, strings.Join(s.Tables, " "), flags(s)}
		if want := []string{c.verb, c.label, c.tables, c.flags}; !slices.Equal(got, want) {
			t.Errorf("%s\n got %q\nwant %q", c.sql, got, want)
		}
	}
}

func TestKey(t *testing.T) {
	const none = "(none)"
	for sql, want := range map[string]string{
		`update t set n = n + 1, at = $1 where k = $2`:                                    "$2",
		`update t set n = 5 where ("t"."b" = 'B' and a = 7) and n >= 5 returning 9`:       "7 B",
		`update t set version = $1 where id = $2 and version = $3`:                        "$2",
		`update t set n = n + 1`:                                                          "",
		`update t set n = 1 where a = 1 and b between 2 and 3`:                            "1 2 3",
		`update t set n = 1 where id = floor(random() * 9)`:                               none,
		`update t set n = 1 from (values (4), (5)) v(id) where t.id = v.id and a = 2`:     "4 5 2",
		`with v as (select $1 id) update t set n = 1 from v where t.id = v.id`:            "$1",
		`delete from t where id in (4, $1)`:                                               "4 $1",
		`select 3 from t where id = $1 limit 1 for update`:                                "$1",
		`select * from t where s = 'new' limit 1 for update skip locked`:                  none,
		`insert into t (a, k) values (f(1, 2), $2) on conflict (k) do update set a = 9`:   "$2",
		`insert into t (k) values (default) on conflict (k) do update set a = 9`:          "$-1",
		`insert into t (a) values (1) on conflict (id) do update set a = 9`:               none,
		`insert into t (a) values (1)`:                                                    none,
		`select * from t where id = 1`:                                                    none,
		`select pg_advisory_xact_lock(hashtext('a'), $1), 5`:                              "a $1",
		`begin; update t set n = 2 where id = 3; insert into u select 4 where 5; commit;`: "3",
	} {
		var p Parser
		p.Parse(sql)
		_, plan := p.Describe()
		var operands []string
		for _, o := range p.Key(plan, nil) {
			if o.Param != 0 {
				o.Literal = fmt.Sprintf("$%d", o.Param)
			}
			operands = append(operands, o.Literal)
		}
		got := strings.Join(operands, " ")
		if !plan.Keyed {
			got = none
		}
		if got != want {
			t.Errorf("%s\n got %q, want %q", sql, got, want)
		}
	}
}

func FuzzAnyTextIsBoundedAndDescribed(f *testing.F) {
	f.Add(`with a(b) as (select 1 from c for update of c) update "d" set e = -1 where (f in (1, $2) and g between 'h' and E'\'')`)
	f.Add(`insert into a (b) values (1), ($$c$$) on conflict (b) do update set b = 2; lock a, b; select pg_advisory_lock(1)`)
	f.Fuzz(func(t *testing.T, sql string) {
		text := Normalize(sql)
		if len(text) > MaxLength || !utf8.ValidString(text) || ID(text) == 0 {
			t.Fatalf("Normalize(%q) = %q", sql, text)
		}
		Describe(text)
		var p Parser
		p.Parse(sql)
		_, plan := p.Describe()
		p.Key(plan, nil)
	})
}
