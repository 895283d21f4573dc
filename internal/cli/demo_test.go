package cli

import (
	"strings"
	"testing"
)

func TestDemoMistakesExitWithUsageAndAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"demo tour":                "the demos are tours, files",
		"demo tours-study --study": "has no study",
		"demo --duration -1s":      "--duration",
		"demo --repeats 3":         "add --study",
		"demo files --prove":       "--prove tests one verdict",
	} {
		env, output := labEnv(nil, strings.Fields(line)...)
		if code := Execute(t.Context(), env); code != exitUsage || !strings.Contains(output.String(), want) {
			t.Errorf("%s: got %d and %q, want %d and %q", line, code, output, exitUsage, want)
		}
	}
}
