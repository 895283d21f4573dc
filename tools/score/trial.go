package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// The defaults of a subject's load.
var (
	defaultUsers = []int{1, 4, 16}
	// The fixed form opens all its connections in one step's warm-up.
	defaultWarmup   = map[subject.Form]time.Duration{subject.Broken: 200 * time.Millisecond, subject.Fixed: 300 * time.Millisecond}
	defaultDuration = map[subject.Form]time.Duration{subject.Broken: 1200 * time.Millisecond, subject.Fixed: 600 * time.Millisecond}
)

// caseTimeout is far above what an application's set-up, its runs and a proof
// take; it is for a hang.
const caseTimeout = 10 * time.Minute

// trial is one subject with one seed, in a place of its own.
type trial struct {
	opts     options
	tool     tool
	noProbes []string
	entry    entry
	dir      string
	place    subject.Place

	// tap is the address of the tap, once the subject has been routed through it.
	tap     string
	stopTap func()
	// toolEnded is when the latest run did.
	toolEnded time.Time
}

func (t *trial) out(form subject.Form) string { return filepath.Join(t.dir, string(form)) }
func (t *trial) recording(form subject.Form) string {
	return filepath.Join(t.out(form), record.FileName)
}

func (t *trial) run(ctx context.Context, seed uint64) outcome {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	about := t.entry.About()
	t.place.Route = func(dsn string) (_ string, err error) {
		if !t.opts.tap && !about.Tap || t.opts.apart { // a tap on loopback is out of the other hosts' reach
			return dsn, nil
		}
		if t.tap == "" {
			if t.tap, t.stopTap, err = t.tool.startTap(ctx, dsn); err != nil {
				return "", err
			}
		}
		return throughTap(dsn, t.tap)
	}
	o := outcome{sheet: sheet{Set: t.entry.set, Case: about.Name, Seed: seed, Layout: t.opts.layout(), Truth: about.Truth}}
	o.err = t.measureBroken(ctx, &o)
	t.endTap() // the fixed form may have another pooler to stand before
	if o.err == nil && t.opts.fixed && o.Truth.HasFix() {
		o.err = t.measureRepair(ctx, &o)
	}
	t.endTap()
	return o
}

func (t *trial) endTap() {
	if t.stopTap != nil {
		t.stopTap()
	}
	t.tap, t.stopTap = "", nil
}

func (t *trial) measureBroken(ctx context.Context, o *outcome) error {
	if err := os.MkdirAll(t.place.Dir, 0o755); err != nil {
		return err
	}
	running, err := t.entry.Start(ctx, subject.Broken, t.place)
	if err != nil {
		return err
	}
	flags := t.watchFlags(running)
	o.Tap = t.tap != ""
	if o.Prove = o.Tap && t.opts.prove && (o.Truth.Inside || o.Truth.Decoy != ""); o.Prove {
		flags = append(flags, "--prove")
	}
	if o.Truth.Trial != nil {
		flags = append(flags, tryFlags(o.Truth.Trial.Change)...)
		// A journal of a throwaway server must not outlive it.
		running.Env = append(running.Env, "CHOKEPOINT_STATE_DIR="+filepath.Join(t.dir, "state"))
	}
	o.result, o.Event, err = t.load(ctx, subject.Broken, running, flags)
	if err == nil && o.Truth.Trial != nil {
		o.TrySeconds, err = secondsTrying(t.recording(subject.Broken), o.result, t.toolEnded)
	}
	return err
}

func (t *trial) watchFlags(running *subject.Running) (flags []string) {
	if running.Watch != "" {
		flags = append(flags, "--db", running.Watch)
	}
	if t.tap != "" {
		flags = append(flags, "--tap", t.tap)
	}
	return flags
}

func (t *trial) measureFixed(ctx context.Context, s *sheet) error {
	running, err := t.entry.Start(ctx, subject.Fixed, t.place)
	if err != nil {
		return err
	}
	flags := t.noProbes
	if s.Truth.Trial != nil {
		// Watching costs a trial some CPU, so it must cost its truth the same.
		flags = append(t.watchFlags(running), flags...)
		running.Load.Warmup, running.Load.Duration = truthWarmup, truthTime
	}
	r, _, err := t.load(ctx, subject.Fixed, running, flags)
	if err != nil {
		return err
	}
	top := r.TopStep()
	if top.Throughput == 0 || 20*top.Failed > top.Scheduled {
		return fmt.Errorf("the fixed form answered %d of %d requests: %v", top.OK, top.Scheduled, top.Errors)
	}
	var header record.Header
	err = record.ReadFiles([]string{t.recording(subject.Fixed)}, func(r record.Record) {
		if r.Header != nil {
			header = *r.Header
		}
	})
	s.FixedThroughput, s.FixedMeanMS = steadyThroughput(top, header), top.LatencyMS.Mean
	return err
}

// load runs the tool against a form, and stops that. There is no result if the
// subject was not, all along, the one whose truth is known.
func (t *trial) load(ctx context.Context, form subject.Form, running *subject.Running, flags []string) (*result.Result, *result.Period, error) {
	var (
		event      subject.Event
		disturbErr error
		beside     func(context.Context, *proc.Process)
	)
	if running.Disturb != nil {
		beside = func(ctx context.Context, tool *proc.Process) { event, disturbErr = running.Disturb(ctx, tool) }
	}
	args := slices.Concat([]string{"run", running.Target, "--out", t.out(form)}, loadFlags(running.Load, form), flags, running.Flags)
	r, err := t.tool.result(ctx, args, running.Env, beside)
	t.toolEnded = time.Now()
	if err := errors.Join(err, disturbErr, running.Stop()); err != nil {
		return nil, nil, err
	}
	if beside == nil {
		return r, nil, nil
	}
	return r, &result.Period{AtSeconds: event.At.Sub(r.Run.StartedAt).Seconds(), Seconds: event.Lasted.Seconds()}, nil
}

func loadFlags(load subject.Load, form subject.Form) []string {
	flag, levels := "--users", load.Users
	if len(load.Rates) > 0 {
		flag, levels = "--rate", load.Rates
	} else if len(levels) == 0 {
		levels = defaultUsers
	}
	if form == subject.Fixed {
		levels = levels[len(levels)-1:]
	}
	var list []string
	for _, level := range levels {
		list = append(list, strconv.Itoa(level))
	}
	return []string{
		flag, strings.Join(list, ","),
		"--duration", cmp.Or(load.Duration, defaultDuration[form]).String(),
		"--warmup", cmp.Or(load.Warmup, defaultWarmup[form]).String(),
	}
}
