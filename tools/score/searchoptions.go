package main

import (
	"errors"
	"flag"
	"strings"
	"time"
)

// capacityOptions are those of the sets that score `chokepoint capacity`.
type capacityOptions struct {
	parallel              int
	searchTime, checkTime time.Duration
	sound                 bool
	// serve names a case to leave running, with those changes, for that long.
	serve    string
	with     []string
	serveFor time.Duration
}

func (o *capacityOptions) declare(flags *flag.FlagSet) {
	flags.IntVar(&o.parallel, "parallel", 1, "run `N` cases of queues and plans at once, but for those that can fill the cores")
	flags.DurationVar(&o.searchTime, "search-time", 0, "the tool's --max-time (default: its own on queues, 90s on plans)")
	flags.DurationVar(&o.checkTime, "check-time", 30*time.Second, "how long a plan is tried at its goal")
	flags.BoolVar(&o.sound, "sound", false, "without the tool, show that each case of plans needs its own solution, and all of it")
	flags.StringVar(&o.serve, "serve", "", "start one `case` of queues or plans, print its command, and score nothing")
	flags.DurationVar(&o.serveFor, "for", 10*time.Minute, "how long -serve lasts")
	flags.Func("with", "the `changes` of -serve, such as index,replicas=3,pool=8,pooler=20", func(s string) error {
		o.with = strings.Split(strings.ReplaceAll(s, " ", ""), ",")
		return nil
	})
}

func (o capacityOptions) check(replay bool) error {
	switch {
	case o.parallel < 1 || o.checkTime < time.Second || o.serveFor <= 0 || o.searchTime < 0:
		return errors.New("-parallel, -for and -search-time must be above zero, and -check-time at least 1s")
	case o.with != nil && o.serve == "":
		return errors.New("-with is for -serve; add that, or leave it out")
	case replay && (o.sound || o.serve != ""):
		return errors.New("-replay starts nothing; leave out -sound and -serve")
	}
	return nil
}
