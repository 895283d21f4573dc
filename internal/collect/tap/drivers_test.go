package tap

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// Each client runs 22 transactions of an UPDATE, an INSERT and a SELECT, and
// prints the rows updated and counted, or an error's code. The UPDATE of the
// 21st breaks a constraint. All three statements are in a rehearsal.
func TestRehearsalsThroughEachDriver(t *testing.T) {
	t.Parallel()
	psycopg := func(style string) func(*testing.T, string) string {
		return func(t *testing.T, dsn string) string {
			return run(t, pythonWithPsycopg(t), "testdata/shop.py", style, dsn)
		}
	}
	for name, sell := range map[string]func(t *testing.T, dsn string) string{
		"psycopg 2": psycopg("psycopg2"), "psycopg 3": psycopg("psycopg3"), "psycopg 3 in a pipeline": psycopg("pipeline"),
		"node-postgres": func(t *testing.T, dsn string) string {
			return run(t, "env", "NODE_PATH="+testtools.NodePath(t, "pg"), testtools.Program(t, "node"), "testdata/shop.js", dsn)
		},
		"JDBC": func(t *testing.T, dsn string) string {
			u, err := url.Parse(dsn)
			check(t, err)
			password, _ := u.User.Password()
			dsn = fmt.Sprintf("jdbc:postgresql://%s%s?user=%s&password=%s", u.Host, u.Path, u.User.Username(), url.QueryEscape(password))
			return run(t, testtools.Program(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", testtools.JDBC(t), "testdata/Shop.java", dsn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			check(t, s.Rehearse(
				rehearsalOf(t, s.direct, rehearsal.LockLast, restock),
				rehearsalOf(t, s.direct, rehearsal.Drop, order),
				rehearsalOf(t, s.direct, rehearsal.Cheap, "SELECT count(*) FROM tickets WHERE id > $1"),
			))
			if got := sell(t, s.tapped); got != strings.Repeat("1 0\n", 20)+"23514\n1 0\n" {
				t.Errorf("the client printed %q", got)
			}
			accounts, err := s.Rehearsed()
			check(t, err)
			for _, account := range accounts {
				if account.Applied < 10 || len(account.Declined) != 1 {
					t.Errorf("want it applied once it was learned; got %+v", account)
				}
			}
			if s.holds(21, int(accounts[1].Declined[rehearsal.Learning])); accounts[0].Failed != 1 || s.seen().Dropped != 0 {
				t.Errorf("want one failure, and the anatomy whole; got %+v", accounts[0])
			}
		})
	}
}

// pythonWithPsycopg tries Debian's Python too, which need not be the first on the PATH.
func pythonWithPsycopg(t *testing.T) string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import psycopg, psycopg2").Run() == nil {
			return python
		}
	}
	t.Skip("NOT TESTED: Python lacks psycopg or psycopg2; with apt, `make test` installs them")
	return ""
}
