//go:build unix

package main

import (
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestAMistakeExitsTwoAndIsNamed(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	for _, c := range []struct{ line, named string }{
		{"rnu", "rnu"},
		{"run", "a URL or a scenario file"},
		{"run ftp://HOST/ok", "ftp"},
		{"run http://", "http://"},
		{"run http://127.0.0.1:99999/ok", "port"},
		{"run URL --userz 4", "--userz"},
		{"run URL --users 0", "--users"},
		{"run URL --users 1,many", `"--users" flag: "many" is not a whole number`},
		{"run URL --users 1 --rate 5", "--rate"},
		{"run URL --duration soon", "--duration"},
		{"run URL --format pdf", "--format"},
		{"run URL -H nocolon", "-H"},
		{"run URL -d @absent.json", "absent.json"},
		{"run URL --cacert absent.pem", "absent.pem"},
		{"run URL --threshold fast", "fast"},
		{"run URL --gauge queue", "--gauge"},
		{"run URL --db postgres://127.0.0.1:port/shop", "database"},
		{"run URL --out notes.txt/results", "notes.txt"},
		{"run absent.yaml", "absent.yaml"},
		{"run typo.yaml", "reqests"},
		{"watch", "--db"},
		{"report absent.jsonl.gz", "absent.jsonl.gz"},
		{"report notes.txt", "notes.txt"},
	} {
		t.Run(c.line, func(t *testing.T) {
			line := strings.NewReplacer("URL", target.url+"/ok", "HOST", target.url[len("http://"):]).Replace(c.line)
			v := chokepoint(t, strings.Fields(line)...).withFile("notes.txt", "no recording\n")
			v.withFile("typo.yaml", "target: "+target.url+"\nreqests: []\n").exits(2).complains(c.named)
			if _, err := os.Stat(v.path("chokepoint-runs")); err == nil || v.stdout.Len() > 0 {
				t.Errorf("it left a folder or printed a result: %s", &v.stdout)
			}
		})
	}
	if n := target.received.Load(); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestARecordingThatCannotBeReadIsRefused(t *testing.T) {
	t.Parallel()
	const header = `{"header": {"format": 1, "mode": "run"}}` + "\n"
	for named, lines := range map[string]string{
		"format 99":         `{"header": {"format": 99}}` + "\n",
		"damaged at line 2": header + "{oops\n",
		"past the limit":    header + strings.Repeat(" ", 17<<20),
	} {
		var packed strings.Builder
		zip := gzip.NewWriter(&packed)
		_, err := io.WriteString(zip, lines)
		must(t, errors.Join(err, zip.Close()))
		chokepoint(t, "report", "old.gz").withFile("old.gz", packed.String()).exits(2).complains("old.gz", named)
	}
}

// deadAddress returns an address on loopback that is bound but not listening,
// so that no other test can take it.
func deadAddress(t *testing.T) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	must(t, err)
	t.Cleanup(func() { syscall.Close(socket) })
	must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	must(t, err)
	return fmt.Sprintf("127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port)
}

func TestWhatCannotBeReachedExitsOneAndIsNamed(t *testing.T) {
	t.Parallel()
	target, dead := serve(t, ""), deadAddress(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()

	measure(t, "run", "http://"+dead+"/ok", "--users=1").exits(1).complains("target", dead)
	for _, address := range []string{dead, silent.Addr().String()} {
		v := measure(t, "run", target.url+"/ok", "--users=1", "--db", "postgres://app:hidden-word@"+address+"/shop?sslmode=disable")
		v.exits(1).complains("database", address).neverWrote("hidden-word")
	}
	measure(t, "run", "/ok", "--users=1", "--service", "echo no such module >&2; exit 7").exits(1).complains("no such module")
	if n := target.received.Load(); n > 0 {
		t.Errorf("%d requests were sent without the database", n)
	}
}

// asRole returns dsn with another role, and the password that it had.
func asRole(t *testing.T, dsn, role, password string) (changed, oldPassword string) {
	t.Helper()
	u, err := url.Parse(dsn)
	must(t, err)
	oldPassword, _ = u.User.Password()
	u.User = url.UserPassword(role, password)
	return u.String(), oldPassword
}

func TestARoleWithoutPgMonitorIsToldTheGrant(t *testing.T) {
	t.Parallel()
	dsn := withTenants(t, pgtest.Database(t))
	role := "plain_" + strings.ToLower(rand.Text()) // roles outlive a test's database
	execSQL(t, dsn, "CREATE ROLE "+role+" LOGIN PASSWORD 'plain'")
	plain, _ := asRole(t, dsn, role, "plain")
	target := serve(t, dsn).url + "/row"

	chokepoint(t, "run", target, "--db", plain, "--check").exits(1).complains("GRANT pg_monitor TO", role)
	r := measure(t, "run", target, "--db", plain, "--users=1", "--requests=10").exits(0).saved()
	wantText(t, prose(r), "GRANT pg_monitor TO")
	if text := prose(r); strings.Contains(text, "idle") || strings.Contains(text, "does not seem to use") {
		t.Errorf("what it cannot see was taken for idleness: %s", text)
	}

	execSQL(t, dsn, "GRANT pg_monitor TO "+role)
	chokepoint(t, "run", target, "--db", plain, "--check").exits(0)
}

func TestNoSecretIsWrittenAnywhere(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	wrong, password := asRole(t, dsn, "postgres", "wrong-s3cret")
	echo := serve(t, "").url[len("http://"):] + "/echo?api_key=query-s3cret"
	credentials := []string{"-H", "X-Api-Key: header-s3cret", "-H", "Cookie: session=cookie-s3cret", "-d", `{"password": "body-s3cret"}`}
	for _, c := range []struct {
		name string
		exit int
		args []string
	}{
		{"a run", 0, []string{"http://app:url-s3cret@" + echo, "--db", dsn, "--users=1", "--requests=5"}},
		{"a service's log", 0, []string{"/echo?token=query-s3cret", newChild(t).flag(), "--db", dsn, "--users=1", "--requests=5"}},
		{"an echoed check", 0, []string{"http://" + echo, "-H", "Authorization: Bearer bearer-s3cret", "--db", dsn, "--check"}},
		{"a wrong password", 1, []string{"http://" + echo, "--db", wrong, "--users=1"}},
		{"a dead target", 1, []string{"http://app:url-s3cret@" + deadAddress(t) + "/?token=query-s3cret", "--users=1"}},
		{"a malformed URL", 2, []string{"http://app:url-s3cret@127.0.0.1:port/?token=query-s3cret"}},
		{"a malformed DSN", 2, []string{"http://" + echo, "--db", "postgres://app:dsn-s3cret@127.0.0.1:port/shop"}},
		{"a malformed header", 2, []string{"http://" + echo, "-H", "Authorization Bearer bearer-s3cret"}},
		{"a stray argument", 2, []string{"http://" + echo, dsn}},
	} {
		t.Run(c.name, func(t *testing.T) {
			chokepoint(t, slices.Concat([]string{"run"}, c.args, credentials)...).exits(c.exit).neverWrote("s3cret", password)
		})
	}
	t.Run("a watched command's output", func(t *testing.T) {
		v := measure(t, "watch", "--db", dsn, "--", "echo", "connecting to", dsn).exits(0)
		wantText(t, v.stderr.String(), "connecting to")
		v.neverWrote(password)
	})
}
