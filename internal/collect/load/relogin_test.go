package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestAnExpiredLoginIsRenewedOutsideTheFigures(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		maxAge int
	}{
		"by 401":        {text: tokenSetup + ownPage},
		"by a redirect": {text: formSetup + `flow: ["/users/{{id}}", {path: "/users/{{id}}", body: "csrf={{csrf}}", expect: 3xx}]`},
		"by its cookie": {text: formSetup + ownPage, maxAge: 2},
	} {
		for _, step := range []Step{{Users: 3}, {Rate: 100}} {
			t.Run(fmt.Sprint(name, step.Users), func(t *testing.T) {
				virtual(t, func(t *testing.T) {
					shop := newSite()
					shop.life, shop.work, shop.cookieMaxAge = 2*time.Second, 50*ms, c.maxAge
					e := piped(t, withAccounts(t, 3, c.text), shop.ServeHTTP)
					step.Duration = 6 * time.Second
					s := measure(t, e, step)
					// A pass that overlaps a renewal sends the new token, so none is taken for forged.
					equal(t, "errors", fmt.Sprint(s.errors), "map[]")
					equal(t, "successes", int(s.ok.Count()), shop.served["u1"]+shop.served["u2"]+shop.served["u3"])
					between(t, "the quickest", s.ok.Quantile(0), 48*ms, 52*ms)
					between(t, "the slowest", s.ok.Quantile(1), 48*ms, 52*ms)
					equal(t, "logins", fmt.Sprint(shop.logins), "map[u1:3 u2:3 u3:3]")
					equal(t, "the service refused some", shop.refused > 0, c.maxAge == 0)
					contains(t, e.Warnings(), "renewed by the setup: 6 in all")
					if step.Users > 0 {
						equal(t, "paused", s.measured().Paused, 6*350*ms)
					}
				})
			})
		}
	}
}

func TestATokenExpiresOnARealServer(t *testing.T) {
	shop := newSite()
	e := onLoopback(t, withAccounts(t, 4, tokenSetup+ownPage), serve(t, shop.ServeHTTP))
	for range 3 {
		equal(t, "successes", measure(t, e, Step{Rate: 5000, Requests: 60}).ok.Count(), 60)
		shop.with(func() { clear(shop.visits) })
	}
	shop.with(func() { equal(t, "logins", fmt.Sprint(shop.logins), "map[u1:3 u2:3 u3:3 u4:3]") })
}

func TestABrokenLoginMakesNoStormAndMends(t *testing.T) {
	for setup, failure := range map[string]string{tokenSetup: "401", formSetup: "auth"} {
		virtual(t, func(t *testing.T) {
			shop := newSite()
			shop.work = ms
			e := piped(t, withAccounts(t, 50, setup+ownPage), shop.ServeHTTP)
			measure(t, e, Step{Rate: 100, Requests: 1})
			shop.with(func() { shop.down, shop.attempts = true, 0; clear(shop.visits) })
			s := measure(t, e, Step{Rate: 50, Duration: 10 * time.Second})
			equal(t, "failures", s.errors[failure], 500)
			between(t, "the slowest failure", s.failed.Quantile(1), 0, ms)
			between(t, "attempts", shop.attempts, 5, 10)
			contains(t, e.Warnings(), "could not be renewed")

			shop.with(func() { shop.down = false })
			equal(t, "successes", measure(t, e, Step{Rate: 50, Warmup: maxLoginPause, Duration: 2 * time.Second}).ok.Count(), 100)
		})
	}
}

func TestARequestThatNoLoginHelpsDoesNotHoldBackTheOthers(t *testing.T) {
	virtual(t, func(t *testing.T) {
		shop := newSite()
		shop.life, shop.work = 4*time.Second, ms
		e := piped(t, withAccounts(t, 10, tokenSetup+`requests: ["/users/{{id}}", /admin]`), shop.ServeHTTP)
		s := measure(t, e, Step{Rate: 50, Duration: 10 * time.Second})
		equal(t, "successes", s.ok.Count(), s.byName["GET /users/{{id}}"])
		between(t, "attempts", shop.attempts, 25, 40)
		contains(t, e.Warnings(), "GET /admin was refused even after a new login")
	})
}

func TestWhatIsTakenForAnExpiry(t *testing.T) {
	const rails = "setup: [/, /session/new, POST /session, /home]\n"
	for _, c := range []struct {
		text     string
		status   int
		location string
		expired  bool
	}{
		{rails + "requests: /a", 302, "https://shop.example/session/new?to=a", true},
		{rails + "requests: /a", 303, "/users/sign_in", true},
		{rails + "requests: /a", 302, "/home", false},
		{rails + "requests: /a", 302, "/", false},
		{rails + "requests: /a", 302, "/designin", false},
		{rails + "requests: POST /logout", 302, "/session/new", false},
		{rails + "requests: /a", 403, "", false},
		{rails + "requests: {path: /a, expect: 401}", 401, "", false},
		{rails + "requests: /a\nsetup_again_on: [403, 307]", 403, "", true},
		{rails + "requests: /a\nsetup_again_on: [403, 307]", 307, "/elsewhere", true},
	} {
		virtual(t, func(t *testing.T) {
			logins := 0
			e := piped(t, withAccounts(t, 1, c.text), func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/session":
					logins++
				case "/a", "/logout":
					w.Header().Set("Location", c.location)
					w.WriteHeader(c.status)
				}
			})
			s := measure(t, e, Step{Users: 1, Requests: 1})
			equal(t, fmt.Sprint(c), logins == 2, c.expired)
			equal(t, fmt.Sprint(c, " failed"), s.failed.Count() == 1, c.expired || c.status == http.StatusForbidden)
		})
	}
}

func TestAnInterruptEndsTheLoginsUnderWay(t *testing.T) {
	virtual(t, func(t *testing.T) {
		shop := newSite()
		shop.work = time.Second
		e := piped(t, withAccounts(t, 40, tokenSetup+ownPage), shop.ServeHTTP)
		interrupted := func(after time.Duration, work func(context.Context) error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(after, cancel).Stop()
			began := time.Now()
			equal(t, "cancelled", errors.Is(work(ctx), context.Canceled), true)
			equal(t, "took", time.Since(began), after)
		}
		step := Step{Users: 40, Duration: time.Minute}
		interrupted(8*time.Second, func(ctx context.Context) error { return e.Prepare(ctx, step) })
		equal(t, "error", e.Prepare(t.Context(), step), nil)
		shop.with(func() { clear(shop.visits) })
		interrupted(time.Second, func(ctx context.Context) error { _, err := attempt(ctx, t, e, step); return err })
	})
}
