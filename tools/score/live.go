package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

var (
	brokenLoad = []string{"--users", "1,4,16", "--duration", "2s", "--warmup", "500ms"}
	// Of the fixed service, only the throughput at the top load is wanted.
	fixedLoad = []string{"--users", "16", "--duration", "1200ms", "--warmup", "300ms"}
)

// caseTimeout is far above what a case and its proof take; it is for a hang.
const caseTimeout = 3 * time.Minute

// runLive runs the cases one at a time, as each needs the cores to itself.
func runLive(ctx context.Context, opts options, t tool, scratch string, report func(outcome)) error {
	if opts.keep != "" {
		if err := os.MkdirAll(opts.keep, 0o755); err != nil {
			return err
		}
	}
	server, err := pglocal.Start(ctx, pglocal.Options{Settings: faults.ServerSettings(), Log: os.Stderr})
	if err != nil {
		return err
	}
	defer func() { _ = server.Stop() }()

	for s, seed := range opts.seeds {
		cases, err := opts.chosen(seed)
		if err != nil {
			return err
		}
		for i, c := range cases {
			database := fmt.Sprintf("case_%d_%d", s, i)
			tr := &trial{opts: opts, tool: t, c: c, seed: seed, dir: filepath.Join(scratch, database)}
			if tr.admin, err = server.CreateDatabase(ctx, database); err != nil {
				return err
			}
			o := tr.run(ctx)
			if ctx.Err() != nil {
				return errors.New("interrupted; the totals are of the cases that ended")
			}
			report(o)
			if opts.keep != "" && o.result != nil {
				if err := keep(opts.keep, o.sheet, tr.recording()); err != nil {
					return err
				}
			}
			if err := dropDatabase(ctx, server, database); err != nil {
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

// trial is one case with one seed, on a database of its own.
type trial struct {
	opts  options
	tool  tool
	c     faults.Case
	seed  uint64
	dir   string
	admin string

	logins faults.Logins
}

func (t *trial) recording() string { return filepath.Join(t.dir, brokenForm, "recording.jsonl.gz") }

func (t *trial) run(ctx context.Context) outcome {
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	truth := t.c.Truth
	o := outcome{sheet: sheet{
		Case: t.c.Name, Seed: t.seed, Truth: truth, Tap: t.opts.tap,
		Prove: t.opts.prove && (truth.Inside || truth.Decoy != ""),
	}}
	o.err = t.measure(ctx, &o)
	return o
}

func (t *trial) measure(ctx context.Context, o *outcome) (err error) {
	if t.logins, err = t.c.Install(ctx, t.admin); err != nil {
		return err
	}
	flags := slices.Concat(brokenLoad, t.c.Flags, []string{"--db", t.logins.Monitor})
	if o.Tap {
		address, stop, err := t.tool.startTap(ctx, t.logins.Monitor)
		if err != nil {
			return err
		}
		defer stop()
		if t.logins.Service, err = throughTap(t.logins.Service, address); err != nil {
			return err
		}
		flags = append(flags, "--tap", address)
	}
	if o.Prove {
		flags = append(flags, "--prove")
	}
	if o.result, err = t.load(ctx, brokenForm, flags); err != nil {
		return err
	}
	if t.opts.fixed && o.Truth.HasFix() && !o.Truth.FixedCPUBound {
		o.FixedThroughput, err = t.measureFixed(ctx)
	}
	return err
}

func (t *trial) measureFixed(ctx context.Context) (float64, error) {
	if err := t.c.Repair(ctx, t.admin); err != nil {
		return 0, err
	}
	r, err := t.load(ctx, fixedForm, fixedLoad)
	if err != nil {
		return 0, err
	}
	if r.TopStep().Throughput == 0 {
		return 0, errors.New("the fixed service served nothing")
	}
	return r.TopStep().Throughput, nil
}

// load starts a form's processes, runs the tool against them, and stops them.
func (t *trial) load(ctx context.Context, form string, flags []string) (*result.Result, error) {
	name := formName{set: t.opts.set, seed: t.seed, caseName: t.c.Name, form: form}
	f, err := name.find()
	if err != nil {
		return nil, err
	}
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	service, err := startChild(ctx, serviceJob, name, "DATABASE_URL="+t.logins.Service, "PORT="+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	defer service.stop()
	children := []*process{service}
	if f.Background != nil {
		background, err := startChild(ctx, backgroundJob, name, "DATABASE_URL="+t.logins.Background)
		if err != nil {
			return nil, err
		}
		defer background.stop()
		children = append(children, background)
	}

	args := append([]string{"run", "http://" + loopback(port) + "/", "--out", filepath.Join(t.dir, form)}, flags...)
	r, err := t.tool.result(ctx, args...)
	// Without all its processes the case is not the one whose truth is known.
	for _, child := range children {
		err = errors.Join(err, child.checkAlive())
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}
