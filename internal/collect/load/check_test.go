package load

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestCheckMasksEverySecret(t *testing.T) {
	virtual(t, func(t *testing.T) {
		sc := only(scenario.Request{
			Name: "login", Method: "POST", Path: "/login?api_key=SECRET1&page=2222", Body: []byte(`{"password": "SECRET\"2", "name": "visible"}`),
			Headers: []scenario.Header{{Name: "X-Api-Key", Value: "SECRET3"}, {Name: "Cookie", Value: "a=SECRET4"}},
		})
		sc.Target = "http://ada:SECRET5@service.test"
		e := piped(t, sc, func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			equal(t, "basic auth", user+":"+password, "ada:SECRET5")
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Set-Cookie", "id=SECRET6; Path=/")
			w.Header().Set("Location", "/next#access_token=SECRET7")
			fmt.Fprint(w, `{"refresh_token": "SECRET8"} SECRET6 eyJSECRET.9.x `, r.URL, r.Header, password, string(body), strings.Repeat(".", 200_000))
		})
		replies, err := e.Check(t.Context())
		equal(t, "error", err, nil)
		r := replies[0]
		shown := fmt.Sprint(r.URL, r.Headers, string(r.Body))
		if strings.Contains(shown, "SECRET") || strings.Contains(shown, "YWRh") || !strings.Contains(shown, "visible") {
			t.Errorf("shown: %.900s", shown)
		}
		equal(t, "URL", r.URL, "http://service.test/login?api_key=***&page=2222")
		equal(t, "body size", len(r.Body), 64<<10)
	})
}

func TestCheckMasksASecretColumnWhereverItIsSent(t *testing.T) {
	virtual(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "users.csv")
		equal(t, "error", os.WriteFile(path, []byte("token,city\nSECRET,Oslo\n"), 0o600), nil)
		sc := get("/feeds/{{token}}/{{city}}")
		equal(t, "error", sc.ReadData(path, ""), nil)
		replies, err := piped(t, sc, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL) }).Check(t.Context())
		equal(t, "error", err, nil)
		equal(t, "shown", replies[0].URL+" "+string(replies[0].Body), "http://service.test/feeds/***/Oslo /feeds/***/Oslo")
	})
}

func TestCheckStopsAFlowAtItsFailureAndSaysWhy(t *testing.T) {
	for status, want := range map[int]string{500: "status 500, expected 201", 201: "the reply has no order.id to capture as ID"} {
		virtual(t, func(t *testing.T) {
			replies, err := piped(t, orderFlow(), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }).Check(t.Context())
			equal(t, "error", err, nil)
			equal(t, "replies", len(replies), 1)
			equal(t, "why", replies[0].Error, want)
		})
	}
}

func TestNewNamesTheMistakeAndNoSecret(t *testing.T) {
	for want, spoil := range map[string]func(*scenario.Scenario){
		"not an http://":      func(sc *scenario.Scenario) { sc.Target = "http://a:SECRET@[" },
		"port 70000":          func(sc *scenario.Scenario) { sc.Target = "http://a:70000" },
		"no request":          func(sc *scenario.Scenario) { sc.Requests = nil },
		"not an HTTP method":  func(sc *scenario.Scenario) { sc.Requests[0].Method = "GET /" },
		"nearest is {{uuid}}": func(sc *scenario.Scenario) { sc.Requests[0].Path = "/{{uid}}" },
		"header X holds": func(sc *scenario.Scenario) {
			sc.Requests[0].Headers = []scenario.Header{{Name: "X", Value: "SECRET\r\nY: z"}}
		},
		"auth.bearer holds":    func(sc *scenario.Scenario) { sc.Auth.Bearer = "SECRET\nx" },
		"token_url":            func(sc *scenario.Scenario) { sc.Auth.OAuth2 = &scenario.OAuth2{TokenURL: "SECRET"} },
		"a file in PEM format": func(sc *scenario.Scenario) { sc.CACert = []byte{} },
		"holds no certificate": func(sc *scenario.Scenario) { sc.CACert = []byte("x") },
		"its weight":           func(sc *scenario.Scenario) { sc.Requests[0].Weight = -1 },
		"unknown variable {{id}}": func(sc *scenario.Scenario) {
			*sc = *orderFlow()
			sc.Requests[0].Path = "/{{id}}"
		},
	} {
		sc := get("/")
		spoil(sc)
		if _, err := New(Config{Scenario: sc}); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestServerTimingIsParsed(t *testing.T) {
	header := `miss, db;dur=53, cache;desc="a, \"b\";dur=9";DUR="0.25" ,db ; dur = 1,bad;dur=-1,nan;dur=NaN,<b>;dur=1,;dur=2`
	var got []string
	for _, metric := range appendTimings(nil, []byte(header)) {
		got = append(got, fmt.Sprint(string(metric.name), " ", metric.duration))
	}
	equal(t, "metrics", strings.Join(got, ", "), "db 54ms, cache 250µs")
}

func TestTracesAreEvenlySpreadAndIncludeFailures(t *testing.T) {
	for failEvery, wantFailed := range map[int]int{2: 15, 2000: minTracesOfAKind, 1: 30} {
		var all traces
		for i := range 10_000 {
			o := outcome{}
			if i%failEvery == 0 {
				o.failure = record.ErrorTimeout
			}
			all.offer("get", time.Duration(i)*ms, 0, &o)
		}
		picked, failed, previous := all.pick(), 0, time.Duration(0)
		for _, trace := range picked {
			between(t, "gap", trace.Start-previous, 0, 900*ms)
			if previous = trace.Start; trace.Error != "" {
				failed++
			}
		}
		equal(t, "traces", len(picked), 30)
		equal(t, "failures", failed, wantFailed)
		between(t, "last start", previous, 9000*ms, 10_000*ms)
	}
}
