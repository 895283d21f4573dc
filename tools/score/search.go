package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// search is a case for `chokepoint capacity`.
type search interface {
	about() searchAbout
	// open sets the case up, in an empty folder.
	open(ctx context.Context, opts options, t tool, seed uint64, dir string) (arena, error)
	// judge grades an answer. What it needs measured, it asks of check.
	judge(found *result.Capacity, seconds float64, check checker) mark
}

type searchAbout struct {
	name string
	// heavy has it run alone. obstacle is as in subject.Demanding.
	heavy    bool
	obstacle string
}

// arena is a search's case, set up.
type arena struct {
	// start has it serve with some changes, and returns the tool's arguments.
	start func(changes []string) (args []string, stop func() error, err error)
	check checker
	close func() error
}

// mark is the grade of a search, and the lines that give its reasons.
type mark struct {
	passed bool
	lines  []string
	// steps counts those of a plan that could be applied.
	steps fraction
}

func (m *mark) say(format string, args ...any) {
	m.lines = append(m.lines, fmt.Sprintf(format, args...))
}

func failure(err error) mark { return mark{lines: []string{"DID NOT RUN: " + err.Error()}} }

// searchEntry is a search, with its set and seed.
type searchEntry struct {
	set  string
	seed uint64
	search
}

func (e searchEntry) name() string { return fmt.Sprintf("%s-%d", e.about().name, e.seed) }

func (o options) chosenSearches(seed uint64) (entries []searchEntry) {
	for _, set := range sets {
		if set.searches == nil || !o.takes(set.name) {
			continue
		}
		for _, s := range set.searches(seed) {
			if o.cases.MatchString(s.about().name) {
				entries = append(entries, searchEntry{set.name, seed, s})
			}
		}
	}
	return entries
}

// scoreSearches prints each case as it ends, and then the totals. The target is that all pass.
func scoreSearches(ctx context.Context, opts options, t tool, scratch string, out io.Writer) (err error) {
	var (
		mu     sync.Mutex
		passes = map[string]*fraction{}
		steps  fraction
		missed []string
	)
	report := func(e searchEntry, m mark) {
		mu.Lock()
		defer mu.Unlock()
		word := "pass"
		if !m.passed {
			word, missed = "FAIL", append(missed, e.name())
		}
		if passes[e.set] == nil {
			passes[e.set] = &fraction{}
		}
		passes[e.set].count(m.passed)
		steps.some, steps.of = steps.some+m.steps.some, steps.of+m.steps.of
		fmt.Fprintf(out, "%s    %s: %s\n", word, e.name(), strings.Join(m.lines, "\n        "))
	}
	if opts.replay != "" {
		err = replaySearches(ctx, opts, t, report)
	} else {
		err = runSearches(ctx, opts, t, scratch, report)
	}
	for _, set := range setNames() {
		if passes[set] != nil {
			fmt.Fprintf(out, "\n%s: %s pass\n", set, passes[set])
		}
	}
	if steps.of > 0 {
		fmt.Fprintf(out, "steps that could be applied: %s\n", steps)
	}
	switch {
	case err != nil:
		return err
	case len(passes) == 0:
		return errNothingScored
	case len(missed) > 0:
		return errors.New("targets missed: " + strings.Join(missed, ", "))
	}
	return nil
}

func runSearches(ctx context.Context, opts options, t tool, scratch string, report func(searchEntry, mark)) error {
	var entries []searchEntry
	for _, seed := range opts.seeds {
		entries = append(entries, opts.chosenSearches(seed)...)
	}
	run := func(e searchEntry) {
		p, isPlan := e.search.(planSearch)
		switch obstacle := e.about().obstacle; {
		case ctx.Err() != nil, opts.capacity.sound && !isPlan:
		case obstacle != "":
			fmt.Fprintf(os.Stderr, "SKIPPED %s, which no total counts: %s\n", e.name(), obstacle)
		case opts.capacity.sound:
			report(e, p.showSound(ctx, opts, e.seed, filepath.Join(scratch, e.name())))
		default:
			if m := e.run(ctx, opts, t, filepath.Join(scratch, e.name())); ctx.Err() == nil {
				report(e, m)
			}
		}
	}
	var light sync.WaitGroup
	slots := make(chan struct{}, opts.capacity.parallel)
	for _, e := range entries {
		if !e.about().heavy {
			slots <- struct{}{}
			light.Go(func() { run(e); <-slots })
		}
	}
	light.Wait()
	for _, e := range entries {
		if e.about().heavy {
			run(e)
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted; the totals are of the cases that ended")
	}
	return nil
}

func (e searchEntry) run(ctx context.Context, opts options, t tool, dir string) (m mark) {
	s, err := e.open(ctx, opts, t, e.seed, dir)
	if err != nil {
		return failure(err)
	}
	defer func() {
		if err := s.close(); err != nil {
			m = failure(err)
		}
	}()
	args, stop, err := s.start(nil)
	if err != nil {
		return failure(err)
	}
	out, began := filepath.Join(dir, "out"), time.Now()
	limited, cancel := context.WithTimeout(ctx, caseTimeout+opts.capacity.searchTime)
	defer cancel()
	r, err := t.result(limited, slices.Concat(args, []string{"--out", out}), nil, nil)
	kept := searchSheet{Case: e.about().name, Seed: e.seed, Seconds: time.Since(began).Seconds()}
	if err := errors.Join(err, stop()); err != nil {
		return failure(err)
	}
	m = e.grade(r, kept.Seconds, kept.noting(s.check))
	if opts.keep != "" {
		err = errors.Join(os.MkdirAll(opts.keep, 0o755), keepAs(filepath.Join(opts.keep, e.name()), searchSuffix, kept, filepath.Join(out, record.FileName)))
	}
	if err != nil {
		return failure(err)
	}
	return m
}

func (e searchEntry) grade(r *result.Result, seconds float64, check checker) mark {
	switch found := r.Capacity; {
	case found == nil:
		return failure(errors.New("the result has no capacity"))
	case found.Outcome != result.CapacityFound:
		return mark{lines: []string{fmt.Sprintf("no capacity was found (%s): %s", found.Outcome, found.Summary)}}
	}
	return e.judge(r.Capacity, seconds, check)
}
