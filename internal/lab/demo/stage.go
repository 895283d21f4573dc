package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

//go:embed scenarios
var shipped embed.FS

// program starts the service command of every shipped scenario.
const program = "chokepoint"

// Options says what a demo may use of the caller's.
type Options struct {
	// Database is a DSN in which the service may create its tables. Empty starts
	// a throwaway server.
	Database string
	// Executable is the chokepoint program that runs the service. Empty means
	// this one.
	Executable string
	// Log receives notices for the user; nil discards them.
	Log io.Writer
}

// Stage is a demo that is ready to run, any number of times, until Close.
type Stage struct {
	// Scenario is the caller's to change: Service.Env holds the switches.
	Scenario *scenario.Scenario
	Intro    string
	// Omissions says what had to be left out of the scenario, and why.
	Omissions []string

	workspace
	// variables are the whole environment of the scenario file.
	variables map[string]string
}

// Prepare stands up the demo or study of that name. ctx bounds only that.
func Prepare(ctx context.Context, opts Options, name string) (*Stage, error) {
	d, err := Find(name)
	if err != nil {
		return nil, err
	}
	s := &Stage{Intro: d.Intro}
	if err := s.prepare(ctx, opts, d); err != nil {
		return nil, errors.Join(fmt.Errorf("set up the demo %s: %w", name, err), s.Close())
	}
	return s, nil
}

func (s *Stage) prepare(ctx context.Context, opts Options, d Demo) (err error) {
	if opts.Executable == "" {
		if opts.Executable, err = os.Executable(); err != nil {
			return err
		}
	}
	if opts.Database == "" {
		if opts.Database, err = s.startDatabase(ctx, opts.Log); err != nil {
			return err
		}
	}
	s.variables = map[string]string{"DATABASE_URL": opts.Database}
	if err := d.setUp(ctx, s); err != nil {
		return err
	}
	if s.Scenario, err = s.readScenario(d.Name + ".yaml"); err != nil {
		return err
	}

	service := s.Scenario.Service
	service.Command = shellQuote(opts.Executable) + strings.TrimPrefix(service.Command, program)
	if s.server != nil {
		s.Scenario.Restart = s.server.RestartCommand()
	}
	if !hasPgBouncer() {
		s.omitPgBouncer()
	}
	return nil
}

func (s *Stage) readScenario(name string) (*scenario.Scenario, error) {
	dir, err := s.unpackScenarios()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	return scenario.Parse(name, text, dir, func(variable string) (string, bool) {
		value, ok := s.variables[variable]
		return value, ok
	})
}

// unpackScenarios writes out the shipped files, since a scenario reads its
// bodies and data from disk, and returns their folder.
func (w *workspace) unpackScenarios() (string, error) {
	dir, err := w.path("scenarios")
	if err != nil {
		return "", err
	}
	tree, err := fs.Sub(shipped, "scenarios")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, tree)
}

// hasPgBouncer looks where an experiment will.
func hasPgBouncer() bool {
	places := []string{"pgbouncer", "/usr/sbin/pgbouncer", "/usr/local/sbin/pgbouncer", os.Getenv("CHOKEPOINT_PGBOUNCER")}
	return slices.ContainsFunc(places, func(place string) bool {
		_, err := exec.LookPath(place)
		return err == nil
	})
}

func (s *Stage) omitPgBouncer() {
	s.Scenario.Variants = slices.DeleteFunc(s.Scenario.Variants, func(v scenario.Variant) bool {
		if v.PgBouncer != nil {
			s.Omissions = append(s.Omissions,
				fmt.Sprintf("the variant %q is LEFT OUT, because PgBouncer is not installed; install it and run again", v.Name))
		}
		return v.PgBouncer != nil
	})
}

// shellQuote makes a path one word of the system's shell.
func shellQuote(path string) string {
	if runtime.GOOS == "windows" { // where no path holds a double quote
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
