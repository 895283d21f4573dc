package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// runLive runs the subjects one at a time, as each needs the cores to itself.
func runLive(ctx context.Context, opts options, t tool, scratch string, report func(outcome)) error {
	if opts.keep != "" {
		if err := os.MkdirAll(opts.keep, 0o755); err != nil {
			return err
		}
	}
	noProbes, err := t.withoutProbes(ctx)
	if err != nil {
		return err
	}
	var on hosts
	if opts.apart {
		var stop func()
		on, stop, err = layOut(ctx, opts.cpu)
		defer stop()
		if err != nil {
			return err
		}
		t.host = on.tool
	}
	server, err := pglocal.Start(ctx, pglocal.Options{Settings: faults.ServerSettings(), AlsoListen: on.database.ip, Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { _ = server.Stop() }()
	if opts.apart {
		if err := admit(ctx, server); err != nil {
			return err
		}
	}

	for s, seed := range opts.seeds {
		entries, err := opts.chosen(seed)
		if err != nil {
			return err
		}
		for i, e := range entries {
			if skip(e.Subject, os.Stderr) || skipWithoutJIT(ctx, server, e.Subject, os.Stderr) {
				continue
			}
			if s, ok := e.Subject.(*staged); ok {
				s.hosts = on
			}
			began, database := time.Now(), fmt.Sprintf("case_%d_%d", s, i)
			tr := &trial{opts: opts, tool: t, noProbes: noProbes, entry: e, dir: filepath.Join(scratch, database)}
			tr.place = subject.Place{Dir: filepath.Join(tr.dir, "place"), Server: server, Binary: t.path}
			if tr.place.Admin, err = server.CreateDatabase(ctx, database); err != nil {
				return err
			}
			o := tr.run(ctx, seed)
			if ctx.Err() != nil {
				return errors.New("interrupted; the totals are of the cases that ended")
			}
			err = dropDatabase(ctx, server, database)
			o.Seconds = time.Since(began).Round(100 * time.Millisecond).Seconds()
			report(o)
			if opts.keep != "" && o.result != nil {
				err = errors.Join(err, keep(opts.keep, o.sheet, tr.recording(subject.Broken)))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// dropDatabase keeps a finished case's autovacuum and dirty pages out of the next.
func dropDatabase(ctx context.Context, server *pglocal.Server, name string) error {
	conn, err := pgx.Connect(ctx, server.DSN("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "DROP DATABASE "+pgx.Identifier{name}.Sanitize()+" WITH (FORCE)"); err != nil {
		return fmt.Errorf("drop database %s: %w", name, err)
	}
	return nil
}
