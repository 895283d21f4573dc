//go:build unix

package pglocal

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAChosenFolderWithoutAServerIsAnError(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(binVariable, dir)
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), binVariable) {
		t.Errorf("got %v", err)
	}
}

func TestABadSettingIsReportedWithTheServersWords(t *testing.T) {
	t.Parallel()
	if _, err := Start(t.Context(), Options{Settings: map[string]string{"shared_buffers": "plenty"}}); err == nil || !strings.Contains(err.Error(), `"plenty"`) {
		t.Errorf("got %v", err)
	}
}

// The archive has a real one's layout, and holds an empty script as bin/initdb.
func TestTheDownloadHappensOnce(t *testing.T) {
	var served atomic.Int32
	var stocked atomic.Bool
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !stocked.Load() || !strings.HasSuffix(r.URL.Path, ".jar") {
			http.NotFound(w, r)
			return
		}
		served.Add(1)
		http.ServeFile(w, r, "testdata/empty-server.jar")
	}))
	defer mirror.Close()
	t.Setenv(mirrorVariable, mirror.URL)
	t.Setenv("TMPDIR", t.TempDir())
	var log strings.Builder
	d := download{cacheDir: t.TempDir(), log: &log}

	if _, err := d.binaries(t.Context()); err == nil || !strings.Contains(err.Error(), "install PostgreSQL") {
		t.Errorf("a failed download gave %v", err)
	}
	stocked.Store(true)
	for range 2 {
		dir, err := d.binaries(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(dir + "/initdb"); err != nil || info.Mode()&0o001 == 0 {
			t.Fatalf("initdb can't be run: %v", err)
		}
	}
	if kept, _ := os.ReadDir(d.cacheDir); served.Load() != 1 || len(kept) != 1 || !strings.Contains(log.String(), "downloading") {
		t.Errorf("%d downloads left %v and said %q", served.Load(), kept, &log)
	}
}
