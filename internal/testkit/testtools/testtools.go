// Package testtools finds the real programs that tests and benchmarks drive,
// where scripts/install-test-tools puts them. The product never imports it.
package testtools

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Dir returns the tools folder: CHOKEPOINT_TOOLS, or the installer's default.
func Dir() string {
	if dir := os.Getenv("CHOKEPOINT_TOOLS"); dir != "" {
		return dir
	}
	return fmt.Sprintf("/var/tmp/chokepoint-tools-%d", os.Getuid())
}

// Find looks for a program on PATH, in sbin and in the tools folder.
func Find(name string) (string, bool) {
	installed, _ := filepath.Glob(filepath.Join(Dir(), "*", "bin", name))
	places := append([]string{name, filepath.Join("/usr/sbin", name), filepath.Join(Dir(), "bin", name)}, installed...)
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path, true
		}
	}
	return "", false
}

// Program returns the path of a program, and fails the test if it is missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, ok := Find(name)
	if !ok {
		t.Fatalf("%s is not installed; `make test` installs it", name)
	}
	return path
}

// Optional returns the path of a program that neither apt nor Go supplies, and
// skips the test if it is missing. `make test` ends with a list of such skips.
func Optional(t testing.TB, name string) string {
	t.Helper()
	path, ok := Find(name)
	if !ok {
		t.Skipf("NOT TESTED: %s is not installed; with micromamba on the PATH, `make test` installs it from conda-forge", name)
	}
	return path
}

// FindNodePath looks for the folder that holds a module of Node.js, npm's or Debian's.
func FindNodePath(module string) (string, bool) {
	for _, dir := range []string{filepath.Join(Dir(), "node", "node_modules"), "/usr/share/nodejs"} {
		if _, err := os.Stat(filepath.Join(dir, module)); err == nil {
			return dir, true
		}
	}
	return "", false
}

// NodePath returns that folder, and skips the test if there is none.
func NodePath(t testing.TB, module string) string {
	t.Helper()
	dir, ok := FindNodePath(module)
	if !ok {
		t.Skipf("NOT TESTED: Node.js has no module %s; with npm's registry in reach, `make test` installs it", module)
	}
	return dir
}

// FindJDBC looks for PostgreSQL's JDBC driver: CHOKEPOINT_JDBC, or Debian's.
func FindJDBC() (string, error) {
	path := cmp.Or(os.Getenv("CHOKEPOINT_JDBC"), "/usr/share/java/postgresql.jar")
	_, err := os.Stat(path)
	return path, err
}

// JDBC returns that driver's path, and fails the test if it is missing.
func JDBC(t testing.TB) string {
	t.Helper()
	path, err := FindJDBC()
	if err != nil {
		t.Fatalf("the JDBC driver is missing (%v); `make test` installs it, or set CHOKEPOINT_JDBC", err)
	}
	return path
}
