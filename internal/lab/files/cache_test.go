package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/s3test"
)

// haltingVolume calls halfway in the middle of each Put, and fails it with the
// error that that returns.
type haltingVolume struct {
	volume.Volume
	halfway func() error
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (v haltingVolume) Put(ctx context.Context, id string, content io.Reader, size int64) error {
	halt := readerFunc(func([]byte) (int, error) { return 0, v.halfway() })
	return v.Volume.Put(ctx, id, io.MultiReader(io.LimitReader(content, size/2), halt, content), size)
}

func TestManyMissesCacheOnceAndPromiseNothingEarly(t *testing.T) {
	var puts atomic.Int32
	resume := make(chan struct{})
	r := newRig(t, samples(t), func(p *parts) {
		p.volume = haltingVolume{p.volume, func() error {
			puts.Add(1)
			<-resume
			return io.EOF
		}}
	})
	for range 20 {
		r.expect("1/a", "archive")
	}
	await(t, "the copy to be half written", func() bool { return puts.Load() > 0 })
	// This is all that a crash now would leave to the next instance.
	if _, _, err := r.volume.Open(t.Context(), "1/a"); err == nil || r.cached("1/a") {
		t.Error("a half-written copy is in the volume or the inventory")
	}
	close(resume)
	r.settle()
	r.expect("1/a", "cache")
	if puts.Load() != 1 {
		t.Errorf("the object was written %d times, want once", puts.Load())
	}
}

func TestAFullVolumeDegradesToTheArchive(t *testing.T) {
	r := newRig(t, samples(t), func(p *parts) { p.volume = haltingVolume{p.volume, func() error { return syscall.ENOSPC }} })
	for range 2 {
		r.expect("1/a", "archive")
		r.settle()
	}
	r.expectLog(syscall.ENOSPC.Error())
	if left, _ := os.ReadDir(r.config.Cache); len(left) != 0 || r.cached("1/a") {
		t.Errorf("the failed copies left %v, and cached is %v", left, r.cached("1/a"))
	}
}

func TestAFileThatFailsItsChecksumIsNotCached(t *testing.T) {
	r := newRig(t, samples(t))
	check(t, r.fill(t.Context(), "1/a"))
	check(t, r.volume.Delete(t.Context(), "1/a"))
	check(t, os.WriteFile(filepath.Join(r.config.Archive, "1", "a"), make([]byte, sampleBytes), 0o600))
	if err := r.fill(t.Context(), "1/a"); !errors.Is(err, errChecksum) {
		t.Errorf("got %v, want a wrong checksum", err)
	}
	if left, _ := os.ReadDir(r.config.Cache); len(left) != 0 {
		t.Errorf("the volume holds %v, want nothing", left)
	}
}

func TestEvictionTakesTheLeastRecentlyUsed(t *testing.T) {
	c := samples(t)
	c.CacheBytes = 2 * sampleBytes
	r := newRig(t, c)
	check(t, r.fill(t.Context(), "1/a"))
	check(t, r.fill(t.Context(), "2/a"))
	r.expect("1/a", "cache")
	check(t, r.evict(t.Context()))
	await(t, "the use to be recorded", func() bool {
		plan, _ := r.inventory.Plan(t.Context(), r.volume.Name(), sampleBytes)
		return len(plan) == 1 && plan[0].ID == "2/a"
	})
	check(t, r.fill(t.Context(), "3/a"))
	await(t, "an eviction", func() bool { return !r.cached("2/a") })
	r.expect("1/a", "cache")
	r.expect("3/a", "cache")
	if left, _ := os.ReadDir(c.Cache); len(left) != 2 {
		t.Errorf("the volume holds %d files, want 2", len(left))
	}
}

func TestEveryVolumeAndInventory(t *testing.T) {
	for place, startS3 := range map[string]func(testing.TB) string{"folder": nil, "imitation": s3test.Imitation, "SeaweedFS": s3test.SeaweedFS} {
		t.Run(place, func(t *testing.T) {
			var bucket string
			if startS3 != nil {
				bucket = startS3(t)
			}
			configure := func(t *testing.T, prefix string) Config {
				c := samples(t)
				if bucket != "" {
					c.Cache, c.S3 = bucket+"/"+prefix, s3test.Credentials
				}
				return c
			}
			if place != "imitation" { // which keeps its objects in this process's memory
				t.Run("serves in flat memory", func(t *testing.T) { expectFlatMemory(t, configure(t, "large")) })
			}
			for _, backend := range []Backend{SQLite, Postgres} {
				t.Run(fmt.Sprintf("with %s serves the right bytes under eviction", backend), func(t *testing.T) {
					c := configure(t, string(backend))
					if c.Inventory = backend; backend == Postgres {
						c.Database = pgtest.Database(t)
					}
					downloadUnderEviction(t, c)
				})
			}
		})
	}
}

type countingVolume struct {
	volume.Volume
	deletions *atomic.Int64
}

func (v countingVolume) Delete(ctx context.Context, id string) error {
	v.deletions.Add(1)
	return v.Volume.Delete(ctx, id)
}

// downloadUnderEviction has two instances share a cache of 3 of the 27 files.
func downloadUnderEviction(t *testing.T, c Config) {
	const clients = 8
	c.CacheBytes = 3 * sampleBytes
	var started, hits, deletions atomic.Int64
	counting := func(p *parts) { p.volume = countingVolume{p.volume, &deletions} }
	instances := []*rig{newRig(t, c, counting), newRig(t, c, counting)}
	originals := make([][]byte, SampleObjects)
	for i := range originals {
		originals[i] = instances[0].original(fmt.Sprintf("%d/a", i+1))
	}
	transport := &http.Transport{MaxIdleConnsPerHost: clients}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport}

	// However slow the caching is here, go on until hits and evictions have met.
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	more := func() bool { return started.Add(1) <= downloads || hits.Load() < 100 || deletions.Load() < 20 }
	group, ctx := errgroup.WithContext(ctx)
	for n := range clients {
		random := rand.New(rand.NewPCG(1, uint64(n)))
		group.Go(func() error {
			for ctx.Err() == nil && more() {
				i := random.IntN(SampleObjects)
				response, err := client.Get(fmt.Sprintf("%s/files/%d/a", instances[n%2].server.URL, i+1))
				if err != nil {
					return err
				}
				body, err := io.ReadAll(response.Body)
				if err = errors.Join(err, response.Body.Close()); err != nil {
					return err
				}
				if !bytes.Equal(body, originals[i]) {
					return fmt.Errorf("file %d: got %s with %d other bytes", i+1, response.Status, len(body))
				}
				if response.Header.Get(sourceHeader) == "cache" {
					hits.Add(1)
				}
			}
			return ctx.Err()
		})
	}
	check(t, group.Wait())
	t.Logf("%d hits, %d evictions", hits.Load(), deletions.Load())

	await(t, "the cache to fit its size", func() bool {
		plan, err := instances[0].inventory.Plan(t.Context(), instances[0].volume.Name(), c.CacheBytes)
		return err == nil && len(plan) == 0
	})
}
