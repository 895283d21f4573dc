package browsertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// Tests that find no problem and no request mean something only if this holds.
func TestEveryKindOfProblemAndRequestIsCollected(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", "style-src 'none'")
		_, _ = io.WriteString(w, `<!doctype html><style>p {}</style><img src="/absent.png">
			<script>console.error("logged"); throw new Error("thrown")</script>`)
	}))
	defer server.Close()

	b := Start(t)
	b.Open(server.URL)
	problems := strings.Join(b.Problems(), "\n")
	for _, want := range []string{"logged", "thrown", "Content Security Policy", "absent.png"} {
		if !strings.Contains(problems, want) {
			t.Errorf("no problem mentions %q in:\n%s", want, problems)
		}
	}
	if requests := b.Requests(); !slices.Contains(requests, server.URL+"/absent.png") {
		t.Errorf("the image is not among the requests %q", requests)
	}
}
