package tap

import (
	"crypto/md5"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// same checks that a client prints the same through the tap as without it.
func (f *fixture) same(mustHold string, output func(dsn string) string) {
	f.t.Helper()
	if direct, tapped := output(f.direct), output(f.tapped); direct != tapped || !strings.Contains(direct, mustHold) {
		f.t.Errorf("want the same output, with %q\ndirect:\n%s\ntapped:\n%s", mustHold, direct, tapped)
	}
}

func TestPsql(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	script := writeFile(t, `CREATE TEMP TABLE t (id int, name text);
COPY t FROM STDIN;
1	Zaphod
2	\N
\.
COPY t TO STDOUT;
SELECT 1/0;
DO $$BEGIN RAISE NOTICE 'Zaphod'; END$$;
SELECT 1 \; SELECT 2;
SELECT lo_from_bytea(0, 'Zaphod') AS object \gset
\lo_unlink :object
`)
	f.same("Zaphod", func(dsn string) string { return run(t, client(t, "psql"), "-Xq", "-f", script, dsn) })
	s := f.expect("COPY t", 2)
	if s.Errors["22012"] != 1 || s.Connects != 1 || strings.Contains(s.json, "Zaphod") {
		t.Errorf("want one division by zero, one connection and no literal: %s", s.json)
	}
}

func TestDumpAndRestore(t *testing.T) {
	t.Parallel()
	from, to := newFixture(t), newFixture(t)
	execute(t, connect(t, from.direct), `CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
		ALTER TABLE t ADD PRIMARY KEY (n); SELECT lo_from_bytea(4242, 'large')`)
	archive := filepath.Join(t.TempDir(), "dump")
	run(t, client(t, "pg_dump"), "-Fc", "-Z0", "-f", archive, from.tapped)
	run(t, client(t, "pg_restore"), "--exit-on-error", "-d", to.tapped, archive)
	var digests [2]string
	for i, f := range []*fixture{from, to} {
		const digest = "SELECT md5(string_agg(t::text, '' ORDER BY n)) || lo_get(4242)::text FROM t"
		check(t, connect(t, f.direct).QueryRow(t.Context(), digest).Scan(&digests[i]))
	}
	if digests[0] != digests[1] || from.seen().Dropped != 0 {
		t.Errorf("digests %v, and %d dropped", digests, from.seen().Dropped)
	}
	to.expect("COPY public.t", 1)
}

func TestPgbench(t *testing.T) {
	t.Parallel()
	const body = "BEGIN;\nUPDATE t SET n = n + :delta WHERE id = :hot;\nUPDATE u SET n = n - :delta WHERE id = :delta;\nEND;\n"
	const head = "\\set delta random(2, 1000)\n\\set hot 1\n"
	for _, c := range []struct{ name, mode, script string }{
		{"simple", "simple", head + body},
		{"extended", "extended", head + body},
		{"prepared", "prepared", head + body},
		{"pipeline", "extended", head + "\\startpipeline\n" + body + "\\endpipeline\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			db := connect(t, f.direct)
			execute(t, db, "CREATE TABLE t AS SELECT 1 id, 0 n; CREATE TABLE u AS SELECT id, 0 n FROM generate_series(1, 1000) id")
			run(t, client(t, "pgbench"), "-n", "-c3", "-t20", "-M", c.mode, "-f", writeFile(t, c.script), f.tapped)

			var added, removed int
			check(t, db.QueryRow(t.Context(), "SELECT (SELECT n FROM t), (SELECT -sum(n) FROM u)").Scan(&added, &removed))
			s := f.expect("BEGIN, UPDATE t, UPDATE u, COMMIT", 60)
			if added == 0 || added != removed || len(s.keys["UPDATE t"]) != 1 || len(s.keys["UPDATE u"]) < 2 {
				t.Errorf("added %d, removed %d; keys %v", added, removed, s.keys)
			}
		})
	}
}

func TestNodePostgres(t *testing.T) {
	t.Setenv("NODE_PATH", testtools.NodePath(t, "pg"))
	f := newFixture(t)
	f.same("né 9", func(dsn string) string { return run(t, testtools.Program(t, "node"), "testdata/client.js", dsn) })
	f.expect("BEGIN, INSERT INTO t ×10, COMMIT", 1)
	f.expect("SELECT FROM t", 1)
}

func TestJDBC(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	u, err := url.Parse(f.direct)
	check(t, err)
	password, _ := u.User.Password()
	f.direct = fmt.Sprintf("jdbc:postgresql://%s%s?user=%s&password=%s", u.Host, u.Path, u.User.Username(), url.QueryEscape(password))
	f = open(t, f.direct, Config{Upstream: f.direct}) // the tap must find the server in it too
	f.same("name 9", func(dsn string) string {
		return run(t, testtools.Program(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", testtools.JDBC(t), "testdata/Client.java", dsn)
	})
	f.expect("BEGIN, INSERT INTO t ×10, COMMIT", 1)
	f.expect("BEGIN, SELECT FROM t, COMMIT", 1)
}

func TestAKeyHashesAlikeInEveryModeOfPgx(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	execute(t, connect(t, f.direct), "CREATE TABLE t AS SELECT 424242::bigint id, 'Zaphod' AS name, 0 n")
	for i, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		db := connect(t, f.tapped+"&default_query_exec_mode="+mode)
		check(t, pgx.BeginFunc(t.Context(), db, func(tx pgx.Tx) error {
			_, err := tx.Exec(t.Context(), "UPDATE t SET n = $1 WHERE id = $2 AND name = $3", i, 424242, "Zaphod")
			return err
		}))
	}
	s := f.expect("BEGIN, UPDATE t, COMMIT", 5)
	if len(s.keys["UPDATE t"]) != 1 || strings.Contains(s.json, "Zaphod") {
		t.Errorf("want one key and no value: %s", s.json)
	}

	other := open(t, f.direct, Config{Upstream: f.direct})
	for range 5 {
		execute(t, connect(t, other.tapped), "UPDATE t SET n = 0 WHERE id = 424242 AND name = 'Zaphod'")
	}
	if maps.Equal(other.expect("UPDATE t", 5).keys["UPDATE t"], s.keys["UPDATE t"]) {
		t.Error("two taps have the same salt")
	}
}

func TestBatchesAndCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	db := connect(t, f.tapped)
	execute(t, db, "CREATE TABLE t (id int PRIMARY KEY)")
	var batch pgx.Batch
	for _, id := range []int{1, 2, 2, 3} {
		batch.Queue("INSERT INTO t VALUES ($1)", id)
	}
	if err := db.SendBatch(t.Context(), &batch).Close(); sqlState(err) != "23505" {
		t.Errorf("the batch gave %v", err)
	}
	copied, err := db.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id"},
		pgx.CopyFromSlice(50000, func(i int) ([]any, error) { return []any{i}, nil }))
	if check(t, err); copied != 50000 {
		t.Errorf("copied %d rows", copied)
	}
	f.expect("INSERT INTO t ×3", 1)
	f.expect("COPY t", 1)
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func TestANotificationReachesAnIdleListener(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	listener := connect(t, f.tapped)
	execute(t, listener, "LISTEN news")
	execute(t, connect(t, f.tapped), "NOTIFY news, 'hello'")
	notification, err := listener.WaitForNotification(t.Context())
	if check(t, err); notification.Payload != "hello" {
		t.Errorf("got %+v", notification)
	}
	f.expect("NOTIFY news", 1)
}

// cancelQuery starts a long query through the tap, and cancels it through the tap.
func (f *fixture) cancelQuery(db *pgx.Conn) {
	t, observer := f.t, connect(f.t, f.direct)
	result := make(chan error, 1)
	go func() {
		_, err := db.Exec(t.Context(), "SELECT pg_sleep(600)")
		result <- err
	}()
	eventually(t, "the query runs", func() (sleeping bool) {
		const query = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $1 AND wait_event = 'PgSleep')"
		check(t, observer.QueryRow(t.Context(), query, db.PgConn().PID()).Scan(&sleeping))
		return sleeping
	})
	check(t, db.PgConn().CancelRequest(t.Context()))
	if err := <-result; sqlState(err) != "57014" {
		t.Errorf("the cancelled query gave %v", err)
	}
}

// A server before 18 answers 3.2 by negotiating down, and 18 with a longer cancel key.
func TestCancelInBothProtocolVersions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, version := range []string{"3.0", "3.2"} {
		f.cancelQuery(connect(t, f.tapped+"&max_protocol_version="+version))
	}
	if s := f.expect("SELECT pg_sleep", 2); s.Errors["57014"] != 2 || s.Connects != 2 {
		t.Errorf("errors %v over %d connections", s.Errors, s.Connects)
	}
}

func TestAValueOf100MBPassesBothWays(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Shared(t).DSN("postgres")
	f := open(t, dsn, Config{Upstream: dsn})
	value := []byte(strings.Repeat("0123456789abcdefghi\x00", 5_000_000))
	binary := []int16{1}
	rows := connect(t, f.tapped).PgConn().ExecParams(t.Context(), "SELECT $1::bytea", [][]byte{value}, nil, binary, binary)
	if !rows.NextRow() || md5.Sum(rows.Values()[0]) != md5.Sum(value) {
		t.Error("the value did not come back as it went")
	}
	_, err := rows.Close()
	check(t, err)
	f.expect("SELECT", 1)
}
