//go:build unix

package pglocal

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The archives have a real one's layout, with an empty script as bin/initdb.
// The second breaks off in the file after that.
const (
	wholeArchive = "testdata/empty-server.jar"
	halfArchive  = "testdata/half-server.jar"
)

// fromMirror returns a download whose archive comes from serve.
func fromMirror(t *testing.T, serve http.HandlerFunc) download {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) != ".jar" {
			http.NotFound(w, r)
			return
		}
		serve(w, r)
	}))
	t.Cleanup(mirror.Close)
	t.Setenv(mirrorVariable, mirror.URL)
	t.Setenv("TMPDIR", t.TempDir())
	return download{cacheDir: t.TempDir(), timeout: downloadTimeout}
}

func wantNothingCached(t *testing.T, d download, cause string) {
	t.Helper()
	if _, err := d.binaries(t.Context()); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "install PostgreSQL") {
		t.Errorf("got %v, want %q and what to do", err, cause)
	}
	if kept, _ := os.ReadDir(d.cacheDir); len(kept) > 0 {
		t.Errorf("the cache holds %v", kept)
	}
}

func TestOnlyAWholeDownloadIsCached(t *testing.T) {
	var asked atomic.Int32
	d := fromMirror(t, func(w http.ResponseWriter, r *http.Request) {
		switch asked.Add(1) {
		case 1:
			http.NotFound(w, r)
		case 2:
			http.ServeFile(w, r, halfArchive)
		default:
			http.ServeFile(w, r, wholeArchive)
		}
	})
	var log strings.Builder
	d.log = &log
	wantNothingCached(t, d, "no version found")
	wantNothingCached(t, d, "unable to extract")
	for range 2 {
		dir, err := d.binaries(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(dir + "/initdb"); err != nil || info.Mode()&0o001 == 0 {
			t.Fatalf("initdb can't be run: %v", err)
		}
	}
	if kept, _ := os.ReadDir(d.cacheDir); asked.Load() != 3 || len(kept) != 1 || !strings.Contains(log.String(), "downloading") {
		t.Errorf("%d downloads left %v and said %q", asked.Load(), kept, &log)
	}
}

func TestTheBuildAskedForLoadsOnLargePages(t *testing.T) {
	wantNothingCached(t, fromMirror(t, func(w http.ResponseWriter, r *http.Request) {
		// The first builds that are aligned for them, by major version.
		firstMinor := map[int]int{17: 8, 18: 2}
		var major, minor int
		if _, err := fmt.Sscanf(path.Base(path.Dir(r.URL.Path)), "%d.%d", &major, &minor); err != nil || major < 17 || minor < firstMinor[major] {
			t.Errorf("it asked for %s", r.URL.Path)
		}
		http.NotFound(w, r)
	}), "no version found")
}

func TestADownloadThatStallsIsGivenUp(t *testing.T) {
	d := fromMirror(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	d.timeout = 100 * time.Millisecond
	wantNothingCached(t, d, "had not ended after 100ms")
}
