package capture

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// importAll returns the scenario, and all that is printed with it.
func importAll(t *testing.T, keepData bool, contents ...string) (yaml, printed string) {
	t.Helper()
	var files []File
	for _, content := range contents {
		files = append(files, File{Content: strings.NewReader(content)})
	}
	options, anonymizer := Options{ReadFile: readFile}, anonymize.New(anonymize.Options{})
	if !keepData {
		options.Anonymizer = anonymizer
	}
	result, err := ImportFiles(files, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(result.YAML), fmt.Sprintln(string(result.YAML), anonymizer.Report(), result.Notes, result.Warnings, result.Variables)
}

func parseImported(t *testing.T, yaml string, lookup func(string) (string, bool)) *load.Engine {
	t.Helper()
	s, err := scenario.Parse("imported", []byte(yaml), "", lookup)
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	engine, err := load.New(load.Config{Scenario: s})
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

// checkOnce sends a scenario's setup and each request, as a new user.
func checkOnce(t *testing.T, yaml string, environment map[string]string) []load.Reply {
	t.Helper()
	engine := parseImported(t, yaml, func(name string) (string, bool) {
		value, ok := environment[name]
		return value, ok
	})
	replies, err := engine.Check(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "!"); strings.Contains(text, unwanted) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestAServerSeesWhatPostmanWouldSend(t *testing.T) {
	seen := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintf("%s %s|%s%s|%s", r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Off"), body)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"access_token": "fresh", "order": {"id": 77}}`)
	}))
	defer server.Close()
	for _, keepData := range []bool{false, true} {
		yaml, printed := importAll(t, keepData, testdata(t, "shop.environment.json"), testdata(t, "shop.postman.json"))
		expectParts(t, printed, "!hunter2", "!48213", "!ann@", "!a=1", "setup:\n  - name: Log in", "flows:\n  - name: Orders", "- name: Partners", "!- name: Payments",
			"status: [201]", `before "Report": sets "nonce"`, "1 request to https://metrics.test", "1 request that the collection marks as disabled")
		checkOnce(t, yaml, map[string]string{"TARGET": server.URL, "LOGIN_USER": "a+b@c", "PASSWORD": "p&w d", "PARTNER": "k/1", "NONCE": "4"})
		var got []string
		for len(seen) > 0 {
			got = append(got, <-seen)
		}
		expectSeen(t, got,
			"POST /v1/login||email=a%2Bb%40c&password=p%26w%20d",
			"GET /v1/orders?limit=5&status=open|Bearer fresh|",
			`POST /v1/orders|Bearer fresh|{"count": 5 }`,
			`POST /v1/orders/77/pay|Bearer fresh|{"query": "mutation { pay }", "variables": {"id": 77}}`,
			"POST /v1/reports?key=k%2F1||--chokepoint-form-boundary\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n4\r\n--chokepoint-form-boundary--\r\n")
	}
}

func collectionOf(request, top string) string {
	return `{"info": {}, ` + top + ` "item": [{"name": "A", "request": {"method": "POST", "url": "{{base}}/a", ` + request + `}}]}`
}

func TestPostmansSecretsReachNoOutput(t *testing.T) {
	const leak = "s3cr3t-value"
	for request, want := range map[string]string{
		`"auth": {"type": "bearer", "bearer": {"token": "X"}}`:                                       "Bearer ${TOKEN}", // version 2.0
		`"auth": {"type": "bearer", "bearer": {"token": "{{plain}}"}}`:                               "Bearer ${PLAIN}",
		`"auth": {"type": "basic", "basic": {"username": "X", "password": "X"}}`:                     "password: ${BASIC_PASSWORD}",
		`"auth": {"type": "apikey", "apikey": {"key": "Tenant", "value": "X"}}`:                      "Tenant: ${TENANT}",
		`"auth": {"type": "oauth2", "oauth2": {"accessToken": "X"}}`:                                 "Bearer ${TOKEN}",
		`"auth": {"type": "oauth2", "oauth2": {"grant_type": "client_credentials", "scope": "a b"}}`: "client_secret: ${CLIENT_SECRET}\n    scopes: [a, b]",
		`"auth": {"type": "awsv4", "awsv4": {"secretKey": "X"}}`:                                     "AWS Signature authentication is not supported",
		`"header": "Authorization: {{header}}\n"`:                                                    "Authorization: Bearer ${HEADER}",
		`"header": [{"key": "X-Note", "value": "see X!"}]`:                                           "${TYPED}!",
		`"body": {"mode": "raw", "raw": "{\"a\": \"{{typed}}\"}"}`:                                   `{"a": "${TYPED:json}"}`,
		`"body": {"mode": "raw", "raw": "{\"newPassword\": \"X\"}"}`:                                 `"${NEW_PASSWORD:json}"`,
		`"body": {"mode": "raw", "raw": "<a><password>X</password></a>"}`:                            "<password>${SECRET}</password>",
		`"body": {"mode": "formdata", "formdata": [{"key": "api_key", "value": "X"}]}`:               "${API_KEY}",
	} {
		variables := `"variable": [{"key": "plain", "value": "X"}, {"key": "header", "value": "Bearer X"}],`
		if strings.Contains(want, "TYPED") {
			variables = `"variable": [{"key": "typed", "value": "X", "type": "secret"}],`
		}
		collection := regexp.MustCompile(`\bX\b([^-])`).ReplaceAllString(collectionOf(request, variables), leak+"$1")
		for _, keepData := range []bool{false, true} {
			_, printed := importAll(t, keepData, collection)
			expectParts(t, printed, want, "!"+leak)
		}
	}
}

func TestDynamicVariablesBecomeTemplates(t *testing.T) {
	_, printed := importAll(t, false, collectionOf(`"body": {"mode": "raw", "raw": "{\"a\": \"{{$guid}}\", \"b\": {{$randomInt}}, \"c\": \"{{$randomCity}}\", \"d\": \"{{$randomEmail}}\"}"}`, ""))
	expectParts(t, printed, `{"a": "{{uuid}}", "b": {{int 0 1000}}, "c": "test{{int 1 999999999}}", "d": "{{uuid}}@example.com"}`, "{{$randomCity}} became", "requests:")
}

func TestAPostmanFileThatCannotBeUsedSaysWhy(t *testing.T) {
	huge := `{"key": "a", "value": "` + strings.Repeat("{{b}}", 300) + `"}, {"key": "b", "value": "` + strings.Repeat("x", 1<<20) + `"}`
	usesA := `"body": {"mode": "raw", "raw": "{{a}}"}`
	for content, want := range map[string]string{
		`{"id": "1", "name": "Old", "order": [], "requests": []}`:                "version 1",
		`{"version": 1, "collections": []}`:                                      "export one collection",
		testdata(t, "shop.environment.json"):                                     "give a collection",
		testdata(t, "shop.postman.json")[:900]:                                   "not valid JSON",
		collectionOf(usesA, `"variable": [{"key": "a", "value": "x{{a}}"}],`):    `"a" refers to itself`,
		collectionOf(usesA, `"variable": [`+huge+`],`):                           "expand to more than the limit",
		strings.Repeat(`{"item": [`, 60) + strings.Repeat("]}", 60):              "limit of 50 levels",
		`{"info": {}, "item": [{"request": {"url": "wss://shop.test/events"}}]}`: "HTTP address",
	} {
		if _, err := Import(strings.NewReader(content), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", content, err, want)
		}
	}
}
