// Command specs imports the OpenAPI files that real applications serve, and
// sends each request that is switched on to that application. It exits 1 if
// too few succeed.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/apps"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// leastShare of the requests must succeed with only a token added. With keys
// given, the share says more of the application's content than of the import.
const leastShare = 0.75

func main() {
	binary := flag.String("bin", "./chokepoint", "the chokepoint to check")
	keep := flag.String("keep", "", "leave the specs and scenarios in this `folder`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *keep)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "specs:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary, dir string) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "chokepoint-specs-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	server, err := pglocal.Start(ctx, pglocal.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	var failures []error
	for _, app := range apps.WithSpecs() {
		if obstacle := app.Obstacle(); obstacle != "" {
			return errors.New(obstacle)
		}
		admin, err := server.CreateDatabase(ctx, app.Name)
		if err != nil {
			return err
		}
		failures = append(failures, app.Serve(ctx, subject.Place{Dir: dir, Admin: admin, Server: server}, func(target, token string) error {
			c := check{binary: binary, spec: filepath.Join(dir, app.Name+".json"), env: []string{"TARGET=" + target, "TOKEN=" + token}}
			if err := download(ctx, target+app.SpecPath, c.spec); err != nil {
				return err
			}
			share, err := c.try(ctx, app.Name, nil)
			if err == nil {
				_, err = c.try(ctx, app.Name+" with keys", app.Params)
			}
			if err == nil && share < leastShare {
				err = fmt.Errorf("%s: fewer than %.0f%% of the requests succeed", app.Name, 100*leastShare)
			}
			return err
		}))
	}
	return errors.Join(failures...)
}

func download(ctx context.Context, address, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// check runs the binary against one application, in no other environment than env.
type check struct {
	binary, spec string
	env          []string
}

func (c check) command(ctx context.Context, args ...string) (stdout []byte, stderr string, err error) {
	var out, log bytes.Buffer
	err = proc.Run(ctx, proc.Command{Args: append([]string{c.binary}, args...), Env: c.env, CleanEnv: true, Stdout: &out, Stderr: &log})
	return out.Bytes(), log.String(), err
}

var importedCount = regexp.MustCompile(`Requests imported: (\d+)`)

// try returns the share of the requests that are switched on and succeed. They
// are sent twice, and the second time counts, since a load repeats them.
func (c check) try(ctx context.Context, name string, params []string) (float64, error) {
	args := []string{"import", c.spec}
	for _, param := range params {
		args = append(args, "--param", param)
	}
	scenario, said, err := c.command(ctx, args...)
	if err != nil {
		return 0, fmt.Errorf("import %s: %w: %s", name, err, said)
	}
	path := filepath.Join(filepath.Dir(c.spec), strings.ReplaceAll(name, " ", "-")+".yaml")
	if err := os.WriteFile(path, scenario, 0o600); err != nil {
		return 0, err
	}
	var sent result.Check
	for range 2 {
		sent = result.Check{}
		// It exits 1 if any request fails.
		if out, log, err := c.command(ctx, "run", path, "--check", "--json"); json.Unmarshal(out, &sent) != nil || len(sent.Replies) == 0 {
			return 0, errors.Join(fmt.Errorf("run %s: %s", name, log), err)
		}
	}
	var failed []string
	for _, reply := range sent.Replies {
		if reply.Error != "" {
			failed = append(failed, fmt.Sprintf("  %s: %.160s\n", reply.Name, reply.Error))
		}
	}
	on, good := len(sent.Replies), len(sent.Replies)-len(failed)
	share := float64(good) / float64(on)
	fmt.Printf("%s: %s operations, %d switched on, %d succeed (%.0f%%)\n%s",
		name, importedCount.FindStringSubmatch(said)[1], on, good, 100*share, strings.Join(failed, ""))
	return share, nil
}
