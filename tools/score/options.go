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

	"github.com/chokepoint/chokepoint/tools/score/faults"
)

type options struct {
	bin, set, keep, replay string
	// seeds is empty for a replay of every seed that was kept.
	seeds             []uint64
	cases             *regexp.Regexp
	tap, prove, fixed bool
}

func parseOptions(args []string, stderr io.Writer) (options, error) {
	opts := options{cases: regexp.MustCompile("")}
	flags := flag.NewFlagSet("score", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&opts.bin, "bin", "", "the chokepoint `binary` (default: build it)")
	flags.StringVar(&opts.set, "set", faults.DefaultSet, "the `list` of cases")
	flags.StringVar(&opts.keep, "keep", "", "keep each recording, with its truth, in this `folder`")
	flags.StringVar(&opts.replay, "replay", "", "score the recordings kept in this `folder`, with no load")
	flags.BoolVar(&opts.tap, "tap", false, "put the tap between service and database (with -replay: only such runs)")
	flags.BoolVar(&opts.prove, "prove", false, "also prove the cases that have an inside, and the decoys; implies -tap")
	flags.BoolVar(&opts.fixed, "fixed", true, "measure the fixed service, to score if_lifted")
	flags.Func("seeds", "the `seeds` of the parameters, such as 1,2,3 (default 1; with -replay, all)", func(s string) (err error) {
		opts.seeds, err = parseSeeds(s)
		return err
	})
	flags.Func("cases", "only the cases whose name matches this `regexp`", func(s string) (err error) {
		opts.cases, err = regexp.Compile(s)
		return err
	})
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	opts.tap = opts.tap || opts.prove
	if flags.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q; choose cases with -cases", flags.Arg(0))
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

func (o options) chosen(seed uint64) ([]faults.Case, error) {
	cases, err := faults.Set(o.set, seed)
	if err != nil {
		return nil, err
	}
	cases = slices.DeleteFunc(cases, func(c faults.Case) bool { return !o.cases.MatchString(c.Name) })
	if len(cases) == 0 {
		return nil, fmt.Errorf("no case of %s matches %q; widen -cases", o.set, o.cases)
	}
	return cases, nil
}
