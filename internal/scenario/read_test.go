package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const password = "hunter2: #{{x}}"

func testEnv(name string) (string, bool) {
	value, ok := map[string]string{"SECRET": password, "USERS": "1,4", "URL": "http://localhost:8080"}[name]
	return value, ok
}

func parse(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse("s.yaml", []byte(text), "", testEnv)
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEverySectionIsRead(t *testing.T) {
	s := parse(t, `
target: ${URL}/api/
database: ${MISSING:-postgres:///shop}
seed: 7
http2: yes
db_cores: 4
headers: {Accept: text/plain, X-Key: "${SECRET}"}
x-json: &json {method: put, headers: ["Accept: application/json"]}
flow:
  - <<: *json
    path: /a b/{{int 1 9}}#top
    body: {zip: 01067, n: {{seq}}, ok: true, text: "a\"$${b}", list: [1.50, ~]}
    expect: {status: [200, 201], body: done}
    capture: {ID: {json: "$.items[0].id"}}
    think: 1s
  - DELETE /a/{{id}}
auth: {oauth2: {token_url: "${URL}/token", client_id: 12, client_secret: "${SECRET}", scope: a b}}
load: {users: "${USERS}", duration: 1m, warmup: 0}
thresholds: p95 < 1s
service: {command: "run ${PORT}", env: {POOL: 010, ON: off}}
tap: {listen: ":6433", delay: 1ms}
gauges: {name: jobs, sql: SELECT 1}
reset: echo ${HOME}
`)
	key := Header{"X-Key", "hunter2: #{{{{x}}"}
	s.places, s.Variables = nil, nil
	equal(t, "scenario", s, &Scenario{
		Target: "http://localhost:8080/api", Database: "postgres:///shop", Seed: 7, HTTP2: true, DBCores: 4, Flow: true,
		Requests: []Request{{
			Name: "PUT /a b/{{int 1 9}}#top", Method: "PUT", Path: "/a%20b/{{int 1 9}}", Weight: 1, Think: time.Second,
			Headers: []Header{key, {"Accept", "application/json"}, {"Content-Type", "application/json"}},
			Body:    []byte(`{"zip":"01067","n":{{seq}},"ok":true,"text":"a\"${b}","list":[1.50,null]}`),
			Expect:  Expect{[]int{200, 201}, "done"}, Capture: []Capture{{Name: "id", JSON: "items.0.id"}},
		}, {
			Name: "DELETE /a/{{id}}", Method: "DELETE", Path: "/a/{{id}}", Weight: 1, Headers: []Header{{"Accept", "text/plain"}, key},
		}},
		Auth: Auth{OAuth2: &OAuth2{
			TokenURL: "http://localhost:8080/token", ClientID: "12", ClientSecret: password, Scopes: []string{"a", "b"},
		}},
		Load:       Load{Users: []int{1, 4}, Duration: time.Minute, Warmup: new(time.Duration(0))},
		Thresholds: []string{"p95 < 1s"},
		Service:    &Service{Command: "run ${PORT}", Replicas: 1, Env: map[string]string{"POOL": "010", "ON": "off"}},
		Tap:        &Tap{Listen: "127.0.0.1:6433", Delay: time.Millisecond},
		Gauges:     []Gauge{{Name: "jobs", SQL: "SELECT 1"}},
		Reset:      "echo ${HOME}",
	})
}

func TestMistakesGiveTheLineAndNoSecret(t *testing.T) {
	laughs := "x-0: &a0 [1]"
	for i := range 12 {
		laughs += fmt.Sprintf("\nx-%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for text, want := range map[string]string{
		"laod: {}":                        `s.yaml:2: unknown key "laod": did you mean "load"?`,
		"load:\n  vus: 3":                 `s.yaml:3: load: unknown key "vus": did you mean "users"?`,
		"poolers: postgres://u:hunter2@h": "give --db too",
		"other_databases: {dsn: 'postgres://u:hunter2@h'}": `did you mean "database"?`,
		"cpu: {'http://u:hunter2@h/': x}":                  "expected a node and its endpoint",
		"cpu: {database: 'u:hunter2@h:9100'}":              "s.yaml:2: cpu.database: the URL must start",
		"duration: 3s":                                     "belongs in the load section",
		"load: {duration: 10}":                             "s.yaml:2: load.duration: expected a duration with its unit",
		"load: {users: '${SECRET}'}":                       `not "${SECRET}"`,
		"load: {users: '1,000'}":                           "thousands separators",
		"load: {users: 1, rate: 2}":                        "use users or rate",
		"load: {rate: .inf}":                               "expected a positive number",
		"database: ${NOPE}":                                "s.yaml:2: database: the environment variable NOPE is not set",
		"database: ${a.b}":                                 "write $${",
		"target: x":                                        "already set on line 1",
		"auth: {basic: {password:hunter2}}":                "space after the colon",
		"auth: {bearer: *hunter2}":                         "put quotes around it",
		"auth: {oauth2: {client_id: a}}":                   "token_url is missing",
		"requests:\n- name: a\n  path: /{{nope}}":          "s.yaml:4: requests.path: ",
		"requests: [{path: 'http://u:hunter2@h/'}]":        "not a whole URL",
		"requests: [{name: a}, {name: a}]":                 `two requests are named "a"`,
		"requests: [{capture: {a: b}}]":                    "write `flow:`",
		"requests: [{body_file: gone.json}]":               "cannot read gone.json",
		"requests: []":                                     "at least one request",
		"flow: [{path: '/{{a}}', capture: {a: b}}]":        "s.yaml:2: flow.path: ",
		"headers: {A: \"hunter2\\nB: c\"}":                 "line break",
		"thresholds: ['p95{nope} < 1s']":                   `s.yaml:2: thresholds: threshold "p95{nope} < 1s": no request is named`,
		"variants: [{name: baseline}]":                     "another name",
		"variants: [{name: a, env: {A: []}}]":              "a sweep must make",
		"load:\n\tusers: 1":                                "s.yaml:3: not valid YAML",
		"---\ntarget: y":                                   "second YAML document",
		"x-loop: &a [*a]":                                  "nested deeper",
		laughs:                                             "more than the limit",
	} {
		s, err := Parse("s.yaml", []byte("target: http://localhost\n"+text), "", testEnv)
		if err == nil {
			err = s.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestFlagsMaySupplyWhatTheFileLacks(t *testing.T) {
	s, err := Parse("s.yaml", []byte("requests: /{{tenant}}"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Validate(); err == nil || !strings.Contains(err.Error(), "no target") {
		t.Errorf("got %v", err)
	}
	s.Service, s.Data = &Service{Command: "app", Replicas: 1}, &Data{Columns: []string{"tenant"}}
	if err := s.Validate(); err != nil {
		t.Error(err)
	}
}

func TestFilesFromWindowsAreReadBesideTheScenario(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "body.json", "\ufeff{\"a\": {{seq}}}")
	write(t, dir, "rows.csv", "a\r\n1\r\n")
	s, err := Read(write(t, dir, "s.yaml", utf16("target: http://h\r\ndata: rows.csv\r\nrequests:\r\n- body_file: body.json\r\n")), nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "request", s.Requests[0].Method+" "+string(s.Requests[0].Body), `POST {"a": {{seq}}}`)
	equal(t, "rows", s.Data.Rows, rowsOf([][]string{{"1"}}))
}

func TestSweepsMultiplyAndLeaveTheBaselineAlone(t *testing.T) {
	s := parse(t, `
service: {command: app, env: {POOL: 5, MODE: a}}
load: {users: 10, duration: 5s}
variants:
  - {name: pool, replicas: [1, 2], env: {POOL: [4, 8]}, load: {rate: 50}, tap: {delay: 2ms}}
  - {name: db, postgres: {synchronous_commit: off}, storage: {orders: {fillfactor: [50]}}, pgbouncer: {pool_size: 3}}
`)
	var names []string
	for _, v := range s.Variants {
		names = append(names, v.Name)
	}
	equal(t, "names", names, []string{
		"pool replicas=1 POOL=4", "pool replicas=1 POOL=8", "pool replicas=2 POOL=4", "pool replicas=2 POOL=8", "db fillfactor=50",
	})
	equal(t, "database variant", s.Variants[4], Variant{
		Name: "db fillfactor=50", Postgres: map[string]string{"synchronous_commit": "off"},
		Storage: map[string]map[string]string{"orders": {"fillfactor": "50"}}, PgBouncer: &PgBouncer{"transaction", 3},
	})
	changed := s.With(s.Variants[2])
	equal(t, "service", *changed.Service, Service{Command: "app", Replicas: 2, Env: map[string]string{"POOL": "4", "MODE": "a"}})
	equal(t, "load", changed.Load, Load{Rate: []float64{50}, Duration: 5 * time.Second})
	equal(t, "tap", changed.Tap, &Tap{Delay: 2 * time.Millisecond})
	equal(t, "baseline", *s.Service, Service{Command: "app", Replicas: 1, Env: map[string]string{"POOL": "5", "MODE": "a"}})
}

func FuzzParse(f *testing.F) {
	f.Add("target: http://h/{{seq}}\nload: {users: [1, 2]}\ntap:\nvariants: [{name: a, pgbouncer: {pool_size: [1]}}]")
	f.Add("flow:\n- &a {path: {{x}}, body: {a: [{{seq}}]}, expect: 2xx, capture: {a: b}}\n- {<<: *a}\n- GET /")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") || strings.Contains(text, "data") || strings.Contains(text, "cacert") {
			return // these name files, which must not be the machine's
		}
		s, err := Parse("s.yaml", []byte(text), dir, testEnv)
		if err != nil && !strings.HasPrefix(err.Error(), "s.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if err == nil && s.Validate() == nil && !strings.HasPrefix(s.Requests[0].Path, "/") {
			t.Errorf("path %q", s.Requests[0].Path)
		}
	})
}
