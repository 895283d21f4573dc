// Package files is a lab service with two stacked limits. It serves downloads
// from a cache in front of an archive, and looks each one up in an inventory:
// under a global lock, and on a new connection, unless switched otherwise. It
// knows nothing of the tool that measures it.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
)

// Service is one instance. Several may share an inventory, each with its own
// volume or all with the same.
type Service struct {
	archive    archive
	inventory  inventory.Inventory
	volume     volume.Volume
	cacheBytes int64
	log        *slog.Logger

	// lookupLock is nil when that fault is off. It protects nothing: an object
	// can be evicted as soon as the lookup lets go of it.
	lookupLock *sync.Mutex

	fills *fillQueue
	uses  useLog
	// grown tells the evictor that the cache may be over its size.
	grown chan struct{}

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open opens the archive, the volume and the inventory, and starts the work of
// caching and evicting.
func Open(ctx context.Context, c Config) (*Service, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.Archive)
	if err != nil {
		return nil, fmt.Errorf("open the archive: %w", err)
	}
	cache, err := c.openVolume()
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	records, err := c.openInventory(ctx)
	if err != nil {
		return nil, errors.Join(err, root.Close(), cache.Close())
	}
	s := start(c, archive{root}, records, cache)
	if c.Preload {
		if err := s.preload(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("preload the cache: %w", err), s.Close())
		}
	}
	return s, nil
}

func start(c Config, originals archive, records inventory.Inventory, cache volume.Volume) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{
		archive:    originals,
		inventory:  records,
		volume:     cache,
		cacheBytes: c.CacheBytes,
		log:        cmp.Or(c.Log, slog.New(slog.DiscardHandler)),
		fills:      newFillQueue(),
		grown:      make(chan struct{}, 1),
		stop:       stop,
	}
	if c.Lock {
		s.lookupLock = &sync.Mutex{}
	}
	for range fillWorkers {
		s.workers.Go(func() { s.fills.work(ctx, s.fillOrWarn) })
	}
	s.workers.Go(func() { s.keepHouse(ctx) })
	return s
}

// lookUp is the first step of every download, and the place of both faults.
func (s *Service) lookUp(ctx context.Context, id string) (inventory.Object, error) {
	if s.lookupLock != nil {
		s.lookupLock.Lock()
		defer s.lookupLock.Unlock()
	}
	return s.inventory.Find(ctx, s.volume.Name(), id)
}

// Close abandons the caching that is under way, and lets go of everything.
func (s *Service) Close() error {
	s.stop()
	s.workers.Wait()
	return errors.Join(s.inventory.Close(), s.volume.Close(), s.archive.root.Close())
}
