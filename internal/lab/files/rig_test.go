package files

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const sampleBytes = 1000

// samples configures a service over 27 files named ID/a, with no fault.
func samples(t *testing.T) Config {
	c := Config{
		Archive: t.TempDir(), Cache: t.TempDir(),
		Inventory: SQLite, SQLiteFile: filepath.Join(t.TempDir(), "inventory.db"), Pool: 4,
	}
	check(t, WriteSamples(c.Archive, "a", sampleBytes))
	return c
}

// rig is a running service.
type rig struct {
	*Service
	t      *testing.T
	config Config
	server *httptest.Server
	logged *lockedBuffer
}

// parts lets a test put something between the service and its real parts.
type parts struct {
	inventory inventory.Inventory
	volume    volume.Volume
}

func newRig(t *testing.T, c Config, wrap ...func(*parts)) *rig {
	t.Helper()
	logged := &lockedBuffer{}
	c.Log = slog.New(slog.NewTextHandler(logged, nil))
	root, err := os.OpenRoot(c.Archive)
	check(t, err)
	var p parts
	p.inventory, err = c.openInventory(t.Context())
	check(t, err)
	p.volume, err = c.openVolume()
	check(t, err)
	for _, w := range wrap {
		w(&p)
	}
	service := start(c, archive{root}, p.inventory, p.volume)
	server := httptest.NewServer(service)
	t.Cleanup(func() {
		server.Close()
		check(t, service.Close())
	})
	return &rig{service, t, c, server, logged}
}

func (r *rig) original(id string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.config.Archive, id))
	check(r.t, err)
	return content
}

func (r *rig) request(method, path, byteRange string) (*http.Response, []byte) {
	r.t.Helper()
	request, err := http.NewRequest(method, r.server.URL+path, nil)
	check(r.t, err)
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response, err := r.server.Client().Do(request)
	check(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(r.t, err)
	return response, body
}

// expect downloads a file, and checks its bytes and where they came from.
func (r *rig) expect(id, source string) {
	r.t.Helper()
	response, body := r.request(http.MethodGet, "/files/"+id, "")
	if got := response.Header.Get(sourceHeader); got != source || !bytes.Equal(body, r.original(id)) {
		r.t.Fatalf("%s: got %s with %d bytes from the %s, want the original from the %s", id, response.Status, len(body), got, source)
	}
}

func (r *rig) cached(id string) bool {
	object, _ := r.inventory.Find(r.t.Context(), r.volume.Name(), id)
	return object.Cached
}

// settle waits until nothing is left to cache.
func (r *rig) settle() {
	r.t.Helper()
	await(r.t, "the caching to end", func() bool {
		r.fills.mu.Lock()
		defer r.fills.mu.Unlock()
		return len(r.fills.pending) == 0
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) expectLog(text string) {
	r.t.Helper()
	r.logged.mu.Lock()
	defer r.logged.mu.Unlock()
	if !bytes.Contains(r.logged.text, []byte(text)) {
		r.t.Errorf("the log lacks %q:\n%s", text, r.logged.text)
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}
