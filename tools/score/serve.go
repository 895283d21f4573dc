package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// serveCase leaves one case running, for trying the tool by hand.
func serveCase(ctx context.Context, opts options, scratch string, out io.Writer) (err error) {
	e, err := opts.served()
	if err != nil {
		return err
	}
	var t tool
	if opts.tap {
		if t, err = findTool(ctx, opts.bin, scratch); err != nil {
			return err
		}
	}
	s, err := e.open(ctx, opts, t, e.seed, filepath.Join(scratch, e.name()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	args, stop, err := s.start(opts.capacity.with)
	if err != nil {
		return err
	}
	for i, arg := range args {
		if !plainWord.MatchString(arg) {
			args[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	if p, ok := e.search.(planSearch); ok {
		fmt.Fprintf(out, "# Its fixes, for -with: %s. Its own solution: %s.\n", strings.Join(append(p.Fixes(), "replicas=N", "pool=N", "pooler=N"), ", "), strings.Join(p.Solution, ","))
	}
	fmt.Fprintf(out, "# %s runs for %s, or until Ctrl-C.\nchokepoint %s\n", e.name(), opts.capacity.serveFor, strings.Join(args, " "))
	select {
	case <-ctx.Done():
	case <-time.After(opts.capacity.serveFor):
	}
	return stop()
}

// served finds the case of -serve, whose name may lack its first word.
func (o options) served() (searchEntry, error) {
	var names []string
	for _, e := range o.chosenSearches(o.seeds[0]) {
		name := e.about().name
		if _, short, _ := strings.Cut(name, "-"); o.capacity.serve == name || o.capacity.serve == short {
			return e, nil
		}
		names = append(names, name)
	}
	return searchEntry{}, fmt.Errorf("there is no case %q to serve; choose from: %s", o.capacity.serve, strings.Join(names, ", "))
}
