package cli

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func labEnv(variables map[string]string, args ...string) (env *Env, output *strings.Builder) {
	output = &strings.Builder{}
	return &Env{Args: args, Stdin: strings.NewReader(""), Stdout: output, Stderr: output, LookupEnv: func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	}}, output
}

func TestLabMistakesExitWithUsageAndAreNamed(t *testing.T) {
	for _, test := range []struct {
		line      string
		variables map[string]string
		want      string
	}{
		{"lab serve", nil, "tours, files"},
		{"lab serve tour", nil, `no service "tour"`},
		{"lab serve tours --update soon", nil, `not "soon"`},
		{"lab serve tours --pool 0", nil, "the pool must have"},
		{"lab serve tours", map[string]string{"TOURS_POOL": "many"}, `TOURS_POOL="many"`},
		{"lab serve tours", map[string]string{"PORT": "70000"}, `PORT="70000"`},
		{"lab serve tours", map[string]string{"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:port/x"}, "not a DSN"},
		{"lab serve files --inventory mysql", nil, `not "mysql"`},
		{"lab serve files --archive lab_test.go", nil, "lab_test.go is not a folder"},
		{"lab serve files --cache s3://cache", nil, "a bucket is a URL like"},
		{"lab serve files --sample-mb 5000", nil, "--sample-mb"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // ends a service that wrongly starts
		env, output := labEnv(test.variables, strings.Fields(test.line)...)
		code := Execute(ctx, env)
		cancel()
		if said := output.String(); code != exitUsage || !strings.Contains(said, test.want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: got %d and %q, want %d and %q", test.line, code, said, exitUsage, test.want)
		}
	}
}

func TestALabFlagBeatsItsVariableWhichBeatsItsDefault(t *testing.T) {
	env, _ := labEnv(map[string]string{"X_BY_FLAG": "variable", "X_BY_VARIABLE": "variable", "X_EMPTY": ""})
	cmd := &cobra.Command{Run: func(*cobra.Command, []string) {}}
	want := map[string]string{"by-flag": "flag", "by-variable": "variable", "empty": "default"}
	for name := range want {
		cmd.Flags().String(name, "default", "")
	}
	switchesFromEnv(cmd, env, "X")
	cmd.SetArgs([]string{"--by-flag=flag"})
	if err := cmd.Execute(); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got := cmd.Flag(name).Value.String(); got != value {
			t.Errorf("--%s is %q, want %q", name, got, value)
		}
	}
}
