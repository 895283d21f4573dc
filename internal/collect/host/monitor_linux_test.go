package host

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

type observer struct {
	*Monitor
	t       *testing.T
	mu      sync.Mutex
	last    record.CPU
	notices string
}

func observe(t *testing.T, config Config) *observer {
	o := &observer{t: t}
	o.Monitor = Start(config, func(r record.Record) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if r.CPU != nil {
			o.last = *r.CPU
		} else {
			o.notices += r.Notice.Text
		}
	})
	t.Cleanup(o.Stop)
	return o
}

func (o *observer) now() record.CPU {
	o.Read()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.last
}

func (o *observer) await(what string, wanted func(record.CPU) bool) record.CPU {
	o.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		c := o.now()
		if wanted(c) {
			return c
		}
		if time.Now().After(deadline) {
			o.t.Fatalf("never saw %s: database %+v, service %+v, command %+v, programs %+v; %s", what, c.Database, c.Service, c.Command, c.Programs, o.notices)
		}
	}
}

// preFork listens, reaps a child that used 200 ms, forks two workers and prints its port.
const preFork = `
import os, socket, time
s = socket.create_server(("127.0.0.1", 0))
if os.fork() == 0:
    while time.process_time() < 0.2: pass
    os._exit(0)
os.wait()
if os.fork() and os.fork(): print(s.getsockname()[1], flush=True)
time.sleep(120)`

func startPreFork(t *testing.T, python string) (server *proc.Process, address string) {
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	defer write.Close()
	if server, err = proc.Start(proc.Command{Args: []string{python, "-c", preFork}, Stdout: write}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Stop(0) })
	_ = read.SetReadDeadline(time.Now().Add(30 * time.Second))
	port, err := bufio.NewReader(read).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return server, "127.0.0.1:" + strings.TrimSpace(port)
}

func TestAPreForkServerIsFoundByItsPort(t *testing.T) {
	server, address := startPreFork(t, testtools.Program(t, "python3"))
	o := observe(t, Config{Target: "http://ann:pw@" + address + "/path"})
	alive := o.await("three processes and the exited child's time", func(c record.CPU) bool {
		return c.Service != nil && c.Service.Processes == 3 && c.Service.Used >= 180*time.Millisecond
	})
	if alive.Cores <= 0 || alive.Busy <= 0 || alive.Generator.Used <= 0 || alive.Service.Cores <= 0 || alive.Database != nil {
		t.Errorf("reading = %+v", alive)
	}

	server.Stop(0)
	if ended := o.await("the end", func(c record.CPU) bool { return c.Service.Processes == 0 }); ended.Service.Used < alive.Service.Used {
		t.Errorf("the service's time fell from %s to %s", alive.Service.Used, ended.Service.Used)
	}
}

func TestATreeStopsWhereAnotherBegins(t *testing.T) {
	server, _ := startPreFork(t, testtools.Program(t, "python3"))
	root, _ := readProcess(server.PID())
	worker := new(family).children(server.PID(), root)[0]
	o := observe(t, Config{ServicePIDs: []int{server.PID()}})
	o.WatchCommand(worker)
	if c := o.now(); c.Service.Processes != 2 || c.Command.Processes != 1 {
		t.Errorf("service %+v, command %+v", c.Service, c.Command)
	}
}

func TestWhatIsNotTheServiceIsSaid(t *testing.T) {
	// A process goes by the name under which it was started.
	python, err := exec.Command(testtools.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	socat := filepath.Join(t.TempDir(), "socat")
	if err != nil || os.Symlink(string(python), socat) != nil {
		t.Fatalf("cannot name a forwarder: %v", err)
	}
	_, forwarded := startPreFork(t, socat)
	own, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	for target, says := range map[string]string{
		forwarded:           "belongs to socat",
		own.Addr().String(): "same process",
		strings.Replace(forwarded, "127.0.0.1", "127.0.0.2", 1): "no process",
		"https://203.0.113.77": "does not run on this host",
	} {
		if o := observe(t, Config{Target: target}); o.now().Service != nil || !strings.Contains(o.notices, says) {
			t.Errorf("%s: service %+v, notices %q", target, o.now().Service, o.notices)
		}
	}
}

func TestTheDatabaseIsVerifiedAndFollowedThroughARestart(t *testing.T) {
	server := pgtest.Server(t, pglocal.Options{})
	connect := func() (*pgx.Conn, Config) {
		conn, err := pgx.Connect(t.Context(), server.DSN("postgres"))
		if err != nil {
			t.Fatal(err)
		}
		var c Config
		if err := conn.QueryRow(t.Context(), "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()").Scan(&c.BackendPID, &c.BackendStarted); err != nil {
			t.Fatal(err)
		}
		return conn, c
	}
	conn, config := connect()
	for _, impostor := range []Config{
		{BackendPID: config.BackendPID, BackendStarted: config.BackendStarted.Add(-time.Hour)},
		{BackendPID: os.Getpid(), BackendStarted: time.Now()},
	} {
		if o := observe(t, impostor); o.now().Database != nil || !strings.Contains(o.notices, "not visible") {
			t.Errorf("%+v passed for the database", impostor)
		}
	}

	o := observe(t, config)
	for range 2 {
		before := o.await("the database", func(c record.CPU) bool { return c.Database != nil && c.Database.Processes > 3 }).Database.Used
		for used := time.Duration(0); used < 200*time.Millisecond; used, _ = ProcessCPU(config.BackendPID) {
			if _, err := conn.Exec(t.Context(), "SELECT count(*) FROM generate_series(1, 50000)"); err != nil {
				t.Fatal(err)
			}
		}
		_ = conn.Close(t.Context())
		for running := true; running; _, running = ProcessCPU(config.BackendPID) {
			time.Sleep(5 * time.Millisecond)
		}
		o.await("the exited backend's time", func(c record.CPU) bool { return c.Database.Used-before >= 100*time.Millisecond })
		if err := server.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		conn, config = connect()
	}
	_ = conn.Close(t.Context())
}

func TestIsLocal(t *testing.T) {
	for name, want := range map[string]bool{"localhost": true, "127.8.0.1": true, "[::1]": true, "0.0.0.0": true, "203.0.113.77": false, "2001:db8::1": false} {
		if got := IsLocal(t.Context(), name); got != want {
			t.Errorf("IsLocal(%s) = %t", name, got)
		}
	}
}
