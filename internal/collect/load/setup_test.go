package load

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestUsersLogInOnceAndKeepTheirRows(t *testing.T) {
	const save = `{name: save, path: "/users/{{id}}", body: "csrf={{csrf}}"}`
	for name, text := range map[string]string{
		"a form, in a mix":  formSetup + `requests: ["/users/{{id}}", ` + save + `]`,
		"a form, in flows":  formSetup + `flows: [{requests: "/users/{{id}}"}, {requests: ["/users/{{id}}", ` + save + `]}]`,
		"a token, in a mix": tokenSetup + ownPage,
	} {
		t.Run(name, func(t *testing.T) {
			shop := newSite()
			e := onLoopback(t, withAccounts(t, 20, text+"\nload: {sessions: 6}"), serve(t, shop.ServeHTTP))
			for _, step := range []Step{{Users: 2, Requests: 40}, {Users: 4, Requests: 40}, {Rate: 2000, Requests: 40}, {Users: 1, Requests: 40}} {
				equal(t, "successes", measure(t, e, step).ok.Count(), 40)
			}
			shop.with(func() {
				equal(t, "logins", fmt.Sprint(shop.logins), "map[u1:1 u2:1 u3:1 u4:1 u5:1 u6:1]")
				equal(t, "accounts served", len(shop.served), 6)
				equal(t, "refusals", shop.refused, 0)
			})
		})
	}
}

func TestManyLoginsGoAFewAtATimeAndBeforeTheStep(t *testing.T) {
	virtual(t, func(t *testing.T) {
		shop := newSite()
		shop.work = 10 * ms
		e := piped(t, withAccounts(t, 300, tokenSetup+ownPage), shop.ServeHTTP)
		s := measure(t, e, Step{Users: 200, Duration: 25 * ms})
		equal(t, "logins at once", shop.mostLoggingIn, maxLogins)
		equal(t, "requests", fmt.Sprint(s.byName), "map[GET /users/{{id}}:600]")
		between(t, "the slowest", s.ok.Quantile(1), 9*ms, 11*ms)
		equal(t, "variables", fmt.Sprint(s.variables), "[{id 600 200 false} {key 600 200 false}]")
		equal(t, "warnings", len(e.Warnings()), 0)
	})
}

func TestSessionsDoNotCapTheRequestsUnderWay(t *testing.T) {
	for sessions, warned := range map[int]bool{3: true, 11: false} {
		virtual(t, func(t *testing.T) {
			shop := newSite()
			shop.work = 95 * ms
			e := piped(t, withAccounts(t, 20, fmt.Sprintf("%s%s\nload: {sessions: %d}", tokenSetup, ownPage, sessions)), shop.ServeHTTP)
			s := measure(t, e, Step{Rate: 100, Duration: time.Second})
			equal(t, "successes", s.ok.Count(), 100)
			between(t, "the slowest", s.ok.Quantile(1), 90*ms, 100*ms)
			equal(t, "accounts", len(shop.served), sessions)
			equal(t, "warned", strings.Contains(fmt.Sprint(e.Warnings()), "every session busy"), warned)
		})
	}
}

func TestTheDefaultSessionsFollowTheRowsAndTheThinking(t *testing.T) {
	const thinking = `flow: [{path: /a, think: 10s}, /b]`
	for _, c := range []struct {
		rows     int
		requests string
		want     int
	}{{500, ownPage, 100}, {30, ownPage, 30}, {500, thinking, 400}, {150, thinking, 150}} {
		e := onLoopback(t, withAccounts(t, c.rows, tokenSetup+c.requests), "http://127.0.0.1:1")
		equal(t, "sessions", e.Unprepared(Step{Rate: 20}), c.want)
	}
}

func TestShardsLogInToDifferentAccounts(t *testing.T) {
	virtual(t, func(t *testing.T) {
		shop := newSite()
		network := servePipes(t, shop.ServeHTTP)
		for shard := range 3 {
			sc := withAccounts(t, 7, tokenSetup+ownPage)
			sc.Seed = 0
			measure(t, network.engine(t, Config{Scenario: sc, Shard: shard, Shards: 3}), Step{Users: 7, Requests: 21})
		}
		equal(t, "logins", fmt.Sprint(shop.logins), "map[u1:1 u2:1 u3:1 u4:1 u5:1 u6:1 u7:1]")
	})
}

func TestWhichColumnsVary(t *testing.T) {
	const fixedLogin = `setup: {path: /keys, body: "account=u1"}` + "\n"
	for text, want := range map[string]string{
		tokenSetup + "data: {file: users.csv, order: unique}":                "/u1/1 /u1/1 /u1/1 /u1/1",
		tokenSetup + "data: {file: users.csv, order: sequential, vary: SKU}": "/u1/1 /u1/2 /u1/3 /u1/1",
		fixedLogin + "data: {file: users.csv, order: sequential}":            "/u1/1 /u2/2 /u3/3 /u1/1",
	} {
		virtual(t, func(t *testing.T) {
			var paths []string
			e := piped(t, withAccounts(t, 3, text+"\nrequests: '/{{id}}/{{sku}}'"), func(w http.ResponseWriter, r *http.Request) {
				paths = append(paths, r.URL.Path)
				_, _ = w.Write([]byte(`{"value": "k"}`))
			})
			measure(t, e, Step{Users: 1, Requests: 4})
			equal(t, text, strings.Join(paths[1:], " "), want)
		})
	}
}

func TestMoreUsersThanRows(t *testing.T) {
	virtual(t, func(t *testing.T) {
		e := piped(t, withAccounts(t, 3, tokenSetup+ownPage), newSite().ServeHTTP)
		measure(t, e, Step{Users: 4, Requests: 4})
		contains(t, e.Warnings(), "some shared an account")
		e = piped(t, withAccounts(t, 3, tokenSetup+ownPage+"\ndata: {file: users.csv, order: unique}"), newSite().ServeHTTP)
		equal(t, "exhausted", errors.Is(e.Prepare(t.Context(), Step{Users: 4}), ErrDataExhausted), true)
	})
}

func TestAFailedSetupStopsBeforeAnyLoad(t *testing.T) {
	for setup, want := range map[string]string{
		tokenSetup: "the setup failed for user 1 (row 1 of the data) at POST /keys: status 403, expected 2xx or 3xx",
		formSetup:  "at POST /konto/anmelden/: status 302, but it redirects to the login page",
	} {
		shop := newSite()
		shop.down = true
		e := onLoopback(t, withAccounts(t, 50, setup+ownPage), serve(t, shop.ServeHTTP))
		contains(t, e.Run(t.Context(), Step{Users: 50, Requests: 1}, nil), want)
		shop.with(func() { equal(t, "attempts", shop.attempts, 1) })
	}
}

func TestAFormShownAgainFailsTheSetupUnlessItIsExpected(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`<input name=p type="password">`)) })
	for setup, want := range map[string]string{
		"[/in, POST /in, /home]":                 "at POST /in: status 200, but the page asks for a password again",
		"{method: POST, path: /in, expect: 200}": "<nil>",
	} {
		contains(t, onLoopback(t, withAccounts(t, 1, "setup: "+setup), url).Prepare(t.Context(), Step{Users: 1}), want)
	}
}

func TestLoginsPassToTheNextEngineUnlessTheServiceForgotThem(t *testing.T) {
	virtual(t, func(t *testing.T) {
		shop, sc := newSite(), withAccounts(t, 5, formSetup+ownPage)
		network := servePipes(t, shop.ServeHTTP)
		e := network.engine(t, Config{Scenario: sc})
		measure(t, e, Step{Users: 5, Requests: 10})
		for _, attempts := range []int{5, 10} {
			next := network.engine(t, Config{Scenario: sc})
			next.Continue(e)
			equal(t, "error", next.Recheck(t.Context()), nil)
			equal(t, "attempts", shop.attempts, attempts)
			equal(t, "successes", measure(t, next, Step{Users: 5, Requests: 10}).ok.Count(), 10)
			equal(t, "warnings", len(next.Warnings()), 0)
			clear(shop.visits)
			e = next
		}
	})
}

func TestCheckShowsTheSetupAndNoSecret(t *testing.T) {
	for setup, requests := range map[string]int{formSetup: 2, tokenSetup: 1} {
		shop := newSite()
		sc := withAccounts(t, 3, setup+`flows: [{requests: [/missing, /skipped]}, {requests: "/users/{{id}}"}]`)
		replies, err := onLoopback(t, sc, serve(t, shop.ServeHTTP)).Check(t.Context())
		if err != nil || len(replies) != requests+2 {
			t.Fatal(replies, err)
		}
		var shown string
		for i, r := range replies {
			equal(t, "of the setup", r.Setup, i < requests)
			equal(t, "failed", r.Error != "", i == requests)
			shown += fmt.Sprintln(r.URL, r.Headers, string(r.Body), r.Error)
		}
		contains(t, shown, "you are ")
		equal(t, "what is left of a key", keyShape.FindString(shown), "")
	}
}
