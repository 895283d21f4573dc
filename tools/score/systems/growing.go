package systems

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/chokepoint/chokepoint/tools/score/poisson"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// Growing is a system that has to take three times its capacity.
type Growing struct {
	Name       string
	Objectives []poisson.Objective
	// Solution is changes, as Parse reads them, that get it there. None can be left out.
	Solution []string
	// Futile is set where no number of replicas will do, to many of them.
	Futile *Setting
	// Heavy is set if it can fill the cores, and so must run alone.
	Heavy bool

	setup string
	fixes []fix
	// build gives the system with some fixes, at its first sizes.
	build func(Setting) system
}

// A shape's place in this list picks its random stream: add at the end.
var growingShapes = []func(*draw) Growing{shop, smallPool, poolerThenLock, fixedWorkers, scanThenPool, oneKey}

// GrowingCases returns every case, with sizes and times drawn from seed.
func GrowingCases(seed uint64) []Growing {
	var cases []Growing
	for i, shape := range growingShapes {
		d := newDraw(rand.New(rand.NewPCG(seed, uint64(len(shapes)+i))))
		g := shape(d)
		g.Name, g.setup = "plan-"+g.Name, d.setup[primary]
		cases = append(cases, g)
	}
	return cases
}

// Obstacle implements subject.Demanding.
func (g Growing) Obstacle() string { return Case{broken: g.build(Setting{})}.Obstacle() }

// Replicas is how many it starts with.
func (g Growing) Replicas() int { return max(g.build(Setting{}).replicas, 1) }

// Installed is a Growing case whose primary is set up.
type Installed struct {
	Growing
	place subject.Place
	ran   []string
}

// Install needs a server that nothing else uses. The watching role may read the
// tables, and so the statements' plans.
func (g Growing) Install(ctx context.Context, place subject.Place) (*Installed, error) {
	grant := fmt.Sprintf("; GRANT SELECT ON ALL TABLES IN SCHEMA public TO %q", login(place.Admin, monitorRole).User.Username())
	if err := install(ctx, place.Admin, g.setup+grant); err != nil {
		return nil, fmt.Errorf("install %s: %w", g.Name, err)
	}
	return &Installed{Growing: g, place: place}, execute(ctx, place.Admin, "VACUUM")
}

// Serving is a setting that is ready for load.
type Serving struct {
	subject.Running
	Mix []poisson.Request
}

// Start starts all but the primary afresh. SQL is never undone, so a setting must
// have all that earlier ones had. route is as in subject.Place.
func (in *Installed) Start(ctx context.Context, setting Setting, route func(string) (string, error)) (*Serving, error) {
	s := &site{place: in.place, service: map[string]string{}, monitor: map[string]string{}}
	s.place.Route = route
	s.add(primary, in.place.Admin)
	serving, err := in.start(ctx, setting, s)
	if err != nil {
		return nil, fmt.Errorf("start %s with %s: %w", in.Name, setting, errors.Join(err, s.stop()))
	}
	return serving, nil
}

func (in *Installed) start(ctx context.Context, setting Setting, s *site) (_ *Serving, err error) {
	sys := in.sized(setting)
	err = in.runSQL(ctx, setting)
	if err == nil && sys.standby != nil {
		err = s.startStandby(ctx, *sys.standby)
	}
	if err == nil && sys.pooler != nil {
		err = s.startPooler(ctx, *sys.pooler)
	}
	if err == nil && sys.jobs != nil {
		err = s.startJobs(ctx, sys.jobs)
	}
	if err != nil {
		return nil, err
	}
	serving := &Serving{Running: subject.Running{Watch: s.monitor[primary], Flags: s.watchFlags(), Stop: s.stop}}
	if sys.replicas > 1 {
		serving.Flags = append(serving.Flags, "--replicas", strconv.Itoa(sys.replicas))
	}
	serving.Target, err = s.startService(ctx, sys)
	for _, r := range sys.routes {
		serving.Mix = append(serving.Mix, poisson.Request{Name: r.Label, Method: r.Method, URL: "http://" + s.address + r.Path, Weight: r.Weight})
	}
	return serving, err
}

func (g Growing) sized(setting Setting) system {
	sys := g.build(setting)
	sys.replicas = cmp.Or(setting.Replicas, sys.replicas)
	for node, size := range sys.pools {
		sys.pools[node] = cmp.Or(setting.Pool, size)
	}
	if sys.pooler != nil {
		sys.pooler.size = cmp.Or(setting.PoolerSize, sys.pooler.size)
	}
	return sys
}

func (in *Installed) runSQL(ctx context.Context, setting Setting) error {
	lines := slices.Clone(setting.SQL)
	for _, f := range in.fixes {
		if f.sql != "" && setting.has(f) {
			lines = append(lines, f.sql)
		}
	}
	for _, line := range in.ran {
		if !slices.Contains(lines, line) {
			return fmt.Errorf("this cannot be undone: %s", line)
		}
	}
	for _, line := range lines {
		if slices.Contains(in.ran, line) {
			continue
		}
		if err := execute(ctx, in.place.Admin, line); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		in.ran = append(in.ran, line)
	}
	return nil
}

func (s *site) startJobs(ctx context.Context, loops [][]visit) error {
	node := loops[0][0].Node
	p := plan{Application: "worker", Loops: loops, Sources: map[string]source{node: {DSN: s.service[node], Pool: len(loops)}}}
	command, err := p.command()
	if err != nil {
		return err
	}
	return s.listen(ctx, "the job worker", p.Address, command)
}
