package systems

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// site is the running parts of one form.
type site struct {
	place subject.Place
	// service holds the DSN of each node for the service, and monitor for the tool.
	service, monitor map[string]string
	stops            []func() error
	// address is the service's.
	address string
}

// Obstacle implements subject.Demanding.
func (c Case) Obstacle() string {
	_, hasPooler := testtools.Find(poolerProgram)
	_, hasExporter := Exporter("")
	switch {
	case c.broken.pooler != nil && !hasPooler, c.exporter && !hasExporter:
		return "run scripts/install-test-tools"
	case c.broken.quota > 0:
		group, err := newCgroup(c.broken.quota)
		if err == nil {
			err = group.remove()
		}
		if err != nil {
			return "it takes root, and version 1 of the CPU cgroup: " + err.Error()
		}
	}
	return ""
}

// Start implements subject.Subject. Only the primary outlasts a form.
func (c Case) Start(ctx context.Context, form subject.Form, place subject.Place) (*subject.Running, error) {
	s := &site{place: place, service: map[string]string{}, monitor: map[string]string{}}
	running, err := c.start(ctx, form, s)
	if err != nil {
		return nil, fmt.Errorf("start %s, %s: %w", c.name, form, errors.Join(err, s.stop()))
	}
	return running, nil
}

func (c Case) start(ctx context.Context, form subject.Form, s *site) (*subject.Running, error) {
	running := &subject.Running{Load: c.load, Stop: s.stop}
	sys := c.broken
	if form == subject.Fixed {
		// Its one step opens all its connections, and then needs only one figure.
		sys, running.Load.Warmup, running.Load.Duration = c.fixed, c.load.Warmup*3/2, c.load.Duration*2/3
	}
	err := s.preparePrimary(ctx, form, c.setup[primary], sys.repair)
	if err == nil && c.setup[second] != "" {
		err = s.startSecond(ctx, c.setup[second])
	}
	if err == nil && sys.standby != nil {
		err = s.startStandby(ctx, *sys.standby)
	}
	if err == nil && sys.pooler != nil {
		err = s.startPooler(ctx, *sys.pooler)
	}
	if err == nil && sys.pooler != nil && form == subject.Fixed {
		err = s.warmPooler(ctx, min(sys.pooler.size, slices.Max(c.load.Users)))
	}
	if err != nil {
		return nil, err
	}
	if running.Target, err = s.startService(ctx, sys); err != nil {
		return nil, err
	}
	running.Watch = s.monitor[primary]
	if form == subject.Broken && !c.unwatched {
		running.Flags = s.watchFlags()
	}
	if form == subject.Broken && c.exporter {
		address, err := s.startExporter(ctx)
		running.Flags = append(running.Flags, "--cpu", standby+"=http://"+address+"/metrics")
		return running, err
	}
	return running, nil
}

func (s *site) watchFlags() (flags []string) {
	flagOf := map[string]string{standby: "--also-db", second: "--also-db", pooler: "--pooler"}
	for _, node := range slices.Sorted(maps.Keys(s.monitor)) {
		if node != primary {
			flags = append(flags, flagOf[node], s.monitor[node])
		}
	}
	return flags
}

// startService returns the path of its scenario. A tap stands on its way to the
// primary, before the pooler if there is one.
func (s *site) startService(ctx context.Context, sys system) (scenario string, err error) {
	p := plan{Sources: map[string]source{}, Routes: sys.routes, Replicas: sys.replicas, Workers: sys.workers}
	for node, size := range sys.pools {
		from := source{DSN: s.service[node], Pool: size}
		if node == primary || node == pooler {
			if from.DSN, err = s.place.Route(from.DSN); err != nil {
				return "", err
			}
		}
		p.Sources[node] = from
	}
	command, err := p.command()
	if err != nil {
		return "", err
	}
	if sys.quota > 0 {
		group, err := newCgroup(sys.quota)
		if err != nil {
			return "", err
		}
		s.stops = append(s.stops, group.remove)
		command.Args = group.enter(command.Args)
	}
	if err := s.listen(ctx, "the service", p.Address, command); err != nil {
		return "", err
	}
	s.address = p.Address
	scenario = filepath.Join(s.place.Dir, "scenario.json")
	return scenario, writeScenario(scenario, p)
}

// command gives the plan an address, and returns what serves it there.
func (p *plan) command() (_ proc.Command, err error) {
	if p.Address, err = freeAddress(); err != nil {
		return proc.Command{}, err
	}
	self, selfErr := os.Executable()
	text, err := json.Marshal(p)
	return proc.Command{Args: []string{self, ServiceCommand}, Env: []string{planVariable + "=" + string(text)}}, cmp.Or(selfErr, err)
}

func writeScenario(path string, p plan) error {
	type request struct {
		Name   string `json:"name,omitempty"`
		Method string `json:"method"`
		Path   string `json:"path"`
		Weight int    `json:"weight"`
	}
	file := struct {
		Target   string    `json:"target"`
		Requests []request `json:"requests"`
	}{Target: "http://" + p.Address}
	for _, r := range p.Routes {
		file.Requests = append(file.Requests, request{r.Label, r.Method, r.Path, r.Weight})
	}
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// listen starts a server with none of this program's environment, and waits
// until it accepts connections.
func (s *site) listen(ctx context.Context, name, address string, c proc.Command) error {
	var output proc.Tail
	c.Stdout, c.Stderr, c.CleanEnv = &output, &output, true
	server, err := proc.Start(c)
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	s.stops = append(s.stops, func() error {
		select {
		case <-server.Done():
			return fmt.Errorf("%s ended too soon%s", name, &output)
		default:
			server.Stop(time.Second)
			return nil
		}
	})
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		select {
		case <-server.Done():
			return fmt.Errorf("%s did not start", name)
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w%s", name, ctx.Err(), &output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *site) stop() (err error) {
	for _, stop := range slices.Backward(s.stops) {
		err = errors.Join(err, stop())
	}
	return err
}

func freeAddress() (string, error) {
	port, err := proc.FreePort()
	return fmt.Sprintf("127.0.0.1:%d", port), err
}
