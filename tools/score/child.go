package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

// childCommand is the hidden sub-command by which the scorer runs itself as a
// case's service or background client, so that each has its own CPU time. A
// child reads DATABASE_URL and PORT, and writes to stdout once it is ready.
const childCommand = "child"

// The jobs of a child, and the forms of a case.
const (
	serviceJob    = "service"
	backgroundJob = "background"
	brokenForm    = "broken"
	fixedForm     = "fixed"
)

// formName finds the same form again in another process.
type formName struct {
	set      string
	seed     uint64
	caseName string
	form     string
}

func (n formName) find() (faults.Form, error) {
	cases, err := faults.Set(n.set, n.seed)
	if err != nil {
		return faults.Form{}, err
	}
	i := slices.IndexFunc(cases, func(c faults.Case) bool { return c.Name == n.caseName })
	switch {
	case i >= 0 && n.form == brokenForm:
		return cases[i].Broken, nil
	case i >= 0 && n.form == fixedForm:
		return cases[i].Fixed, nil
	}
	return faults.Form{}, fmt.Errorf("%s has no %s case named %q", n.set, n.form, n.caseName)
}

// startChild returns once the child is ready.
func startChild(ctx context.Context, job string, n formName, env ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var stdout proc.Tail
	args := []string{self, childCommand, job, n.set, strconv.FormatUint(n.seed, 10), n.caseName, n.form}
	p, err := startProcess("the "+job, args, env, &stdout)
	if err != nil {
		return nil, err
	}
	return p, p.await(ctx, func() bool { return stdout.String() != "" })
}

func runChild(ctx context.Context, args []string, stdout io.Writer) error {
	if len(args) != 5 || (args[0] != serviceJob && args[0] != backgroundJob) {
		return fmt.Errorf("usage: %s service|background SET SEED CASE broken|fixed", childCommand)
	}
	seed, err := strconv.ParseUint(args[2], 10, 64)
	if err != nil {
		return fmt.Errorf("read the seed: %w", err)
	}
	form, err := formName{set: args[1], seed: seed, caseName: args[3], form: args[4]}.find()
	if err != nil {
		return err
	}
	dsn := os.Getenv("DATABASE_URL")
	if dsn == "" {
		return fmt.Errorf("the %s needs DATABASE_URL", args[0])
	}
	ready := func() { fmt.Fprintln(stdout, "ready") }
	if args[0] == backgroundJob {
		return form.RunBackground(ctx, dsn, ready)
	}
	return serve(ctx, form, dsn, ready)
}

func serve(ctx context.Context, form faults.Form, dsn string, ready func()) error {
	port, err := strconv.Atoi(os.Getenv("PORT"))
	if err != nil {
		return fmt.Errorf("read PORT: %w", err)
	}
	service, err := form.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer service.Close()
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: service, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	ready()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
