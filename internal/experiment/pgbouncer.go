package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	bouncerPatience = 30 * time.Second
	// bouncerGrace is short because a newer PgBouncer answers SIGTERM by waiting
	// for its clients, and it has nothing to save.
	bouncerGrace = 500 * time.Millisecond
)

// bouncerProgram is the installed PgBouncer.
type bouncerProgram struct {
	path, version string
	// keepsPrepared is set if it carries prepared statements across transactions.
	keepsPrepared bool
}

var bouncerVersion = regexp.MustCompile(`(?i)pgbouncer (?:version )?((\d+)\.(\d+)\S*)`)

func findBouncer(ctx context.Context) (*bouncerProgram, error) {
	places := []string{"pgbouncer", "/usr/sbin/pgbouncer", "/usr/local/sbin/pgbouncer"}
	if chosen := os.Getenv("CHOKEPOINT_PGBOUNCER"); chosen != "" {
		places = []string{chosen}
	}
	for _, place := range places {
		path, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		output, _ := exec.CommandContext(ctx, path, "--version").Output()
		if match := bouncerVersion.FindStringSubmatch(string(output)); match != nil {
			major, _ := strconv.Atoi(match[2])
			minor, _ := strconv.Atoi(match[3])
			return &bouncerProgram{absolute(path), match[1], major > 1 || minor >= 21}, nil
		}
	}
	return nil, errors.New("PgBouncer is not installed; install the package pgbouncer, or set CHOKEPOINT_PGBOUNCER to the program")
}

// bouncer is a running PgBouncer.
type bouncer struct {
	dsn     string // the service's DSN, by way of it
	startUp *startUp
	process *proc.Process
	dir     *proc.TempDir
}

// start puts a PgBouncer on loopback before the database at address. All
// that it logs has reached watcher by the time that it has stopped.
func (p *bouncerProgram) start(ctx context.Context, address string, pool scenario.PgBouncer, startUp *startUp, watcher io.Writer) (_ *bouncer, err error) {
	upstream, err := parseDatabase(address)
	if err != nil {
		return nil, err
	}
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	user := proc.Unprivileged()
	b := &bouncer{startUp: startUp}
	if b.dsn, err = dsn.Redirect(address, fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
		return nil, err
	}
	if b.dir, err = proc.NewTempDir("chokepoint-pgbouncer-", user); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.stop()
		}
	}()
	files, err := p.configFiles(b.dir.Path, upstream, port, pool, startUp)
	for name, content := range files {
		err = errors.Join(err, user.WriteFile(filepath.Join(b.dir.Path, name), content))
	}
	if err != nil {
		return nil, fmt.Errorf("configure PgBouncer: %w", err)
	}
	// PgBouncer keeps the password in memory, so it need not stay on disk.
	defer os.Remove(filepath.Join(b.dir.Path, bouncerUsersFile))

	var log proc.Tail
	output := io.MultiWriter(&log, watcher)
	if b.process, err = proc.Start(proc.Command{
		Args: []string{p.path, filepath.Join(b.dir.Path, bouncerConfigFile)}, Dir: b.dir.Path, User: user, Stdout: output, Stderr: output,
	}); err != nil {
		return nil, err
	}
	if err := b.awaitReady(ctx, port); err != nil {
		return nil, fmt.Errorf("PgBouncer did not start: %w%s", err, &log)
	}
	return b, nil
}

// awaitReady waits for the port, and then for a query to get through.
func (b *bouncer) awaitReady(ctx context.Context, port int) error {
	ctx, cancel := context.WithTimeout(ctx, bouncerPatience)
	defer cancel()
	_, err := poll(ctx, bouncerPatience, func() (bool, error) {
		select {
		case <-b.process.Done():
			return true, cmp.Or(b.process.Err(), errors.New("it exited"))
		default:
		}
		conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if err != nil {
			return false, err
		}
		return true, conn.Close()
	})
	if err != nil {
		return err
	}
	return b.verify(ctx)
}

// verify checks that a query gets through, and finds the service's settings.
func (b *bouncer) verify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bouncerPatience)
	defer cancel()
	through, err := parseDatabase(b.dsn)
	if err != nil {
		return err
	}
	delete(through.config.RuntimeParams, "options") // whether the service sends them is yet to be seen
	return b.startUp.verify(ctx, through)
}

func (b *bouncer) stop() {
	if b.process != nil {
		b.process.Stop(bouncerGrace)
	}
	_ = b.dir.Remove()
}
