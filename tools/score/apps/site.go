package apps

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

const stopGrace = time.Second

// site is the folder and the processes of one form.
type site struct {
	place subject.Place
	admin *url.URL
	// database is the application's way to its database: see route.
	database *url.URL

	// user runs the programs, several of which refuse to run as root.
	user   *proc.User
	folder *proc.TempDir
	// home is the user's own part of folder.
	home  string
	parts []*part
}

// part is a process that stays up while a form runs.
type part struct {
	name    string
	process *proc.Process
	output  proc.Tail
}

func newSite(place subject.Place) (*site, error) {
	admin, err := url.Parse(place.Admin)
	if err != nil {
		return nil, err
	}
	s := &site{place: place, admin: admin, user: proc.Unprivileged()}
	s.database = s.login(serviceRole)
	if s.folder, err = proc.NewTempDir("chokepoint-app-", s.user); err != nil {
		return nil, err
	}
	s.home = filepath.Join(s.folder.Path, "home")
	if err := errors.Join(os.Mkdir(s.home, 0o700), s.user.Give(s.home)); err != nil {
		return nil, errors.Join(err, s.folder.Remove())
	}
	return s, nil
}

func (s *site) path(name string) string { return filepath.Join(s.home, name) }

func (s *site) write(name, text string) error { return s.user.WriteFile(s.path(name), []byte(text)) }

// command runs in the site's folder, and sees nothing of the caller's
// environment, whose settings could point a program at a real database.
func (s *site) command(env []string, args ...string) proc.Command {
	return proc.Command{
		Args: args, Dir: s.home, User: s.user, CleanEnv: true,
		Env: append([]string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + s.home, "TMPDIR=" + s.home}, env...),
	}
}

// run runs commands to their ends, one after another.
func run(ctx context.Context, commands ...proc.Command) error {
	for _, c := range commands {
		var output proc.Tail
		c.Stdout, c.Stderr = &output, &output
		if err := proc.Run(ctx, c); err != nil {
			return fmt.Errorf("run %s: %w%s", filepath.Base(c.Args[0]), err, &output)
		}
	}
	return nil
}

func (s *site) start(c proc.Command) (err error) {
	p := &part{name: filepath.Base(c.Args[0])}
	c.Stdout, c.Stderr = &p.output, &p.output
	if p.process, err = proc.Start(c); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	s.parts = append(s.parts, p)
	return nil
}

// listen starts a server, and waits until it accepts connections.
func (s *site) listen(ctx context.Context, address string, c proc.Command) error {
	if err := s.start(c); err != nil {
		return err
	}
	return s.await(ctx, address)
}

// await waits for a listener at a TCP address, or at a Unix socket's path.
func (s *site) await(ctx context.Context, address string) error {
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	for {
		if conn, err := net.DialTimeout(network, address, time.Second); err == nil {
			return conn.Close()
		}
		if err := s.checkAlive(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w%s", address, ctx.Err(), s.output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *site) checkAlive() error {
	for _, p := range s.parts {
		select {
		case <-p.process.Done():
			return fmt.Errorf("%s ended too soon%s", p.name, &p.output)
		default:
		}
	}
	return nil
}

// output is the end of what each part has printed.
func (s *site) output() string {
	var all strings.Builder
	for _, p := range s.parts {
		all.WriteString(p.output.String())
	}
	return all.String()
}

func (s *site) stop() error {
	err := s.checkAlive()
	for _, p := range slices.Backward(s.parts) {
		p.process.Stop(stopGrace)
	}
	return errors.Join(err, s.folder.Remove())
}

// freeAddress returns an address on loopback that nothing listens on.
func freeAddress() (string, error) {
	port, err := proc.FreePort()
	return fmt.Sprintf("127.0.0.1:%d", port), err
}
