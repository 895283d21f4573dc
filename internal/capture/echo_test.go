package capture

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const binaryFile = "\x89PNG\r\n\x00\xff{{\x01${x}{{name}}{{{{"

func readFile(path string) ([]byte, error) {
	content, ok := map[string]string{"lines.txt": "a=1\r\nb=2\n", "logo.png": binaryFile}[path]
	if !ok {
		return nil, fmt.Errorf("no file %s", path)
	}
	return []byte(content), nil
}

// replay imports a capture with its data, runs it once, and returns what a
// server saw: a request line, the headers in order of name, and the body. Each
// variable holds its own name.
func replay(t *testing.T, captured string) (seen []string, warnings string) {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var text strings.Builder
		fmt.Fprintf(&text, "%s %s\r\n", r.Method, r.RequestURI)
		if !strings.HasPrefix(r.Host, "127.") {
			r.Header.Set("Host", r.Host)
		}
		_ = r.Header.WriteSubset(&text, map[string]bool{
			"Content-Length": true, "User-Agent": r.UserAgent() == "chokepoint", "Accept": r.Header.Get("Accept") == "*/*",
		})
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, strings.ReplaceAll(text.String(), "\r\n", " | ")+string(body))
	}))
	defer server.Close()

	imported, err := Import(strings.NewReader(captured), Options{ReadFile: readFile})
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("imported", imported.YAML, "", func(name string) (string, bool) {
		if name == "TARGET" {
			return server.URL, true
		}
		return name, true
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, imported.YAML)
	}
	engine, err := load.New(load.Config{Scenario: s})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	if _, err := engine.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	return seen, strings.Join(imported.Warnings, "\n")
}

func expectSeen(t *testing.T, seen []string, want ...string) {
	t.Helper()
	if got, want := fmt.Sprintf("%q", seen), fmt.Sprintf("%q", want); got != want {
		t.Errorf("the server saw\n%s\nwant\n%s", got, want)
	}
}
