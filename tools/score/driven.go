package main

import (
	"context"
	"math/rand/v2"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/drivers"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// driven is a service of package drivers as a subject.
type driven struct {
	driver drivers.Driver
	form   drivers.Options
	logins faults.Logins
}

func drivenSubjects(seed uint64) []subject.Subject {
	var subjects []subject.Subject
	for i, driver := range drivers.All {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		subjects = append(subjects, &driven{driver: driver, form: drivers.Options{Pool: 8 + random.IntN(9), CallMS: 30 + random.IntN(31)}})
	}
	return subjects
}

func (d *driven) About() subject.About {
	return subject.About{Name: "tried-lock-" + d.driver.Name, Tap: true, Truth: subject.Truth{
		Limit: result.RowLock, Object: "public." + drivers.Table, Inside: true,
		Trial: &subject.Trial{Change: subject.LockLast, Of: drivers.Table},
	}}
}

func (d *driven) Obstacle() string {
	if _, err := d.driver.Interpreter(); err != nil {
		return err.Error() + "; run scripts/install-test-tools"
	}
	return ""
}

func (d *driven) Start(ctx context.Context, form subject.Form, place subject.Place) (_ *subject.Running, err error) {
	if d.form.UpdateLast = form == subject.Fixed; !d.form.UpdateLast {
		tables := faults.Case{Name: d.driver.Name, Setup: drivers.Setup, Watcher: faults.Superuser}
		if d.logins, err = tables.Install(ctx, place.Admin); err != nil {
			return nil, err
		}
	}
	if d.form.DSN, err = place.Route(d.logins.Service); err != nil {
		return nil, err
	}
	if d.form.Port, err = proc.FreePort(); err != nil {
		return nil, err
	}
	args, env, err := d.driver.Command(place.Dir, d.form)
	if err != nil {
		return nil, err
	}
	st := &stage{port: d.form.Port}
	if st.service, err = startProcess("the service", args, env); err != nil {
		return nil, err
	}
	if err := st.service.awaitNews(ctx, readyNews); err != nil {
		return nil, err
	}
	return &subject.Running{Target: st.url(), Watch: d.logins.Monitor, Load: faults.TriedLoad(result.RowLock), Stop: st.stop}, nil
}
