// Package apps owns the scorer's real applications: programs that others wrote,
// run as scripts/install-score-apps unpacked them, each with faults that its
// deployments have. A case's truth was found by making its change and
// measuring, so this package must never consult the diagnosis.
package apps

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// application is a program, and how it is set up and started.
type application struct {
	name string
	// needs names the other packages of the install script that it runs.
	needs []string
	// migrate fills an empty database by the program's own means. It is slow,
	// so what it leaves is cached: raise edition after changing it.
	migrate func(context.Context, *site) error
	edition int
	// content is SQL that adds what the requests read.
	content string
	// serve starts the program, and returns its URL once it listens.
	serve func(context.Context, *site, deployment) (string, error)
}

// deployment is one form of a case.
type deployment struct {
	// sql is run as the application's role before it starts, and sqlOnceUp after.
	sql, sqlOnceUp string
	// processes is the number of PHP-FPM's children, or of Prefect's replicas.
	processes int
	// pool is the size of each process's pool; 0 for the program's default.
	pool int
	// pooler puts PgBouncer beside the application.
	pooler bool
	// job, if set, is another client of the database.
	job *job
	// requests, if set, take the place of the case's.
	requests []request
}

// job is a statement that another application repeats without pause.
type job struct {
	name        string
	connections int
	sql         string
}

// Case is an application under one kind of traffic, broken and fixed.
type Case struct {
	name  string
	app   *application
	truth subject.Truth

	requests []request
	load     subject.Load
	// distance is added to each round trip to the database, by a standing tap.
	distance time.Duration
	// tapped lets the run read that tap, which is otherwise a mere forwarder.
	tapped bool

	broken, fixed deployment
	seed          uint64
}

// A step must be several responses long, and these take up to a second.
var (
	usualLoad = subject.Load{Duration: 2 * time.Second, Warmup: 500 * time.Millisecond}
	slowLoad  = subject.Load{Users: []int{1, 4, 10}, Duration: 3 * time.Second, Warmup: 700 * time.Millisecond}
)

// Cases returns every case. The seed sets the order of their traffic.
func Cases(seed uint64) []Case {
	cases := slices.Concat(mediawikiCases(), prefectCases(), redmineCases(), giteaCases())
	for i := range cases {
		cases[i].seed = seed
	}
	return cases
}

// About implements subject.Subject.
func (c Case) About() subject.About {
	return subject.About{Name: c.name, Truth: c.truth, Tap: c.truth.Trial != nil && c.truth.Trial.Change.Rehearsed()}
}

// Missing returns the packages that the case needs and that are not installed.
func (c Case) Missing() []string {
	return slices.DeleteFunc(append([]string{c.app.name}, c.app.needs...), func(name string) bool {
		_, err := os.Stat(installed(name, "installed"))
		return err == nil
	})
}

// Obstacle implements subject.Demanding.
func (c Case) Obstacle() string {
	if missing := c.Missing(); len(missing) > 0 {
		return "run scripts/install-score-apps " + strings.Join(missing, " ")
	}
	return ""
}

// installed returns a path in the folder of one of the install script's packages.
func installed(name, path string) string {
	return filepath.Join(testtools.Dir(), "apps", name, path)
}

// Start implements subject.Subject.
func (c Case) Start(ctx context.Context, form subject.Form, place subject.Place) (*subject.Running, error) {
	s, err := newSite(place)
	if err != nil {
		return nil, err
	}
	running, err := c.start(ctx, form, s)
	if err != nil {
		_ = s.stop() // a part that ended is already in err
		return nil, fmt.Errorf("start %s, %s: %w", c.name, form, err)
	}
	return running, nil
}

func (c Case) start(ctx context.Context, form subject.Form, s *site) (*subject.Running, error) {
	d := c.fixed
	if form == subject.Broken {
		d = c.broken
		if err := s.install(ctx, c.app); err != nil {
			return nil, err
		}
	}
	if err := execute(ctx, s.login(serviceRole), d.sql); err != nil {
		return nil, err
	}
	running := &subject.Running{
		Target: filepath.Join(s.place.Dir, string(form)+".json"),
		Watch:  s.login(monitorRole).String(), Load: c.load, Stop: s.stop,
	}
	if c.truth.Trial != nil {
		running.Watch = s.place.Admin // it must be allowed to make changes
	}

	tap, err := s.route(ctx, c.distance, d.pooler)
	if err != nil {
		return nil, err
	}
	if c.tapped && form == subject.Broken {
		running.Flags = []string{"--tap", tap}
	}
	target, err := c.app.serve(ctx, s, d)
	if err != nil {
		return nil, err
	}
	if err := execute(ctx, s.login(serviceRole), d.sqlOnceUp); err != nil {
		return nil, err
	}

	t := traffic{Target: target, Seed: c.seed, Requests: c.requests}
	if d.requests != nil {
		t.Requests = d.requests
	}
	if err := t.warm(ctx); err != nil {
		return nil, fmt.Errorf("%w%s", err, s.output())
	}
	if d.job != nil {
		if err := s.startJob(*d.job); err != nil {
			return nil, err
		}
	}
	return running, t.write(running.Target)
}
