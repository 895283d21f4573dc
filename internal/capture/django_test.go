package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/testkit/browsertest"
)

const djangoPassword = `p&ss "w+rd" 100%`

func startDjango(t *testing.T) (address string) {
	t.Helper()
	var log bytes.Buffer
	server := exec.Command("/usr/bin/python3", "-B", "testdata/shop.py", filepath.Join(t.TempDir(), "db"), djangoPassword)
	server.Stderr = &log
	stdin, _ := server.StdinPipe()
	stdout, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() { _, _ = stdin.Close(), server.Wait() })
	t.Cleanup(stop)
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("Django did not start; `make test` installs it\n%s", &log)
	}
	return "http://127.0.0.1:" + strings.TrimSpace(port)
}

// recordDjango logs in with Chromium and pays an order, through a proxy that notes what goes by.
func recordDjango(t *testing.T, address string) (origin string, entries []entry) {
	var mu sync.Mutex
	loggedIn := make(chan bool, 1)
	target, _ := url.Parse(address)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.ModifyResponse = func(reply *http.Response) error {
			content, err := io.ReadAll(reply.Body)
			reply.Body = io.NopCloser(bytes.NewReader(content))
			var sent, received strings.Builder
			err = cmp.Or(err, r.Header.Write(&sent), reply.Header.Write(&received))
			entries = append(entries, entry{r.Method + " " + r.RequestURI, sent.String(), string(body), reply.StatusCode, received.String(), string(content), 0, 0})
			if r.URL.Path == "/admin/" && reply.StatusCode == http.StatusOK {
				loggedIn <- true
			}
			return err
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	b := browsertest.Start(t)
	b.Open(proxy.URL + "/admin/")
	browsertest.Eval[bool](b, fmt.Sprintf(`(id_username.value = "annroe", id_password.value = %q, true)`, djangoPassword))
	browsertest.Eval[bool](b, `(setTimeout(() => document.forms[0].submit()), true)`)
	select { // to poll the page would run into its navigation
	case <-loggedIn:
	case <-time.After(2 * time.Minute):
		t.Fatal("the browser did not log in")
	}
	b.Open(proxy.URL + "/checkout/")
	b.WaitFor("window.paid")
	mu.Lock()
	defer mu.Unlock()
	return proxy.URL, slices.Clone(entries)
}

var sensitiveHeader = regexp.MustCompile(`(?m)^(Cookie|Set-Cookie|Authorization):.*\n`)

func TestADjangoLoginReplaysWithOnlyItsVariables(t *testing.T) {
	t.Parallel()
	address := startDjango(t)
	origin, recorded := recordDjango(t, address)
	// Each form builds on the one before, as Chrome's own export does.
	for _, form := range []string{"whole", "sanitised", "without the pages that were left"} {
		for i := range recorded {
			if e := &recorded[i]; form == "sanitised" {
				e.headers, e.replyHeaders = sensitiveHeader.ReplaceAllString(e.headers, ""), sensitiveHeader.ReplaceAllString(e.replyHeaders, "")
			} else if form != "whole" && strings.Contains(e.line, "/admin/") {
				e.reply = ""
			}
		}
		yaml, printed := importAll(t, false, harOf(origin, recorded...))
		expectParts(t, printed, "setup:", "Origin: ${TARGET:origin}", "!annroe", "!rd%22")
		environment := map[string]string{"TARGET": address + "/", "LOGIN_USER": "annroe", "LOGIN_PASSWORD": djangoPassword}
		replies := checkOnce(t, yaml, environment)
		if last := replies[len(replies)-1]; last.Error != "" || !strings.HasSuffix(last.URL, "/pay/") {
			t.Errorf("%s: ended at %s with %q\n%s", form, last.URL, last.Error, yaml)
		}
		environment["LOGIN_PASSWORD"] = "wrong"
		replies = checkOnce(t, yaml, environment)
		if last := replies[len(replies)-1]; last.Error != "status 200, expected 302" {
			t.Errorf("%s: a wrong password ended at %s with %q", form, last.URL, last.Error)
		}
	}
}
