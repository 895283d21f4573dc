package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
)

const toolPackage = "github.com/chokepoint/chokepoint/cmd/chokepoint"

const exitMissed = 3

// tool is the binary that is being scored, and where it runs.
type tool struct {
	path string
	host host
}

func findTool(ctx context.Context, bin, scratch string) (tool, error) {
	if bin != "" {
		if _, err := os.Stat(bin); err != nil {
			return tool{}, fmt.Errorf("find -bin: %w", err)
		}
		path, err := filepath.Abs(bin)
		return tool{path: path}, err
	}
	bin = filepath.Join(scratch, "chokepoint")
	if runtime.GOOS == "windows" {
		bin += ".exe"
	}
	var output proc.Tail
	if err := proc.Run(ctx, proc.Command{Args: []string{"go", "build", "-o", bin, toolPackage}, Stderr: &output}); err != nil {
		return tool{}, fmt.Errorf("build chokepoint (run this in its repository, or give -bin): %w%s", err, &output)
	}
	return tool{path: bin}, nil
}

// ownEnvironment leaves out what would point a child at the user's database.
func ownEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "PG") || strings.HasPrefix(pair, "DATABASE_URL=")
	})
}

// result runs one of the tool's commands with --json. beside, if it is not nil,
// runs for as long as the command does.
func (t tool) result(ctx context.Context, args, env []string, beside func(context.Context, *proc.Process)) (*result.Result, error) {
	var stdout bytes.Buffer
	var stderr proc.Tail
	child, err := proc.Start(proc.Command{
		Args: slices.Concat(t.host.command(t.path), args, []string{"--json"}),
		Env:  append(ownEnvironment(), env...), CleanEnv: true, Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil {
		return nil, err
	}
	running, ended := context.WithCancel(ctx)
	var companion sync.WaitGroup
	if beside != nil {
		companion.Go(func() { beside(running, child) })
	}
	select {
	case <-child.Done():
	case <-ctx.Done():
		child.Stop(stopGrace)
	}
	ended()
	companion.Wait()
	// A threshold or a goal that is missed is an answer.
	var exit *exec.ExitError
	if err := cmp.Or(ctx.Err(), child.Err()); err != nil && (!errors.As(err, &exit) || exit.ExitCode() != exitMissed) {
		return nil, fmt.Errorf("chokepoint %s: %w%s", args[0], err, &stderr)
	}
	var r result.Result
	if err := json.Unmarshal(stdout.Bytes(), &r); err != nil {
		return nil, fmt.Errorf("read the result of chokepoint %s: %w", args[0], err)
	}
	return &r, nil
}

// withoutProbes returns the flag that turns probes off. A release from before
// probes, given by -bin, has none.
func (t tool) withoutProbes(ctx context.Context) ([]string, error) {
	const flag = "--no-probes"
	var help bytes.Buffer
	if err := proc.Run(ctx, proc.Command{Args: []string{t.path, "run", "--help"}, Stdout: &help}); err != nil {
		return nil, fmt.Errorf("chokepoint run --help: %w", err)
	}
	if !strings.Contains(help.String(), flag) {
		return nil, nil
	}
	return []string{flag}, nil
}

// startTap starts a standing tap in front of dsn's server.
func (t tool) startTap(ctx context.Context, dsn string) (address string, stop func(), err error) {
	port, err := proc.FreePort()
	if err != nil {
		return "", nil, err
	}
	address = loopback(port)
	tap, err := startProcess("the tap", []string{t.path, "tap", "--listen", address, "--db", dsn}, nil)
	if err != nil {
		return "", nil, err
	}
	if err := tap.awaitListener(ctx, address); err != nil {
		return "", nil, err
	}
	return address, tap.stop, nil
}

// throughTap points dsn at a tap.
func throughTap(dsn, address string) (string, error) {
	u, err := url.Parse(dsn)
	if err != nil {
		return "", err
	}
	u.Host = address
	return u.String(), nil
}
