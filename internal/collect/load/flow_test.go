package load

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func orderFlow() *scenario.Scenario {
	sc := only(
		scenario.Request{
			Name: "create", Method: "POST", Path: "/orders", Body: []byte(`{{seq}}`), Expect: scenario.Expect{Statuses: []int{201}},
			Capture: []scenario.Capture{{Name: "ID", JSON: "order.id"}, {Name: "tag", Header: "etag"}}, Think: 5 * ms,
		},
		scenario.Request{Name: "read", Path: "/orders/{{ id }}", Headers: []scenario.Header{
			{Name: "If-Match", Value: "{{tag}}"}, {Name: "Cookie", Value: "order=old; theme=dark"},
		}},
	)
	sc.Flow = true
	return sc
}

func TestAFlowCarriesCapturesAndCookies(t *testing.T) {
	for _, step := range []Step{{Users: 5, Requests: 100}, {Rate: 50, Duration: time.Second}} {
		virtual(t, func(t *testing.T) {
			e := piped(t, orderFlow(), func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(ms)
				if r.Method == http.MethodPost {
					seq, _ := io.ReadAll(r.Body)
					id := "9007199254740993" + string(seq)
					http.SetCookie(w, &http.Cookie{Name: "order", Value: id, Path: "/", Secure: true, Domain: "shop.test"})
					w.Header().Set("ETag", "v"+id)
					w.WriteHeader(http.StatusCreated)
					fmt.Fprintf(w, `{"order": {"id": %s}}`, id)
					return
				}
				id := strings.TrimPrefix(r.URL.Path, "/orders/")
				equal(t, "tag", r.Header.Get("If-Match"), "v"+id)
				equal(t, "cookies", r.Header.Get("Cookie"), "theme=dark; order="+id)
			})
			s := measure(t, e, step)
			equal(t, "ok", s.ok.Count(), 100)
			equal(t, "by name", fmt.Sprint(s.byName), "map[create:50 read:50]")
		})
	}
}

func TestAFailureEndsThePass(t *testing.T) {
	for status, want := range map[int]string{200: "map[200:4]", 201: "map[capture:4]"} {
		virtual(t, func(t *testing.T) {
			e := piped(t, orderFlow(), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
			s := measure(t, e, Step{Users: 1, Requests: 4})
			equal(t, "errors", fmt.Sprint(s.errors), want)
			equal(t, "by name", fmt.Sprint(s.byName), "map[create:4]")
		})
	}
}

// issuer is a token endpoint, and a service that takes its tokens.
type issuer struct {
	t               *testing.T
	busy, down      atomic.Bool
	issued, refresh atomic.Int64
	expiries        sync.Map
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/token" {
		expiry, ok := i.expiries.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if !ok || !time.Now().Before(expiry.(time.Time)) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		time.Sleep(100 * ms)
		return
	}
	equal(i.t, "another call to the endpoint is under way", i.busy.Swap(true), false)
	defer i.busy.Store(false)
	time.Sleep(130 * ms)
	w.Header().Set("Content-Type", "application/json")
	_, secret, _ := r.BasicAuth()
	grant := r.FormValue("grant_type")
	if i.down.Load() || secret != "s3cret" || grant == "password" && r.FormValue("password") != "hunter22" {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "%s is wrong"}`, secret)
		return
	}
	if grant == "refresh_token" {
		i.refresh.Add(1)
	}
	token, refresh := fmt.Sprint("token-", i.issued.Add(1)), ""
	if grant != "client_credentials" {
		refresh = "again"
	}
	i.expiries.Store(token, time.Now().Add(2*time.Second).Truncate(time.Second))
	fmt.Fprintf(w, `{"access_token": %q, "refresh_token": %q, "expires_in": 2}`, token, refresh)
}

func withOAuth2(username, secret string) *scenario.Scenario {
	sc := get("/")
	sc.Auth.OAuth2 = &scenario.OAuth2{
		TokenURL: "http://127.0.0.1/token", ClientID: "app", ClientSecret: secret, Username: username, Password: "hunter22",
	}
	return sc
}

func TestAShortLivedTokenIsRenewedOutsideTheFigures(t *testing.T) {
	for _, username := range []string{"", "ada"} {
		virtual(t, func(t *testing.T) {
			i := &issuer{t: t}
			s := measure(t, piped(t, withOAuth2(username, "s3cret"), i.ServeHTTP), Step{Users: 50, Duration: 7 * time.Second})
			equal(t, "statuses", fmt.Sprint(s.statuses), "map[200:3500]")
			equal(t, "slowest", s.ok.Quantile(1), 100*ms)
			between(t, "tokens", i.issued.Load(), 4, 9)
			equal(t, "used a refresh token", i.refresh.Load() > 0, username != "")
		})
	}
}

func TestRequestsFailAsAuthWhileThereIsNoToken(t *testing.T) {
	virtual(t, func(t *testing.T) {
		i := &issuer{t: t}
		time.AfterFunc(500*ms, func() { i.down.Store(true) })
		time.AfterFunc(4*time.Second, func() { i.down.Store(false) })
		s := measure(t, piped(t, withOAuth2("", "s3cret"), i.ServeHTTP), Step{Users: 5, Duration: 6 * time.Second})
		between(t, "auth errors", s.errors[record.ErrorAuth], 5, 500)
		loads := s.loads[record.PhaseMeasure]
		equal(t, "failures once it is back", loads[len(loads)-1].EndedFailed, 0)
	})
}

func TestARefusedGrantIsExplainedWithoutItsSecret(t *testing.T) {
	virtual(t, func(t *testing.T) {
		err := piped(t, withOAuth2("", "mistyped"), (&issuer{t: t}).ServeHTTP).Reach(t.Context())
		equal(t, "error", fmt.Sprint(err),
			"cannot get a token from http://127.0.0.1/token: it answered 401 invalid_client; check the credentials under auth.oauth2")
	})
}
