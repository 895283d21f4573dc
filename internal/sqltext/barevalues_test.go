package sqltext

import (
	"strings"
	"testing"
)

func TestBareValuesAreLeftOutWhereverTheTextIsCut(t *testing.T) {
	for sql, want := range map[string]string{
		`SET LOCAL app.token = ZZ123`:                               "SET LOCAL app.token = ?",
		`set session "app.token" to "ZZ ""ZZ"`:                      `set session "app.token" to ?`,
		`SET session.token=ZZ`:                                      "SET session.token=?",
		`SET transaction.id TO ZZ`:                                  "SET transaction.id TO ?",
		`SET search_path TO ZZ, "ZZ", 'ZZ'`:                         "SET search_path TO ?, ?, ?",
		`SET a.b = U&"ZZ"; SET a.c = ZZ-ZZ@ZZ.ZZ`:                   "SET a.b = ?&?; SET a.c = ?-?@?.?",
		`BEGIN; /* c */ SET LOCAL ROLE "ZZ"; SELECT a FROM b`:       "BEGIN; SET LOCAL ROLE ?; SELECT a FROM b",
		`SET LOCAL SESSION AUTHORIZATION ZZ`:                        "SET LOCAL SESSION AUTHORIZATION ?",
		`SET TIME ZONE "ZZ/ZZ"`:                                     "SET TIME ZONE ?",
		`ALTER SYSTEM SET app.key = ZZ`:                             "ALTER SYSTEM SET app.key = ?",
		`ALTER ROLE r IN DATABASE d SET app.key TO "ZZ", ZZ`:        "ALTER ROLE r IN DATABASE d SET app.key TO ?, ?",
		`ALTER DATABASE d SET TIME ZONE ZZ`:                         "ALTER DATABASE d SET TIME ZONE ?",
		`CREATE FUNCTION f() SET a.b = ZZ, ZZ LANGUAGE sql AS 'ZZ'`: "CREATE FUNCTION f() SET a.b = ?, ? LANGUAGE sql AS ?",
		`ALTER TABLE t SET (toast.a = ZZ, b = "ZZ"), ADD c int`:     "ALTER TABLE t SET (toast.a = ?, b = ?), ADD c int",
		`CREATE INDEX ON t (a) WITH (b = ZZ) WHERE c = d`:           "CREATE INDEX ON t (a) WITH (b = ?) WHERE c = d",
		`ALTER USER u PASSWORD "ZZ" LOGIN`:                          "ALTER USER u PASSWORD ? LOGIN",
		`ALTER SERVER s OPTIONS (SET host "ZZ")`:                    "ALTER SERVER s OPTIONS (SET host ?)",
		`COPY t (a, b) FROM STDIN (NULL ZZ, FORMAT ZZ)`:             "COPY t (a, b) FROM STDIN (? ?, FORMAT ?)",
	} {
		if got := Normalize(sql); got != want || Normalize(got) != got {
			t.Errorf("Normalize(%q)\n got %q\nwant %q", sql, got, want)
		}
		for end := range len(sql) {
			if got := Normalize(sql[:end]); strings.Contains(got, "ZZ") {
				t.Errorf("%q cut at %d: %q", sql, end, got)
			}
		}
	}
}

// A statement's ID is a hash of its text, so these keep the IDs that they have
// in earlier recordings.
func TestStatementsWithoutBareValuesKeepTheirText(t *testing.T) {
	for _, text := range []string{
		"SET LOCAL statement_timeout = ?",
		"SET work_mem TO DEFAULT",
		"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
		"SET CONSTRAINTS a, b DEFERRED",
		"UPDATE t SET a = b, password = c",
		"INSERT INTO t VALUES (?) ON CONFLICT (a) DO UPDATE SET b = excluded.b",
		"ALTER TABLE t ALTER a SET NOT NULL, SET TABLESPACE b",
		"CREATE TABLE t (password text, a int REFERENCES u ON DELETE SET DEFAULT)",
	} {
		if got := Normalize(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
