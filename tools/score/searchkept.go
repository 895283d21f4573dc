package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/tools/score/poisson"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

const searchSuffix = ".search.json"

// checker measures whether a case's objectives hold at a rate. share is the part
// of -check-time that it may take.
type checker func(setting systems.Setting, perSecond, share float64) (poisson.Outcome, error)

// searchSheet is kept beside the recording of a search.
type searchSheet struct {
	Case    string      `json:"case"`
	Seed    uint64      `json:"seed"`
	Seconds float64     `json:"seconds"`
	Checks  []keptCheck `json:"checks,omitempty"`
}

type keptCheck struct {
	Setting   systems.Setting `json:"setting"`
	PerSecond float64         `json:"per_second"`
	poisson.Outcome
}

func (s *searchSheet) noting(check checker) checker {
	return func(setting systems.Setting, perSecond, share float64) (poisson.Outcome, error) {
		outcome, err := check(setting, perSecond, share)
		if err == nil {
			s.Checks = append(s.Checks, keptCheck{setting, perSecond, outcome})
		}
		return outcome, err
	}
}

// recall is a checker that knows only what was measured with the recording.
func (s *searchSheet) recall(setting systems.Setting, perSecond, _ float64) (poisson.Outcome, error) {
	for _, c := range s.Checks {
		if c.Setting.String() == setting.String() && math.Abs(c.PerSecond/perSecond-1) < 0.01 {
			return c.Outcome, nil
		}
	}
	return poisson.Outcome{}, errors.New("the answer has changed since the recording")
}

// replaySearches takes each case as its seed draws it today.
func replaySearches(ctx context.Context, opts options, t tool, report func(searchEntry, mark)) error {
	files, err := os.ReadDir(opts.replay)
	if err != nil {
		return err
	}
	for _, file := range files {
		base, isSheet := strings.CutSuffix(filepath.Join(opts.replay, file.Name()), searchSuffix)
		if !isSheet {
			continue
		}
		var kept searchSheet
		content, err := os.ReadFile(base + searchSuffix)
		if err == nil {
			err = json.Unmarshal(content, &kept)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", file.Name(), err)
		}
		for _, e := range opts.chosenSearches(kept.Seed) {
			if e.about().name != kept.Case || len(opts.seeds) > 0 && !slices.Contains(opts.seeds, kept.Seed) {
				continue
			}
			r, err := t.result(ctx, []string{"report", base + recordingSuffix}, nil, nil)
			if err != nil {
				report(e, failure(err))
			} else {
				report(e, e.grade(r, kept.Seconds, kept.recall))
			}
		}
	}
	return ctx.Err()
}
