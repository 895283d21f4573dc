package files

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// housekeepingPeriod is how stale the inventory's times of last use may be.
const housekeepingPeriod = 10 * time.Second

// useLog gathers the times of last use between flushes. An UPDATE for each
// download would give the service a third limit, on the rows of popular files.
type useLog struct {
	mu   sync.Mutex
	byID map[string]time.Time
}

func (l *useLog) note(id string, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[string]time.Time{}
	}
	l.byID[id] = at
}

func (l *useLog) take() map[string]time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	uses := l.byID
	l.byID = nil
	return uses
}

// keepHouse evicts whenever the cache has grown, and now and then in case
// another instance made it grow.
func (s *Service) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(housekeepingPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.grown:
		}
		if err := s.evict(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not evict; trying again later", "error", err)
		}
	}
}

// evict brings the inventory up to date, and carries out one deletion plan.
func (s *Service) evict(ctx context.Context) error {
	if err := s.inventory.Touch(ctx, s.volume.Name(), s.uses.take()); err != nil || s.cacheBytes == 0 {
		return err
	}
	plan, err := s.inventory.Plan(ctx, s.volume.Name(), s.cacheBytes)
	if err != nil {
		return err
	}
	for _, object := range plan {
		// The copy goes first. A record without its copy heals at the next download
		// or plan; a copy without its record would hold its space unseen.
		if err := s.volume.Delete(ctx, object.ID); err != nil {
			return fmt.Errorf("delete %s from %s: %w", object.ID, s.volume.Name(), err)
		}
		if err := s.inventory.Release(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
