package cli

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestPoolMistakesExitWithUsageAndAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"lab serve pool --policy lenient": `no policy "lenient"`,
		"lab serve pool --budget 0":       "--budget",
		"demo pool --pool 0":              "--pool is 0",
		"demo pool --pool 500":            "--pool is 500",
		"demo pool --hold -1s":            "--hold",
		"demo pool --rate 0":              "--rate",
		"demo pool --rate NaN":            "--rate",
		"demo --json pool --duration 0":   "--duration",
		"demo pool --repeats 0":           "--repeats",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // ends a service that wrongly starts
		env, output := labEnv(nil, strings.Fields(line)...)
		if code := Execute(ctx, env); code != exitUsage || !strings.Contains(output.String(), want) {
			t.Errorf("%s: exit %d and %q, want usage and %q", line, code, output, want)
		}
		cancel()
	}
}
