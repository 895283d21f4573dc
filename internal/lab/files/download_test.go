package files

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
)

func TestHeadAndRangeWorkFromArchiveAndCache(t *testing.T) {
	r := newRig(t, samples(t))
	for _, source := range []string{"archive", "cache"} {
		response, body := r.request(http.MethodHead, "/files/1/a", "")
		if response.Header.Get(sourceHeader) != source || response.ContentLength != sampleBytes || len(body) != 0 {
			t.Errorf("HEAD from the %s: got %v", source, response.Header)
		}
		response, body = r.request(http.MethodGet, "/files/2/a", "bytes=10-19")
		if response.Header.Get(sourceHeader) != source || response.StatusCode != 206 || !bytes.Equal(body, r.original("2/a")[10:20]) {
			t.Errorf("a range from the %s: got %s %v", source, response.Status, response.Header)
		}
		r.settle()
	}
}

func TestBadRequestsNeverGetAFile(t *testing.T) {
	c := samples(t)
	outside := filepath.Join(filepath.Dir(c.Archive), "outside")
	check(t, os.WriteFile(outside, []byte("private"), 0o600))
	check(t, os.Symlink(outside, filepath.Join(c.Archive, "1", "link")))
	check(t, os.Symlink("..", filepath.Join(c.Archive, "up")))
	check(t, os.Mkdir(filepath.Join(c.Archive, "1", "folder"), 0o700))
	r := newRig(t, c)
	for _, test := range []struct {
		method, path, byteRange string
		status                  int
	}{
		{"GET", "/files/1/../../outside", "", 400},
		{"GET", "/files/1/%2e%2e%2f%2e%2e%2foutside", "", 400},
		{"GET", "/files/1/..%5c..%5coutside", "", 400},
		{"GET", "/files/" + outside, "", 400},
		{"GET", "/files/1/a%00", "", 400},
		{"GET", "/files/1/%ff", "", 400},
		{"GET", "/files/1/" + strings.Repeat("a", maxIDBytes), "", 400},
		{"GET", "/files/1", "", 400},
		{"GET", "/files/1/link", "", 404},
		{"GET", "/files/up/outside", "", 404},
		{"GET", "/files/1/folder", "", 404},
		{"GET", "/files/99/a", "", 404},
		{"GET", "/", "", 404},
		{"GET", "/files/1/a", "bytes=5000-", 416},
		{"GET", "/files/1/a", "bytes=9-1", 416},
		{"DELETE", "/files/1/a", "", 405},
	} {
		response, body := r.request(test.method, test.path, test.byteRange)
		if response.StatusCode != test.status || bytes.Contains(body, []byte("private")) {
			t.Errorf("%s %.40s %s: got %s %.40q, want %d", test.method, test.path, test.byteRange, response.Status, body, test.status)
		}
	}
}

func TestAVanishedOrShortCopyFallsBackAndHeals(t *testing.T) {
	r := newRig(t, samples(t))
	check(t, r.preload(t.Context()))
	check(t, r.volume.Delete(t.Context(), "1/a"))
	check(t, r.volume.Put(t.Context(), "2/a", strings.NewReader("short"), 5))
	for _, id := range []string{"1/a", "2/a"} {
		r.expect(id, "archive")
		r.expectLog(`falling back to the archive" object=` + id)
		r.settle()
		r.expect(id, "cache")
	}
}

// cutVolume ends every object after 300 bytes, as a bucket may when one is
// deleted during its download.
type cutVolume struct{ volume.Volume }

func (v cutVolume) Open(ctx context.Context, id string) (io.ReadSeekCloser, int64, error) {
	content, size, err := v.Volume.Open(ctx, id)
	if err != nil {
		return nil, 0, err
	}
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(content.(io.ReaderAt), 0, 300), content}, size, nil
}

func TestACopyThatEndsMidwayIsFinishedFromTheArchive(t *testing.T) {
	r := newRig(t, samples(t), func(p *parts) { p.volume = cutVolume{p.volume} })
	check(t, r.fill(t.Context(), "1/a"))
	r.expect("1/a", "cache")
	for byteRange, want := range map[string][]byte{"bytes=200-399": r.original("1/a")[200:400], "bytes=-100": r.original("1/a")[900:]} {
		if _, body := r.request(http.MethodGet, "/files/1/a", byteRange); !bytes.Equal(body, want) {
			t.Errorf("%s: got other bytes", byteRange)
		}
	}
	r.expectLog("falling back to the archive")
}

func TestAnUnreachableBucketDegradesToTheArchive(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	c := samples(t)
	c.Cache = down.URL + "/cache"
	r := newRig(t, c)
	check(t, r.inventory.Save(t.Context(), inventory.Object{Volume: r.volume.Name(), ID: "1/a", SizeBytes: sampleBytes, Cached: true}))
	r.expect("1/a", "archive")
	r.expect("2/a", "archive")
	r.settle()
	r.expectLog("could not cache")
	if r.cached("2/a") {
		t.Error("the inventory promises a copy that was never written")
	}
}

// meetingInventory holds each lookup until release is closed.
type meetingInventory struct {
	inventory.Inventory
	inside  *atomic.Int32
	release chan struct{}
}

func (i meetingInventory) Find(ctx context.Context, volume, id string) (inventory.Object, error) {
	i.inside.Add(1)
	<-i.release
	return i.Inventory.Find(ctx, volume, id)
}

func TestOnlyTheLockKeepsLookupsApart(t *testing.T) {
	for lock, together := range map[bool]int32{true: 1, false: 4} {
		c := samples(t)
		c.Lock = lock
		meeting := meetingInventory{inside: &atomic.Int32{}, release: make(chan struct{})}
		r := newRig(t, c, func(p *parts) { meeting.Inventory, p.inventory = p.inventory, &meeting })
		var started, ended atomic.Int32
		for range 4 {
			go func() {
				started.Add(1)
				_, _ = r.lookUp(t.Context(), "1/a")
				ended.Add(1)
			}()
		}
		await(t, "the lookups to meet", func() bool { return started.Load() == 4 && meeting.inside.Load() >= together })
		if got := meeting.inside.Load(); got != together {
			t.Errorf("with the lock %v, %d lookups ran at once, want %d", lock, got, together)
		}
		close(meeting.release)
		await(t, "the lookups to end", func() bool { return ended.Load() == 4 })
	}
}

// expectFlatMemory counts all that is allocated, which bounds what is held.
func expectFlatMemory(t *testing.T, c Config) {
	const sizeBytes = 32 * Megabyte
	check(t, os.Truncate(filepath.Join(c.Archive, "1", "a"), sizeBytes))
	r := newRig(t, c)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, source := range []string{"archive", "cache"} {
		response, err := r.server.Client().Get(r.server.URL + "/files/1/a")
		check(t, err)
		n, err := io.Copy(io.Discard, response.Body)
		check(t, response.Body.Close())
		if got := response.Header.Get(sourceHeader); err != nil || n != sizeBytes || got != source {
			t.Fatalf("got %d bytes from the %s and %v, want all from the %s", n, got, err, source)
		}
		r.settle()
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > sizeBytes/4 {
		t.Errorf("caching and serving %d bytes allocated %d", sizeBytes, allocated)
	}
}
