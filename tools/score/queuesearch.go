package main

import (
	"context"
	"errors"
	"math"
	"net/http/httptest"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/poisson"
	"github.com/chokepoint/chokepoint/tools/score/queues"
)

// The targets for a queue.
const (
	mostCapacityError = 0.10
	mostSearchSeconds = 180
)

// queueSearch holds the capacity that is found to a simulation's.
type queueSearch struct{ queues.Queue }

func queueSearches(seed uint64) (searches []search) {
	for _, q := range queues.Cases(seed) {
		searches = append(searches, queueSearch{q})
	}
	return searches
}

func (q queueSearch) about() searchAbout { return searchAbout{name: q.Name} }

func (q queueSearch) threshold() string { return poisson.Objective{P95: q.P95}.String() }

func (q queueSearch) open(_ context.Context, opts options, _ tool, seed uint64, _ string) (arena, error) {
	start := func(changes []string) ([]string, func() error, error) {
		if len(changes) > 0 {
			return nil, nil, errors.New("a queue has nothing to change; leave out -with")
		}
		server := httptest.NewServer(q.Handler(seed))
		args := []string{"capacity", server.URL, "--threshold", q.threshold()}
		if opts.capacity.searchTime > 0 {
			args = append(args, "--max-time", opts.capacity.searchTime.String())
		}
		return args, func() error { server.CloseClientConnections(); server.Close(); return nil }, nil
	}
	return arena{start: start, close: func() error { return nil }}, nil
}

func (q queueSearch) judge(found *result.Capacity, seconds float64, _ checker) (m mark) {
	truth := q.Capacity()
	off := found.Rate/truth - 1
	m.passed = math.Abs(off) <= mostCapacityError && seconds < mostSearchSeconds
	m.say("%s, %s: %.1f req/s against %.1f simulated, %+.1f%%, in %.0f s%s", q.Queue, q.threshold(), found.Rate, truth, 100*off, seconds, unconfirmed(found))
	return m
}

func unconfirmed(found *result.Capacity) string {
	if found.Confirmed {
		return ""
	}
	return " (not confirmed)"
}
