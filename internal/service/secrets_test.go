//go:build unix

package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

const secretive = `
service:
  command: ./app --token=HIDDEN-a
  env: {STRIPE_KEY: HIDDEN-b, DB_PASS: HIDDEN-c, CACHE: "redis://:HIDDEN-d@cache", SENTRY: "https://HIDDEN0123456789e@sentry", LEVEL: verbose, X: "${MY_SECRET}"}
auth: {basic: "ann:HIDDEN-f"}
requests:
  - path: /a?api_key=HIDDEN%2Fg&view=compact
    method: POST
    headers: {X-Api-Key: HIDDEN-h, Cookie: "s=HIDDEN-i; theme=dark", X-Partner: "${PARTNER}", X-Up: "Bearer {{who}}", X-Tenant: acme}
    body: '{"password": "HIDDEN-j"}'
data: users.csv
other_databases: {database: "postgres://u:HIDDEN-m@h", tap: {upstream: "host=h password=HIDDEN-n"}}
poolers: postgres://u:HIDDEN-o@h
cpu: {database: "http://u:HIDDEN-p@h/metrics?token=HIDDEN-q"}
variants:
  - {name: other, env: {SIGNING_SECRET: HIDDEN-k}}
`

func TestEverySecretOfAScenarioIsMaskedInTheLog(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "users.csv"), []byte("who,city\nHIDDEN-l,Pirna\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("secretive", []byte(secretive), dir, func(name string) (string, bool) { return "HIDDEN-" + name, true })
	if err != nil {
		t.Fatal(err)
	}
	const hidden = "HIDDEN-a HIDDEN-b HIDDEN-c HIDDEN-d HIDDEN0123456789e HIDDEN-f YW5uOkhJRERFTi1m HIDDEN%2Fg HIDDEN/g " +
		"HIDDEN-h HIDDEN-i HIDDEN-j HIDDEN-k HIDDEN-l HIDDEN-m HIDDEN-n HIDDEN-o HIDDEN-p HIDDEN-q HIDDEN-PARTNER HIDDEN-MY_SECRET "
	const shown = "verbose compact dark acme Pirna"
	_, err = Start(t.Context(), Config{Command: "echo " + hidden + shown, LogDir: dir, Secrets: Secrets(s)})
	log, _ := os.ReadFile(filepath.Join(dir, "replica-1.log"))
	want := strings.Repeat("*** ", len(strings.Fields(hidden))) + shown
	if string(log) != want+"\n" || err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the log is %q, and the error %v", log, err)
	}
}
