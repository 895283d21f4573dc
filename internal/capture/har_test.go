package capture

import (
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

const session = "\ufeff" + `{"log": {"version": "1.2", "pages": [{"id": "p"}], "entries": [
 {"startedDateTime": "2024-05-01T12:00:03+02:00", "request": {"method": "POST", "url": "https://shop.test/third",
   "postData": {"mimeType": "application/x-www-form-urlencoded",
     "params": [{"name": "a", "value": "x%20y"}, {"name": "b", "value": "50% & more"}, {"name": "c", "value": 3}]}}},
 {"startedDateTime": "2024-05-01T10:00:01Z", "request": {"method": "GET", "url": "https://shop.test/first?a=1",
   "queryString": [{"name": "a", "value": "1"}],
   "headers": [{"name": ":authority", "value": "shop.test"}, {"name": "Connection", "value": "close"},
     {"name": "Bad;name", "value": "1"}, {"name": "If-None-Match", "value": "v1"}, {"name": "accept", "value": "text/csv"}]}},
 {"startedDateTime": "2024-05-01T10:00:02Z", "request": {"method": "POST", "url": "https://shop.test/second",
   "headers": [{"name": "Content-Length", "value": "99"}],
   "postData": {"mimeType": "text/plain", "text": "a=1", "params": [{"name": "b", "value": "2"}]}}},
 {"request": {"method": "GET", "url": "https://shop.test/app.js?v=1"}},
 {"request": {"method": "GET", "url": "https://shop.test/avatar"}, "response": {"content": {"mimeType": "image/png"}}},
 {"request": {"method": "POST", "url": "https://metrics.test/beacon"}},
 {"startedDateTime": "2024-05-01T10:00:04Z", "request": {"method": "POST", "url": "https://shop.test/fourth",
   "postData": {"mimeType": "multipart/form-data; boundary=B",
     "params": [{"name": "f", "fileName": "a.bin", "value": "data:application/octet-stream;base64,AP8="}]}}}
]}}`

func TestAServerSeesWhatTheBrowserSent(t *testing.T) {
	seen, warnings := replay(t, session)
	expectSeen(t, seen,
		"GET /first?a=1 | Accept: text/csv | ",
		"POST /second | Content-Type: text/plain | a=1",
		"POST /third | "+form+"a=x%20y&b=50%25+%26+more&c=3",
		"POST /fourth | Content-Type: multipart/form-data; boundary=B | --B\r\nContent-Disposition: form-data; name=\"f\"; "+
			"filename=\"a.bin\"\r\nContent-Type: application/octet-stream\r\n\r\n\x00\xff\r\n--B--\r\n")
	for _, want := range []string{"skipped 2 requests for images", "1 request to https://metrics.test", "Cookie or Authorization", "Bad;name", "params that its text lacks"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no warning of %q in:\n%s", want, warnings)
		}
	}
}

func TestHostPicksTheRequests(t *testing.T) {
	if imported, err := Import(strings.NewReader(session), Options{Host: "metrics.test"}); err != nil || imported.Requests != 1 {
		t.Errorf("got %+v, %v", imported, err)
	}
	if _, err := Import(strings.NewReader(session), Options{Host: "metrics"}); err == nil {
		t.Error("part of a name chose a host")
	}
}

func TestAnyBodySurvivesByteForByte(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"{", "{{", "}}", "$", "${", " ", "\n", "\r", "\t", "#", ": ", "-", "'", `"`, `\`, "a", "null", "\u0085", "\ufeff"})
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOf(pieces).Draw(t, "body"), "")
		quoted, _ := json.Marshal(body)
		imported, err := Import(strings.NewReader(
			`{"log":{"entries":[{"request":{"method":"PUT","url":"http://h","postData":{"text":`+string(quoted)+`}}}]}}`), Options{})
		if err != nil {
			t.Fatal(err)
		}
		s, err := scenario.Parse("imported", imported.YAML, "", func(string) (string, bool) { return "http://h", true })
		if err != nil {
			t.Fatalf("%v\n%s", err, imported.YAML)
		}
		compiled, err := template.NewScope(nil, nil).Compile(string(s.Requests[0].Body), template.Plain)
		if err != nil || string(compiled.Append(nil, nil)) != body {
			t.Fatalf("%q became %q (%v)", body, s.Requests[0].Body, err)
		}
	})
}

// largeHAR has responses of 1 MB, and calls atEnd once they have been read.
func largeHAR(megabytes int, atEnd func()) io.Reader {
	const request = `{"request":{"method":"GET","url":"http://shop.test/orders"}`
	entry := request + `,"response":{"content":{"text":"` + strings.Repeat("x", 1<<20) + `"}}},`
	readers := []io.Reader{strings.NewReader(`{"log":{"entries":[`)}
	for range megabytes {
		readers = append(readers, strings.NewReader(entry))
	}
	return io.MultiReader(append(readers, hook(atEnd), strings.NewReader(request+"}]}}"))...)
}

type hook func()

func (h hook) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func TestResponsesAreNotHeldInMemory(t *testing.T) {
	const megabytes = 24
	var memory runtime.MemStats
	imported, err := Import(largeHAR(megabytes, func() {
		runtime.GC()
		runtime.ReadMemStats(&memory)
	}), Options{})
	if err != nil || imported.Requests != megabytes+1 {
		t.Fatalf("got %+v, %v", imported, err)
	}
	if memory.HeapAlloc > megabytes<<20/2 {
		t.Errorf("%d MB are held", memory.HeapAlloc>>20)
	}
}

func BenchmarkImport200MB(b *testing.B) {
	b.SetBytes(200 << 20)
	for b.Loop() {
		if _, err := Import(largeHAR(200, func() {}), Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestEntriesAreSortedByAnyFormOfISOTime(t *testing.T) {
	seen, _ := replay(t, `{"log": {"entries": [
 {"startedDateTime": "2024-05-01 10:00:03Z", "request": {"url": "https://shop.test/third"}},
 {"startedDateTime": "2024-05-01T12:00:02.5+0200", "request": {"url": "https://shop.test/second"}},
 {"startedDateTime": "2024-05-01T10:00:01", "request": {"url": "https://shop.test/first"}}]}}`)
	for i, want := range []string{"GET /first", "GET /second", "GET /third"} {
		if !strings.HasPrefix(seen[i], want) {
			t.Errorf("request %d is %s, want %s", i+1, seen[i], want)
		}
	}
}

func TestNoPairOfAnEntryIsDroppedInSilence(t *testing.T) {
	for _, c := range []struct{ query, listed, want, warning string }{
		{"?a=1", `[{"name": "a", "value": "1"}, {"name": "b", "value": "x y"}]`, "?a=1&b=x+y", "added 1 parameter"},
		{"?a=2", `[{"name": "a", "value": 1}, {"name": "a", "value": 2}]`, "?a=2&a=1", "added 1 parameter"},
		{"?a=1", `[{"name": "a", "value": "2"}]`, "?a=1", "different values"},
		{"?", `[{"name": "a", "value": "1"}]`, "?a=1", ""},
		{"?a%5B%5D=x+y&b=%2B&c=%25&d", `[{"name": "a[]", "value": "x%20y"}, {"name": "b", "value": "+"}, {"name": "c", "value": "%"}, {"name": "d"}]`,
			"?a%5B%5D=x+y&b=%2B&c=%25&d", ""},
	} {
		seen, warnings := replay(t, `{"log": {"entries": [{"request": {"url": "https://shop.test/`+c.query+`", "queryString": `+c.listed+`}}]}}`)
		expectSeen(t, seen, "GET /"+c.want+" | ")
		if !strings.Contains(warnings, c.warning) || strings.Contains(warnings, "queryString") != (c.warning != "") {
			t.Errorf("%s: warnings: %s", c.query, warnings)
		}
	}
}
