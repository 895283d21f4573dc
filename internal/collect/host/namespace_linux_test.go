package host

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// apart returns the command that gives another its own PID and network namespaces.
func apart(t *testing.T, options ...string) []string {
	args := append([]string{"unshare", "--map-root-user", "--pid", "--net", "--fork", "--kill-child"}, options...)
	if output, err := exec.Command(args[0], append(args[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("NOT TESTED: this user cannot make namespaces: %v: %s", err, output)
	}
	return args
}

// contained starts a server's likeness in namespaces of its own, and returns what
// its backend would say of itself, and the backend's ID out here.
func contained(t *testing.T, name string) (n Node, outerPID int) {
	const script = `
import os, time
if os.fork() == 0: print(os.getpid(), time.time_ns(), os.readlink("/proc/self"), flush=True)
time.sleep(120)`
	python, err := exec.Command(testtools.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	link := filepath.Join(t.TempDir(), "postgres")
	read, write, pipeErr := os.Pipe()
	if err != nil || pipeErr != nil || os.Symlink(string(python), link) != nil {
		t.Fatalf("cannot name a program: %v, %v", err, pipeErr)
	}
	defer read.Close()
	child, err := proc.Start(proc.Command{Args: append(apart(t), link, "-c", script), Stdout: write})
	if write.Close(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Stop(0) })
	var started int64
	if _, err := fmt.Fscan(bufio.NewReader(read), &n.BackendPID, &started, &outerPID); err != nil {
		t.Fatal(err)
	}
	n.Name, n.Kind, n.BackendStarted = name, record.KindServer, time.Unix(0, started)
	return n, outerPID
}

func TestABackendIsKnownOnlyByItsOwnNamespacesID(t *testing.T) {
	first, outerPID := contained(t, "database-2")
	time.Sleep(2 * birthError)
	second, secondPID := contained(t, "database-3")
	if first.BackendPID != second.BackendPID {
		t.Fatalf("the backends' IDs differ: %d, %d", first.BackendPID, second.BackendPID)
	}
	o := observe(t, Config{Nodes: []Node{second, first}})
	c := o.now()
	for i, pid := range []int{secondPID, outerPID} {
		if len(c.Nodes) != 2 || !slices.Contains(o.nodes[i].forest.members(), pid) ||
			!slices.ContainsFunc(c.Nodes[i].Threads, func(t record.Thread) bool { return t.PID == first.BackendPID }) {
			t.Fatalf("the nodes are %+v; %s", c.Nodes, o.notices)
		}
	}
	if c := observe(t, Config{BackendPID: outerPID, BackendStarted: first.BackendStarted}).now(); c.Database != nil {
		t.Errorf("another host's backend %d passed for the process that has that ID here", outerPID)
	}
}

func TestAServerThatCouldBeAnotherIsNotChosen(t *testing.T) {
	for _, c := range []struct {
		candidates [][]int
		want       []int
	}{
		{[][]int{{7, 8}, {7}, {}}, []int{8, 7, 0}},
		{[][]int{{7, 8}, {7, 8}}, []int{0, 0}},
		{[][]int{{7}, {7}, {9}}, []int{0, 0, 9}},
	} {
		if got := assign(c.candidates); !slices.Equal(got, c.want) {
			t.Errorf("assign(%v) = %v, want %v", c.candidates, got, c.want)
		}
	}
}

func TestNothingOutsideItsOwnNamespacesIsTakenForANode(t *testing.T) {
	const variable = "HOST_TEST_OUTSIDE"
	var outside Config
	var started int64
	if _, err := fmt.Sscan(os.Getenv(variable), &outside.BackendPID, &started, &outside.Target); err == nil {
		outside.BackendStarted = time.Unix(0, started)
		o := observe(t, outside)
		if c := o.now(); c.Database != nil || c.Service != nil || len(c.Programs) > 0 || c.Generator.Used <= 0 {
			t.Errorf("from within, the reading is %+v", c)
		}
		return
	}
	n, _ := contained(t, "")
	_, address := startPreFork(t, testtools.Program(t, "python3"))
	t.Setenv(variable, strconv.Itoa(n.BackendPID)+" "+strconv.FormatInt(n.BackendStarted.UnixNano(), 10)+" "+address)
	// Without a /proc of its own it can read every process, but by the wrong IDs.
	for _, options := range [][]string{nil, {"--mount-proc"}} {
		args := append(apart(t, options...), os.Args[0], "-test.run=^"+t.Name()+"$")
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Errorf("with %v: %v\n%s", options, err, output)
		}
	}
}
