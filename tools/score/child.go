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

	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// childCommand is the hidden sub-command by which the scorer runs itself as a
// case's service or background client, so that each has its own CPU time. A
// child reads DATABASE_URL, LISTEN_IP, PORT and BACKGROUND_URL, and writes its
// news to stdout.
const childCommand = "child"

// The jobs of a child, and its news.
const (
	serviceJob    = "service"
	backgroundJob = "background"
	readyNews     = "ready"
	crowdedNews   = "crowded"
)

// formName finds the same form again in another process.
type formName struct {
	set      string
	seed     uint64
	caseName string
	form     subject.Form
}

func (n formName) find() (faults.Form, error) {
	cases, err := faults.Set(n.set, n.seed)
	if err != nil {
		return faults.Form{}, err
	}
	i := slices.IndexFunc(cases, func(c faults.Case) bool { return c.Name == n.caseName })
	switch {
	case i >= 0 && n.form == subject.Broken:
		return cases[i].Broken, nil
	case i >= 0 && n.form == subject.Fixed:
		return cases[i].Fixed, nil
	}
	return faults.Form{}, fmt.Errorf("%s has no %s case named %q", n.set, n.form, n.caseName)
}

// command is the one that runs a job of the form.
func (n formName) command(job string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, childCommand, job, n.set, strconv.FormatUint(n.seed, 10), n.caseName, string(n.form)}, err
}

// startChild returns once the child is ready.
func startChild(ctx context.Context, on host, job string, n formName, env ...string) (*process, error) {
	args, err := n.command(job)
	if err != nil {
		return nil, err
	}
	p, err := startProcess("the "+job, on.command(args...), append(env, "LISTEN_IP="+on.ip))
	if err != nil {
		return nil, err
	}
	return p, p.awaitNews(ctx, readyNews)
}

func runChild(ctx context.Context, args []string, stdout io.Writer) error {
	if len(args) != 5 || (args[0] != serviceJob && args[0] != backgroundJob) {
		return fmt.Errorf("usage: %s service|background SET SEED CASE broken|fixed", childCommand)
	}
	seed, err := strconv.ParseUint(args[2], 10, 64)
	if err != nil {
		return fmt.Errorf("read the seed: %w", err)
	}
	form, err := formName{set: args[1], seed: seed, caseName: args[3], form: subject.Form(args[4])}.find()
	if err != nil {
		return err
	}
	dsn := os.Getenv("DATABASE_URL")
	if dsn == "" {
		return fmt.Errorf("the %s needs DATABASE_URL", args[0])
	}
	if args[0] == backgroundJob {
		return form.RunBackground(ctx, faults.Logins{Service: dsn, Background: os.Getenv("BACKGROUND_URL")},
			func() { fmt.Fprintln(stdout, readyNews) })
	}
	return serve(ctx, form, dsn, stdout)
}

func serve(ctx context.Context, form faults.Form, dsn string, stdout io.Writer) error {
	port, err := strconv.Atoi(os.Getenv("PORT"))
	if err != nil {
		return fmt.Errorf("read PORT: %w", err)
	}
	service, err := form.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer service.Close()
	listener, err := net.Listen("tcp", host{ip: os.Getenv("LISTEN_IP")}.address(port))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: withMetrics(service), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	fmt.Fprintln(stdout, readyNews)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	for crowded := service.Crowded; ; crowded = nil {
		select {
		case <-crowded:
			fmt.Fprintln(stdout, crowdedNews)
		case err := <-served:
			return err
		case err := <-service.Failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}
