package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// staged is a case of package faults as a subject: its service and its other
// clients each run as a child of the scorer.
type staged struct {
	faults.Case
	name   formName
	logins faults.Logins
	hosts  hosts
}

func stagedSet(name string) set {
	return set{name: name, subjects: func(seed uint64) []subject.Subject {
		cases, _ := faults.Set(name, seed) // the name is one of that package's own
		var subjects []subject.Subject
		for _, c := range cases {
			s := &staged{Case: c, name: formName{set: name, seed: seed, caseName: c.Name}}
			subjects = append(subjects, s.housed())
		}
		return subjects
	}}
}

func (s *staged) About() subject.About {
	return subject.About{Name: s.Name, Truth: s.Truth, Tap: s.Tap}
}

func (s *staged) Start(ctx context.Context, form subject.Form, place subject.Place) (_ *subject.Running, err error) {
	s.name.form = form
	f, load := s.Broken, s.Load
	if form == subject.Broken {
		s.logins, err = s.Install(ctx, place.Admin)
	} else {
		// Half of the time is enough for one figure.
		f, load.Duration = s.Fixed, load.Duration/2
		err = s.Repair(ctx, place.Admin)
	}
	if err != nil {
		return nil, err
	}
	if s.hosts.service.apart() {
		// Replicas that the tool starts would be on its own host: one copy serves.
		s.Replicas = 0
	}
	reach := s.hosts.database.reach
	dsn, err := place.Route(reach(s.logins.Service))
	if err != nil {
		return nil, err
	}
	st := &stage{name: s.name, host: s.hosts.service, dsn: dsn}
	defer func() {
		if err != nil {
			err = errors.Join(err, st.stop())
		}
	}()
	if f.HasOtherClients() {
		st.background, err = startChild(ctx, st.host, backgroundJob, s.name,
			"DATABASE_URL="+reach(s.logins.Service), "BACKGROUND_URL="+reach(s.logins.Background))
		if err != nil {
			return nil, err
		}
	}
	if s.Replicas == 0 {
		if st.port, err = proc.FreePort(); err != nil {
			return nil, err
		}
		if err := st.startService(ctx); err != nil {
			return nil, err
		}
	}
	running := &subject.Running{Target: st.url(), Watch: reach(s.logins.Monitor), Load: load, Stop: st.stop}
	running.Flags = slices.Concat(s.Flags, s.hosts.flags(form, st.port))
	if s.Mishap != nil {
		running.Disturb = st.suffer(*s.Mishap)
	}
	if len(s.Requests) > 0 {
		running.Target = filepath.Join(place.Dir, "scenario.json")
		err = s.writeScenario(running.Target, st)
	}
	return running, err
}

// scenarioFile is the part of a scenario that the cases use.
type scenarioFile struct {
	Target   string           `json:"target,omitempty"`
	Service  *scenarioService `json:"service,omitempty"`
	Requests []faults.Request `json:"requests,omitempty"`
	Flow     []faults.Request `json:"flow,omitempty"`
}

type scenarioService struct {
	Command  string `json:"command"`
	Database string `json:"database"`
	Replicas int    `json:"replicas"`
}

func (s *staged) writeScenario(path string, st *stage) error {
	file := scenarioFile{Target: st.url(), Requests: s.Requests}
	if s.Flow {
		file.Requests, file.Flow = nil, s.Requests
	}
	if s.Replicas > 0 {
		args, err := s.name.command(serviceJob)
		if err != nil {
			return err
		}
		args[0] = "'" + strings.ReplaceAll(args[0], "'", `'\''`) + "'"
		file.Target, file.Service = "", &scenarioService{"exec " + strings.Join(args, " "), st.dsn, s.Replicas}
	}
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// stage is the processes of one form. Each is nil if the form has no such.
type stage struct {
	name                formName
	host                host
	dsn                 string
	port                int
	service, background *process
}

func (s *stage) url() string { return "http://" + s.host.address(s.port) + "/" }

func (s *stage) startService(ctx context.Context) (err error) {
	s.service, err = startChild(ctx, s.host, serviceJob, s.name, "DATABASE_URL="+s.dsn, "PORT="+strconv.Itoa(s.port))
	return err
}

// stop ends the background first, as the service may be waiting for its locks.
func (s *stage) stop() (err error) {
	for _, child := range []*process{s.background, s.service} {
		if child != nil {
			err = errors.Join(err, child.checkAlive())
			child.stop()
		}
	}
	return err
}
