package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// onOwnServer is a case whose settings would disturb the others. Each form gets
// a new server, which ends with it.
type onOwnServer struct{ *staged }

func (s *staged) housed() subject.Subject {
	if len(s.Settings) > 0 {
		return onOwnServer{s}
	}
	return s
}

func (s onOwnServer) Start(ctx context.Context, form subject.Form, place subject.Place) (_ *subject.Running, err error) {
	settings := faults.ServerSettings()
	maps.Copy(settings, s.Settings)
	server, err := pglocal.Start(ctx, pglocal.Options{BinDir: place.Server.BinDir(), Settings: settings})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, server.Stop())
		}
	}()
	place.Server = server
	if place.Admin, err = server.CreateDatabase(ctx, "shop"); err != nil {
		return nil, err
	}
	if form == subject.Fixed {
		// A tap would lead to the broken form's server.
		place.Route = func(dsn string) (string, error) { return dsn, nil }
		if s.logins, err = s.Install(ctx, place.Admin); err != nil {
			return nil, err
		}
	}
	running, err := s.staged.Start(ctx, form, place)
	if err != nil {
		return nil, err
	}
	stop := running.Stop
	running.Stop = func() error { return errors.Join(stop(), server.Stop()) }
	return running, nil
}

// skipWithoutJIT is like skip, for a case that needs a server that can compile.
// If the server does not answer, the case runs, and fails with the reason.
func skipWithoutJIT(ctx context.Context, server *pglocal.Server, s subject.Subject, out io.Writer) bool {
	if c, ok := s.(*staged); !ok || !c.NeedsJIT {
		return false
	}
	conn, err := pgx.Connect(ctx, server.DSN("postgres"))
	if err != nil {
		return false
	}
	defer conn.Close(ctx)
	var available bool
	if err := conn.QueryRow(ctx, "SELECT pg_jit_available()").Scan(&available); err != nil || available {
		return false
	}
	fmt.Fprintf(out, "SKIPPED %s, which no total counts: this PostgreSQL has no JIT\n", s.About().Name)
	return true
}
