package cli

import (
	"strings"
	"testing"
)

func TestImportAndAnonymize(t *testing.T) {
	const payload = `{"email":"jo@mail.test","plan":"gold"}`
	const curl = `curl https://shop.test/a -H 'Authorization: Bearer hunter2' -d '` + payload + `'`
	for _, c := range []struct {
		args, stdin            string
		code                   int
		stdout, stderr, absent string
	}{
		{"import -", curl, exitOK, "Bearer ${TOKEN}", "TOKEN: the Authorization header", "jo@mail.test"},
		{"import - --keep-data", curl, exitOK, payload, "TARGET", "hunter2"},
		{"import - --keep email --replace plan", curl, exitOK, "jo@mail.test", "--replace", "gold"},
		{"import - --keep-data --replace plan", curl, exitUsage, "", "cannot go with", "gold"},
		{"import -", curl + " | sh", exitUsage, "", "standard input: line 1: a pipe", "target"},
		{"import no-such-file", "", exitUsage, "", "cannot read no-such-file", "target"},
		{"anonymize -", payload, exitOK, `@example.com","plan":"gold"}`, `"gold"`, "jo@mail.test"},
		{"anonymize -", payload[:24], exitUsage, "", "cut short", "jo@mail.test"},
	} {
		var stdout, stderr strings.Builder
		code := Execute(t.Context(), &Env{
			Args: strings.Fields(c.args), Stdin: strings.NewReader(c.stdin), Stdout: &stdout, Stderr: &stderr,
			LookupEnv: func(string) (string, bool) { return "", false },
		})
		if code != c.code || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) ||
			strings.Contains(stdout.String()+stderr.String(), c.absent) {
			t.Errorf("%s: exit %d\n%s\n%s", c.args, code, &stdout, &stderr)
		}
	}
}
