package host

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// startAs runs a Python script under another name.
func startAs(t *testing.T, name, script string, args ...string) int {
	python, err := exec.Command(testtools.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	link := filepath.Join(t.TempDir(), name)
	if err != nil || os.Symlink(string(python), link) != nil {
		t.Fatalf("cannot name a program: %v", err)
	}
	child, err := proc.Start(proc.Command{Args: append([]string{link, "-c", "import os, socket, sys, time\n" + script}, args...), Stderr: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Stop(0) })
	// It starts as a shell.
	for p := (process{}); p.name != name; time.Sleep(time.Millisecond) {
		var alive bool
		if p, alive = readProcess(child.PID()); !alive {
			t.Fatalf("%s ended", name)
		}
	}
	return child.PID()
}

func programOf(c record.CPU, pid int) record.Program {
	if i := slices.IndexFunc(c.Programs, func(p record.Program) bool { return p.PID == pid }); i >= 0 {
		return c.Programs[i]
	}
	return record.Program{}
}

func TestAProgramHasItsWorkersAndItsEndedChildrenOnce(t *testing.T) {
	// Its connection keeps it on the list, however busy the machine is.
	database := acceptAll(t, "tcp", "127.0.0.1:0")
	o := observe(t, Config{DatabaseAddresses: []string{database}})
	master := startAs(t, "master", `
held = socket.create_connection(("127.0.0.1", sys.argv[1].split(":")[1]))
for _ in range(3):
    if os.fork() == 0:
        while time.process_time() < 0.15: pass
        os._exit(0)
    os.wait()
os.fork() and os.fork() and os.fork()
time.sleep(120)`, database)
	got := programOf(o.await("four processes", func(c record.CPU) bool { return len(programOf(c, master).Threads) == 4 }), master)
	var alive time.Duration
	for _, thread := range got.Threads {
		if alive += thread.Used; thread.TID != 0 || thread.Runs == 0 {
			t.Errorf("a thread is %+v", thread)
		}
	}
	if ended := got.Used - alive; got.Name != "master" || got.Processes != 4 || ended < 350*time.Millisecond || ended > 600*time.Millisecond {
		t.Errorf("three children used 450 ms, but %v is left of %+v", ended, got)
	}
}

// acceptAll stands for a database, and returns its address.
func acceptAll(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_, _ = conn.Read(make([]byte, 1))
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

// The scripts take addresses, each a host:port or a path.
const (
	connecting = `
def connect(to):
    if ":" in to: return socket.create_connection(to.split(":"))
    s = socket.socket(socket.AF_UNIX); s.connect(to); return s
`
	briefly = connecting + `
while True:
    try:
        with connect(sys.argv[1]): time.sleep(0.008)
    except OSError: pass
    time.sleep(0.001)`
	relaying = connecting + `
upstream = connect(sys.argv[1])
s = socket.create_server(sys.argv[2], family=socket.AF_UNIX)
held = []
while True: held = held[-9:] + [s.accept()]`
)

func TestBriefConnectionsMarkClientsAlsoBehindRelays(t *testing.T) {
	folder := t.TempDir()
	database, other := acceptAll(t, "tcp", "127.0.0.1:0"), acceptAll(t, "tcp", "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(database)
	socket := acceptAll(t, "unix", filepath.Join(folder, socketName+port))
	pooled, tapped := filepath.Join(folder, "p"), filepath.Join(folder, socketName+"1")

	want := map[int]string{
		startAs(t, "overtcp", briefly, database):          "true false",
		startAs(t, "overunix", briefly, socket):           "true false",
		startAs(t, "pgbouncer", relaying, socket, pooled): "false true",
		startAs(t, "pooled", briefly, pooled):             "true false",
		startAs(t, "standing", relaying, other, tapped):   "false true",
		startAs(t, "unrelated", briefly, other):           "false false",
	}
	o := observe(t, Config{DatabaseAddresses: []string{database, tapped}})
	o.await(fmt.Sprint("clients and relays as in ", want), func(c record.CPU) bool {
		for pid, marks := range want {
			if p := programOf(c, pid); fmt.Sprint(p.Client, p.Relay) != marks {
				return false
			}
		}
		return true
	})
}

func TestAServiceThatIsALauncherHasOnlyItsWorkers(t *testing.T) {
	harness := startAs(t, "harness", `
if os.fork() == 0: os.execvp("sleep", ["sleep", "120"])
os.fork()
time.sleep(120)`)
	members := func(launchers map[int]bool) int {
		return newForest(harness).read(scanFamily(), nil, launchers).Processes
	}
	for deadline := time.Now().Add(30 * time.Second); members(nil) != 3 || members(map[int]bool{harness: true}) != 2; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d processes in all, and %d as a launcher; want 3 and 2", members(nil), members(map[int]bool{harness: true}))
		}
	}
}
