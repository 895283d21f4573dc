//go:build unix

// These tests drive the real binary, against real PostgreSQL and the service in
// service_test.go. They assert exit codes, messages, files and counts, and never
// a speed, so that they hold on an overloaded machine.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// binary is the program under test, built once.
var binary string

func TestMain(m *testing.M) {
	if pids := os.Getenv(serviceVariable); pids != "" {
		fmt.Fprintln(os.Stderr, serveAsChild(pids))
		os.Exit(1)
	}
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "chokepoint-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "chokepoint")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("go build: %w\n%s", err, output)
	}
	// The tests mostly wait for steps to end, so more can run than there are
	// cores. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "4"); err != nil {
		return 0, err
	}
	return m.Run(), pgtest.StopShared()
}
