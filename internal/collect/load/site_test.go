package load

import (
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// keyShape matches what rand.Text makes.
var keyShape = regexp.MustCompile(`[A-Z2-7]{26}`)

// site has accounts u1, u2… with the passwords pw-u1, pw-u2…, and two ways in:
// a form with a CSRF token that sets a cookie, and a call that returns a token.
type site struct {
	life         time.Duration // of a login; 0 is for good
	cookieMaxAge int
	work         time.Duration // of each request of a user

	mu                       sync.Mutex
	down                     bool // no login works
	visits                   map[string]visit
	logins, served           map[string]int // by account
	attempts, refused        int
	loggingIn, mostLoggingIn int
}

type visit struct {
	account string
	began   time.Time
}

func newSite() *site {
	return &site{visits: map[string]visit{}, logins: map[string]int{}, served: map[string]int{}}
}

func (s *site) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) logIn(r *http.Request) (key string) {
	s.with(func() {
		s.attempts, s.loggingIn, s.mostLoggingIn = s.attempts+1, s.loggingIn+1, max(s.mostLoggingIn, s.loggingIn+1)
	})
	time.Sleep(7 * s.work)
	s.with(func() {
		s.loggingIn--
		if account := r.PostFormValue("account"); !s.down && r.PostFormValue("password") == "pw-"+account {
			key = rand.Text()
			s.visits[key] = visit{account, time.Now()}
			s.logins[account]++
		}
	})
	return key
}

func cookieOf(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch forged := r.FormValue("csrf") != cookieOf(r, "csrftoken"); {
	case r.Method == "GET" && r.URL.Path == "/konto/anmelden/":
		token := rand.Text()
		http.SetCookie(w, &http.Cookie{Name: "csrftoken", Value: token, Path: "/"})
		w.Header().Set("Content-Encoding", "gzip")
		page, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
		_, _ = fmt.Fprintf(page, `<!doctype html><form method=post><input value="%s" type=hidden name=csrf></form>`, token)
		_ = page.Close()
	case r.Method == "POST" && forged:
		http.Error(w, "forged", http.StatusForbidden)
	case r.URL.Path == "/konto/anmelden/":
		key := s.logIn(r)
		if key == "" {
			http.Redirect(w, r, "/konto/anmelden/", http.StatusFound)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: key, Path: "/", MaxAge: s.cookieMaxAge})
		http.SetCookie(w, &http.Cookie{Name: "csrftoken", Value: rand.Text(), Path: "/"})
		http.SetCookie(w, &http.Cookie{Name: "flash", Value: "welcome", Path: "/", MaxAge: 3600})
		http.Redirect(w, r, "/", http.StatusFound)
	case r.URL.Path == "/keys":
		if key := s.logIn(r); key != "" && r.Header.Get("Authorization") == "" {
			_, _ = fmt.Fprintf(w, `{"value": %q}`, key)
			return
		}
		http.Error(w, "wrong password", http.StatusForbidden)
	default:
		s.serveUser(w, r)
	}
}

// serveUser answers /users/ACCOUNT for that account alone.
func (s *site) serveUser(w http.ResponseWriter, r *http.Request) {
	key, byToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !byToken {
		key = cookieOf(r, "sid")
	}
	var v visit
	s.with(func() {
		if v = s.visits[key]; v.account == "" || s.life > 0 && time.Since(v.began) >= s.life || r.URL.Path == "/admin" {
			v.account = ""
			s.refused++
		} else {
			s.served[v.account]++
		}
	})
	switch {
	case v.account == "" && byToken:
		w.WriteHeader(http.StatusUnauthorized)
	case v.account == "":
		http.Redirect(w, r, "/konto/anmelden/?next=/", http.StatusFound)
	case r.URL.Path != "/users/"+v.account:
		w.WriteHeader(http.StatusNotFound)
	default:
		time.Sleep(s.work)
		http.SetCookie(w, &http.Cookie{Name: "flash", Path: "/", MaxAge: -1})
		if r.Method == "POST" {
			http.Redirect(w, r, "/", http.StatusSeeOther)
		}
		_, _ = fmt.Fprintf(w, "you are %s %s", key, cookieOf(r, "csrftoken"))
	}
}

const (
	formSetup = `
setup:
  - {path: /konto/anmelden/, capture: {csrf: {html: 'input[name=csrf]'}}}
  - {path: /konto/anmelden/, body: "account={{account}}&password={{password}}&csrf={{csrf}}", capture: {csrf: {cookie: csrftoken}}}
`
	tokenSetup = `
auth: {bearer: "{{key}}"}
setup: {path: /keys, body: "account={{account}}&password={{password}}", capture: {key: value}}
`
	ownPage = `requests: ["/users/{{id}}"]`
)

// withAccounts parses a scenario whose data, unless it says otherwise, is that many accounts.
func withAccounts(t *testing.T, accounts int, text string) *scenario.Scenario {
	t.Helper()
	dir, rows := t.TempDir(), "account,password,id,sku\n"
	for i := 1; i <= accounts; i++ {
		rows += fmt.Sprintf("u%d,pw-u%[1]d,u%[1]d,%[1]d\n", i)
	}
	if err := os.WriteFile(filepath.Join(dir, "users.csv"), []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(text, "data:") {
		text += "\ndata: users.csv"
	}
	sc, err := scenario.Parse("test.yaml", []byte("target: http://service.test\nseed: 1\n"+text), dir, nil)
	if err == nil {
		err = sc.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

func contains(t *testing.T, text any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), want) {
		t.Errorf("%q is not in %v", want, text)
	}
}
