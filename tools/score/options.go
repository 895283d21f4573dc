package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type options struct {
	bin, keep, replay string
	// sets is empty for all of them.
	sets []string
	// seeds is empty for a replay of every seed that was kept.
	seeds             []uint64
	cases             *regexp.Regexp
	tap, prove, fixed bool
	// apart gives the service, the database and the tool a host each, and cpu
	// has the tool then read the CPU of the first two.
	apart, cpu bool
	capacity   capacityOptions
	// inside is set in the run that -apart starts, with these same args.
	inside bool
	args   []string
}

func parseOptions(args []string, stderr io.Writer) (options, error) {
	opts := options{cases: regexp.MustCompile(""), args: args}
	flags := flag.NewFlagSet("score", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&opts.bin, "bin", "", "the chokepoint `binary` (default: build it)")
	flags.StringVar(&opts.keep, "keep", "", "keep each recording, with its truth, in this `folder`")
	flags.StringVar(&opts.replay, "replay", "", "score the recordings kept in this `folder`, with no load")
	flags.BoolVar(&opts.tap, "tap", false, "put the tap between service and database (with -replay: only such runs)")
	flags.BoolVar(&opts.prove, "prove", false, "also prove the cases that have an inside, and the decoys; implies -tap")
	flags.BoolVar(&opts.fixed, "fixed", true, "measure the fixed service, to show the truth and score if_lifted")
	flags.BoolVar(&opts.apart, "apart", false, "run service, database and chokepoint in namespaces of their own; needs root (with -replay: only such runs)")
	flags.BoolVar(&opts.cpu, "cpu", true, "with -apart, give chokepoint --cpu for the service and the database")
	flags.Func("set", "the `sets` of cases, from "+strings.Join(setNames(), ",")+" (default all)", func(s string) (err error) {
		opts.sets, err = parseSets(s)
		return err
	})
	flags.Func("seeds", "the `seeds` of the parameters, such as 1,2,3 (default 1; with -replay, all)", func(s string) (err error) {
		opts.seeds, err = parseSeeds(s)
		return err
	})
	flags.Func("cases", "only the cases whose name matches this `regexp`", func(s string) (err error) {
		opts.cases, err = regexp.Compile(s)
		return err
	})
	opts.capacity.declare(flags)
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	opts.tap = opts.tap || opts.prove
	if flags.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q; choose cases with -cases", flags.Arg(0))
	}
	if err := opts.settleApart(); err != nil {
		return opts, err
	}
	if err := opts.capacity.check(opts.replay != ""); err != nil {
		return opts, err
	}
	if opts.replay != "" {
		if opts.keep != "" {
			return opts, errors.New("-replay makes no recordings to keep; leave out -keep")
		}
		return opts, nil
	}
	if len(opts.seeds) == 0 {
		opts.seeds = []uint64{1}
	}
	_, err := opts.chosen(opts.seeds[0])
	return opts, err
}

// settleApart narrows the sets to those that can run apart.
func (o *options) settleApart() error {
	switch {
	case !o.apart && !o.cpu:
		return errors.New("-cpu=false is for -apart; add that, or leave it out")
	case !o.apart:
		return nil
	case o.tap:
		return errors.New("-apart runs no tap; leave out -tap and -prove")
	case len(o.sets) == 0:
		o.sets = apartSets
	}
	for _, name := range o.sets {
		if !slices.Contains(apartSets, name) {
			return fmt.Errorf("the set %s cannot run apart; choose from: %s", name, strings.Join(apartSets, ", "))
		}
	}
	return nil
}

// layout is what a sheet says of where its parts ran.
func (o options) layout() string {
	switch {
	case !o.apart:
		return ""
	case !o.cpu:
		return "apart-no-cpu"
	}
	return "apart"
}

func parseSeeds(list string) ([]uint64, error) {
	var seeds []uint64
	for field := range strings.SplitSeq(list, ",") {
		seed, err := strconv.ParseUint(strings.TrimSpace(field), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", field)
		}
		if slices.Contains(seeds, seed) {
			return nil, fmt.Errorf("seed %d is given twice", seed)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

func parseSets(list string) ([]string, error) {
	names := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, name := range names {
		if !slices.Contains(setNames(), name) {
			return nil, fmt.Errorf("there is no set named %q; choose from: %s", name, strings.Join(setNames(), ", "))
		}
	}
	return names, nil
}

func (o options) takes(set string) bool { return len(o.sets) == 0 || slices.Contains(o.sets, set) }

// chosen returns the subjects that the options pick, in the order of their sets.
func (o options) chosen(seed uint64) ([]entry, error) {
	var entries []entry
	for _, set := range sets {
		if set.subjects == nil || !o.takes(set.name) {
			continue
		}
		for _, s := range set.subjects(seed) {
			if o.cases.MatchString(s.About().Name) {
				entries = append(entries, entry{set.name, s})
			}
		}
	}
	if len(entries) == 0 && len(o.chosenSearches(seed)) == 0 {
		return nil, fmt.Errorf("no case of those sets matches %q; widen -cases or -set", o.cases)
	}
	return entries, nil
}
