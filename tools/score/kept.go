package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	recordingSuffix = ".jsonl.gz"
	truthSuffix     = ".truth.json"
)

// keep copies a recording into dir, with its sheet beside it.
func keep(dir string, s sheet, recording string) error {
	return keepAs(filepath.Join(dir, s.name()), truthSuffix, s, recording)
}

func keepAs[Sheet sheet | searchSheet](base, suffix string, s Sheet, recording string) error {
	content, err := os.ReadFile(recording)
	if err != nil {
		return fmt.Errorf("keep %s: %w", filepath.Base(base), err)
	}
	truth, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(base+recordingSuffix, content, 0o644); err != nil {
		return err
	}
	return os.WriteFile(base+suffix, append(truth, '\n'), 0o644)
}

// replay has the tool diagnose kept recordings again. The truth is the one kept
// with each, as the catalogue may have changed since.
func replay(ctx context.Context, opts options, t tool, report func(outcome)) error {
	dir, err := filepath.Abs(opts.replay)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name, isTruth := strings.CutSuffix(entry.Name(), truthSuffix)
		if !isTruth {
			continue
		}
		s, err := readSheet(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if !opts.replays(s) {
			continue
		}
		o := outcome{sheet: s}
		o.result, o.err = t.result(ctx, []string{"report", filepath.Join(dir, name+recordingSuffix)}, nil, nil)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		report(o)
	}
	return nil
}

func (o options) replays(s sheet) bool {
	return o.cases.MatchString(s.Case) && (s.Tap || !o.tap) && (s.Prove || !o.prove) && (s.Layout == o.layout() || !o.apart) &&
		o.takes(s.Set) && (len(o.seeds) == 0 || slices.Contains(o.seeds, s.Seed))
}

func readSheet(path string) (sheet, error) {
	var s sheet
	content, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(content, &s); err != nil {
		return s, fmt.Errorf("read %s: %w", path, err)
	}
	if s.Truth.Limit == "" {
		return s, fmt.Errorf("%s names no limit; record it again with -keep", path)
	}
	if s.Set == "" {
		s.Set = setOf(s.Case)
	}
	return s, nil
}
