// Package service owns the replicas of a user's service: it starts them from a
// shell command, waits until they are ready, keeps their logs and stops them.
// It sends them no load.
package service

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	defaultReadyTimeout = time.Minute
	stopGrace           = 3 * time.Second
)

// Config describes a service.
type Config struct {
	// Command is a shell command, run in Dir with PORT, DATABASE_URL and Env.
	Command, Dir string
	Env          map[string]string
	// DatabaseURL is passed on unless it is empty or Env has its own.
	DatabaseURL string
	// Replicas is how many copies to start; 0 means one.
	Replicas int
	// Ready is a path that answers 2xx once a replica is up. Empty means that
	// an open port is enough.
	Ready string
	// ReadyTimeout bounds the wait for each replica; 0 means a minute.
	ReadyTimeout time.Duration
	// LogDir gets replica-1.log and so on. Empty keeps only each log's end,
	// for errors.
	LogDir string
	// Secrets are masked in logs and errors, as the database's password is.
	Secrets []string
}

// Set is the running replicas of one service.
type Set struct {
	replicas []*replica
	died     chan error
	stopping chan struct{}
	stopOnce sync.Once
	watching sync.WaitGroup
}

// Start returns once every replica is ready. ctx bounds the start only. After
// an error nothing is left running.
func Start(ctx context.Context, config Config) (*Set, error) {
	if strings.TrimSpace(config.Command) == "" {
		return nil, errors.New("the service has no command")
	}
	count := max(1, config.Replicas)
	s := &Set{replicas: make([]*replica, count), died: make(chan error, count), stopping: make(chan struct{})}

	// The first goes alone: services often create their tables as they start,
	// and two that do so at once collide.
	var err error
	if s.replicas[0], err = startReplica(ctx, config, 1); err != nil {
		return nil, err
	}
	rest, ctx := errgroup.WithContext(ctx)
	for i := 1; i < count; i++ {
		rest.Go(func() (err error) {
			s.replicas[i], err = startReplica(ctx, config, i+1)
			return err
		})
	}
	if err := rest.Wait(); err != nil {
		s.Stop()
		return nil, err
	}
	for _, r := range s.replicas {
		s.watching.Go(func() { s.watch(r) })
	}
	return s, nil
}

func (s *Set) watch(r *replica) {
	<-r.process.Done()
	select {
	case <-s.stopping:
	default:
		s.died <- r.death("while it was being measured")
	}
}

// URLs returns each replica's address, as http://host:port.
func (s *Set) URLs() []string {
	urls := make([]string, len(s.replicas))
	for i, r := range s.replicas {
		urls[i] = r.url
	}
	return urls
}

// PIDs returns the id of each replica's shell. The service may be its child.
func (s *Set) PIDs() []int {
	pids := make([]int, len(s.replicas))
	for i, r := range s.replicas {
		pids[i] = r.process.PID()
	}
	return pids
}

// Died delivers an error, with the end of the log, for each replica that ends
// before Stop. It is never closed.
func (s *Set) Died() <-chan error { return s.died }

// Stop ends every replica's process group. It may be called again.
func (s *Set) Stop() {
	s.stopOnce.Do(func() {
		close(s.stopping)
		var stops sync.WaitGroup
		for _, r := range s.replicas {
			if r != nil {
				stops.Go(r.stop)
			}
		}
		stops.Wait()
		s.watching.Wait()
	})
}
