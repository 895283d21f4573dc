package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestMistakesInNodesExitWithUsageAndAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	const dsn = " postgres://u:hunter2@127.0.0.1:1 "
	for args, want := range map[string]string{
		"run --service app --also-db" + dsn:                                            "give --db too",
		"run --service app --pooler" + dsn:                                             "give --db too",
		"run --service app --db" + dsn + "--also-db" + dsn + "--also-env" + dsn:        "the name of an environment variable",
		"run --service app --db" + dsn + "--also-db" + dsn + "--also-tap 0":            "cannot know its tap's port",
		"run --service app --db" + dsn + "--also-db" + dsn + "--also-env DATABASE_URL": "choose another variable",
		"watch --db" + dsn + "--also-db" + dsn + "--also-env READ_URL":                 "a service that the run starts",
		"watch --db" + dsn + "--tap 6433 --also-db" + dsn + "--also-tap :6433":         "another tap listens",
		"watch --db" + dsn + "--also-tap 6434 --also-db" + dsn:                         "must come after the --also-db",
		"watch --db" + dsn + "--also-db" + dsn + "--also-tap" + dsn:                    "expected an address",
		"watch --db" + dsn + "--also-db=":                                              "--also-db is empty",
		"watch --db" + dsn + "--pooler=":                                               "--pooler is empty",
		"watch --db" + dsn + "--cpu http://u:hunter2@h/metrics?a=b":                    "expected NODE=URL",
		"watch --db" + dsn + "--cpu database=u:hunter2@h:9100":                         "must start with http://",
		"watch --db" + dsn + "--tap-upstream 6432":                                     "--tap-upstream needs --tap",
		"watch --db" + dsn + "--tap-tls-cert tap.crt":                                  "--tap-tls-cert needs --tap",
		"watch --db" + dsn + "--tap 6433 --tap-upstream u:hunter2@h:6432":              "a host and port",
	} {
		var stderr strings.Builder
		env := &Env{Args: strings.Fields(args), Stdout: io.Discard, Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }}
		code := Execute(t.Context(), env)
		if printed := stderr.String(); code != exitUsage || !strings.Contains(printed, want) || strings.Contains(printed, "hunter2") {
			t.Errorf("%s: exit %d, want %q in: %s", args, code, want, printed)
		}
	}
}

func TestFlagsOverrideAScenariosNodes(t *testing.T) {
	var (
		flags  watchedFlags
		cmd    cobra.Command
		stderr strings.Builder
	)
	flags.register(&cmd)
	const args = "--db first --db last --also-db a --also-db b --also-env B --also-tap 6434 --cpu service=http://b --cpu service=http://c"
	if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
		t.Fatal(err)
	}
	sc := &scenario.Scenario{
		OtherDatabases: []scenario.OtherDatabase{{DSN: "old"}}, Poolers: []string{"kept"},
		CPU: []scenario.CPUSource{{Node: "service", URL: "http://old"}, {Node: "database", URL: "http://kept"}},
	}
	if err := flags.apply(&cmd, &Env{Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }}, sc); err != nil {
		t.Fatal(err)
	}
	if sc.Database != "last" || len(sc.Warnings) != 1 || !strings.Contains(sc.Warnings[0], "--also-db") || !strings.Contains(stderr.String(), sc.Warnings[0]) {
		t.Errorf("the database is %q, with the warnings %q and %q", sc.Database, sc.Warnings, &stderr)
	}
	others := sc.OtherDatabases
	if len(others) != 2 || others[0] != (scenario.OtherDatabase{DSN: "a"}) || others[1].Env != "B" || others[1].Tap.Listen != "127.0.0.1:6434" {
		t.Errorf("the other databases are %+v", others)
	}
	if len(sc.Poolers) != 1 || len(sc.CPU) != 3 || sc.CPU[0].URL != "http://kept" {
		t.Errorf("the poolers are %q, and the endpoints %+v", sc.Poolers, sc.CPU)
	}
}
