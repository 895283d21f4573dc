package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/poisson"
	"github.com/chokepoint/chokepoint/tools/score/subject"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

const (
	// growth is the goal, in capacities.
	growth         = 3
	planSearchTime = 90 * time.Second
	checkWarmup    = 2 * time.Second
)

// planSearch holds a plan to what its steps really do.
type planSearch struct{ systems.Growing }

func planSearches(seed uint64) (searches []search) {
	for _, g := range systems.GrowingCases(seed) {
		searches = append(searches, planSearch{g})
	}
	return searches
}

func (p planSearch) about() searchAbout {
	return searchAbout{name: p.Name, heavy: p.Heavy, obstacle: p.Obstacle()}
}

// planArena is a case on a server of its own, which a plan's SQL may change at will.
type planArena struct {
	*systems.Installed
	opts options
	tool tool
	seed uint64
}

func (p planSearch) open(ctx context.Context, opts options, t tool, seed uint64, dir string) (arena, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return arena{}, err
	}
	server, err := pglocal.Start(ctx, pglocal.Options{Settings: faults.ServerSettings()})
	if err != nil {
		return arena{}, err
	}
	s, place := planArena{opts: opts, tool: t, seed: seed}, subject.Place{Dir: dir, Server: server}
	if place.Admin, err = server.CreateDatabase(ctx, "shop"); err == nil {
		s.Installed, err = p.Install(ctx, place)
	}
	if err != nil {
		return arena{}, errors.Join(err, server.Stop())
	}
	return arena{
		start: func(changes []string) ([]string, func() error, error) { return s.serve(ctx, changes) },
		check: func(setting systems.Setting, perSecond, share float64) (poisson.Outcome, error) {
			return s.check(ctx, setting, perSecond, share)
		},
		close: server.Stop,
	}, nil
}

func (s planArena) serve(ctx context.Context, changes []string) ([]string, func() error, error) {
	setting, err := s.Parse(changes)
	if err != nil {
		return nil, nil, err
	}
	var tap []string
	stopTap := func() {}
	serving, err := s.Start(ctx, setting, func(dsn string) (string, error) {
		if !s.opts.tap {
			return dsn, nil
		}
		address, stop, err := s.tool.startTap(ctx, dsn)
		if err != nil {
			return "", err
		}
		tap, stopTap = []string{"--tap", address}, stop
		return throughTap(dsn, address)
	})
	if err != nil {
		stopTap()
		return nil, nil, err
	}
	args := []string{"capacity", serving.Target, "--goal", "3x", "--max-time", cmp.Or(s.opts.capacity.searchTime, planSearchTime).String()}
	for _, objective := range s.Objectives {
		args = append(args, "--threshold", objective.String())
	}
	return slices.Concat(args, []string{"--db", serving.Watch}, serving.Flags, tap), func() error { defer stopTap(); return serving.Stop() }, nil
}

func (s planArena) check(ctx context.Context, setting systems.Setting, perSecond, share float64) (poisson.Outcome, error) {
	serving, err := s.Start(ctx, setting, func(dsn string) (string, error) { return dsn, nil })
	if err != nil {
		return poisson.Outcome{}, err
	}
	length := time.Duration(share * float64(s.opts.capacity.checkTime))
	outcome, err := poisson.Load{Mix: serving.Mix, PerSecond: perSecond, Warmup: checkWarmup, Duration: length, Seed: s.seed}.Check(ctx, s.Objectives)
	return outcome, errors.Join(err, serving.Stop())
}
