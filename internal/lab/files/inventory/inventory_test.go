package inventory

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPostgres(t *testing.T) {
	dsn := pgtest.Database(t)
	conform(t, func(pool int) (Inventory, error) { return OpenPostgres(t.Context(), dsn, pool) })
}

func TestSQLite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd name #1.db")
	conform(t, func(pool int) (Inventory, error) { return OpenSQLite(t.Context(), path, pool) })
}

// conform is what every inventory must do. It writes through one instance and
// reads through another, and each part uses its own name as the volume.
func conform(t *testing.T, open func(pool int) (Inventory, error)) {
	instances := make([]Inventory, 4)
	var starting errgroup.Group
	for pool := range instances {
		starting.Go(func() (err error) {
			instances[pool], err = open(pool)
			return err
		})
	}
	check(t, starting.Wait())
	for _, instance := range instances {
		defer instance.Close()
	}
	reader, writer := instances[NoPool], instances[2]

	save := func(t *testing.T, id string, sizeBytes, usedSecond int64) Object {
		t.Helper()
		o := Object{Volume: t.Name(), ID: id, SizeBytes: sizeBytes, Checksum: "c", Cached: true, LastUsed: time.Unix(usedSecond, 0)}
		check(t, writer.Save(t.Context(), o))
		return o
	}
	expectPlan := func(t *testing.T, limitBytes int64, want ...string) {
		t.Helper()
		plan, err := reader.Plan(t.Context(), t.Name(), limitBytes)
		check(t, err)
		var got []string
		for _, o := range plan {
			got = append(got, o.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the plan for %d bytes is %q, want %q", limitBytes, got, want)
		}
	}

	t.Run("find returns the last save, on its volume only", func(t *testing.T) {
		save(t, "1/it's ü", 1, 1)
		want := save(t, "1/it's ü", 5<<30, 2)
		if got, err := reader.Find(t.Context(), t.Name(), want.ID); err != nil || got != want {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
		if _, err := reader.Find(t.Context(), "another volume", want.ID); !errors.Is(err, ErrUnknown) {
			t.Errorf("got %v, want ErrUnknown", err)
		}
	})
	t.Run("a plan takes the least recently used, and no more", func(t *testing.T) {
		save(t, "new", 10, 3)
		save(t, "old", 20, 1)
		save(t, "middle", 30, 2)
		expectPlan(t, 60)
		expectPlan(t, 59, "old")
		expectPlan(t, 40, "old")
		expectPlan(t, 39, "old", "middle")
	})
	t.Run("touch only moves forward", func(t *testing.T) {
		save(t, "a", 1, 10)
		save(t, "b", 1, 20)
		save(t, "c", 1, 30)
		check(t, writer.Touch(t.Context(), t.Name(), map[string]time.Time{"a": time.Unix(40, 0), "c": time.Unix(1, 0), "gone": time.Unix(1, 0)}))
		expectPlan(t, 0, "b", "c", "a")
	})
	t.Run("release keeps the record, and spares a newer copy", func(t *testing.T) {
		released, stale := save(t, "released", 1, 1), save(t, "cached again", 1, 1)
		save(t, stale.ID, 1, 2)
		check(t, writer.Release(t.Context(), released))
		check(t, writer.Release(t.Context(), stale))
		expectPlan(t, 0, stale.ID)
		released.Cached = false
		if got, err := reader.Find(t.Context(), t.Name(), released.ID); err != nil || got != released {
			t.Errorf("got %+v and %v, want %+v", got, err, released)
		}
	})
	t.Run("instances touch the same objects at once", func(t *testing.T) {
		save(t, "a", 1, 0)
		save(t, "b", 1, 0)
		save(t, "c", 1, 5)
		var group errgroup.Group
		for i := range 16 {
			at := time.Unix(int64(i), 0)
			group.Go(func() error {
				return instances[i%len(instances)].Touch(t.Context(), t.Name(), map[string]time.Time{"a": at, "b": at})
			})
		}
		check(t, group.Wait())
		expectPlan(t, 0, "c", "a", "b")
	})
}

func TestOnlyAPoolReusesItsConnection(t *testing.T) {
	dsn := pgtest.Database(t)
	for pool, want := range map[int]int{NoPool: 3, 1: 1} {
		inventory, err := OpenPostgres(t.Context(), dsn, pool)
		check(t, err)
		backends := map[int]bool{}
		for range 3 {
			var pid int
			check(t, inventory.(*sqlInventory).db.QueryRow("SELECT pg_backend_pid()").Scan(&pid))
			backends[pid] = true
		}
		check(t, inventory.Close())
		if len(backends) != want {
			t.Errorf("with a pool of %d, three queries used %d backends, want %d", pool, len(backends), want)
		}
	}
}
