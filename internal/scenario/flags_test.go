package scenario

import (
	"strings"
	"testing"
)

func TestFromURL(t *testing.T) {
	s, err := FromURL("HTTP://ann:p%40ss@localhost:8080/ü/{{int 1 5}}?key=a b#top")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "scenario", s, &Scenario{
		Target: "http://localhost:8080", Auth: Auth{Basic: &Basic{"ann", "p@ss"}},
		Requests: []Request{{Name: "GET /%C3%BC/{{int 1 5}}", Method: "GET", Path: "/%C3%BC/{{int 1 5}}?key=a%20b", Weight: 1}},
	})
	s.Requests[0].SetMethod("PUT")
	equal(t, "name", s.Requests[0].Name, "PUT /%C3%BC/{{int 1 5}}")

	for _, wrong := range []string{
		"ann:hunter2@localhost", "postgres://ann:hunter2@db/shop", "http://ann:hunter2/x@localhost", "http://ann:hunter2@",
		"http://ann:hunter2@localhost:99999", "http://ann:hunter2%@localhost", "http://{{host}}/hunter2",
	} {
		if _, err := FromURL(wrong); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", wrong, err)
		}
	}
}

func TestParseHeader(t *testing.T) {
	for line, want := range map[string]Header{"Host:shop.test:80 ": {"Host", "shop.test:80"}, "X-Empty;": {"X-Empty", ""}} {
		got, _ := ParseHeader(line)
		equal(t, line, got, want)
	}
	for _, wrong := range []string{"Bearer hunter2", "Bearer hunter2: x", "A: hunter2\r\nB: c", ": hunter2"} {
		if _, err := ParseHeader(wrong); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", wrong, err)
		}
	}
}

func TestCurlDataJoinsAndStripsLineBreaksOfFiles(t *testing.T) {
	file := write(t, t.TempDir(), "form", "b=2\r\n3\n")
	body, err := CurlData([]string{"a=\n1", "@" + file, "@-"}, strings.NewReader("c=4\n"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "body", string(body), "a=\n1&b=23&c=4")
}

func TestParseGauge(t *testing.T) {
	for text, want := range map[string]Gauge{
		"queue=http://localhost/q?a=b#depth": {Name: "queue", URL: "http://localhost/q?a=b", Path: "depth"},
		"jobs=sql:SELECT 1 # 2":              {Name: "jobs", SQL: "SELECT 1 # 2"},
	} {
		got, err := ParseGauge(text)
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, wrong := range []string{"queue", "http://localhost/q?a=b", "queue=localhost", "jobs=sql:"} {
		if _, err := ParseGauge(wrong); err == nil {
			t.Errorf("%s was accepted", wrong)
		}
	}
}

func TestListenAddressIsLoopbackUnlessNamed(t *testing.T) {
	for text, want := range map[string]string{
		":6433": "127.0.0.1:6433", "6433": "127.0.0.1:6433", "0.0.0.0:0": "0.0.0.0:0", "[::1]:1": "[::1]:1",
		"localhost": "", ":70000": "", "postgres://localhost:1": "",
	} {
		if got, err := ListenAddress(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
