// Package drivers owns one small service, written for each of three drivers
// that are not Go's. A request updates one row, inserts another and waits for a
// call, all in a transaction; the fix moves the update last. It must never
// consult the diagnosis.
//
// Each program reads DATABASE_URL, PORT, POOL, CALL_MS and UPDATE_LAST, and
// prints "ready" once it listens.
package drivers

import (
	"embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

//go:embed service.py service.cjs Service.java
var sources embed.FS

// Table has the row that every request wants, and Setup creates the tables.
const (
	Table = "stock"
	Setup = `CREATE TABLE stock (id int PRIMARY KEY, n bigint NOT NULL);
		INSERT INTO stock SELECT g, 1000000 FROM generate_series(1, 1000) g;
		CREATE TABLE sales (id bigserial PRIMARY KEY, n int NOT NULL);
		ANALYZE stock`
)

// Driver is the service in one language.
type Driver struct {
	Name   string
	source string
	// Interpreter is the command that runs a source file, or why there is none.
	Interpreter func() ([]string, error)
}

// All lists the drivers.
var All = []Driver{{"jdbc", "Service.java", java}, {"psycopg", "service.py", python}, {"node-postgres", "service.cjs", node}}

// Options are one form of the service.
type Options struct {
	DSN                string
	Port, Pool, CallMS int
	UpdateLast         bool
}

// Command writes the program into dir, and returns what runs it.
func (d Driver) Command(dir string, o Options) (args, env []string, err error) {
	if args, err = d.Interpreter(); err != nil {
		return nil, nil, err
	}
	source, err := sources.ReadFile(d.source)
	if err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, d.source)
	return append(args, path), []string{
		"DATABASE_URL=" + o.DSN, "PORT=" + strconv.Itoa(o.Port), "POOL=" + strconv.Itoa(o.Pool),
		"CALL_MS=" + strconv.Itoa(o.CallMS), "UPDATE_LAST=" + strconv.FormatBool(o.UpdateLast),
	}, os.WriteFile(path, source, 0o600)
}

func java() ([]string, error) {
	program, found := testtools.Find("java")
	jar, err := testtools.FindJDBC()
	if !found || err != nil {
		return nil, errors.New("there is no Java with PostgreSQL's driver")
	}
	// The quick compiler alone, so that the service is warm within a step.
	return []string{program, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jar}, nil
}

// python tries Debian's first, which need not be the first on the PATH.
func python() ([]string, error) {
	for _, program := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(program, "-c", "import psycopg").Run() == nil {
			return []string{program}, nil
		}
	}
	return nil, errors.New("there is no Python with psycopg")
}

func node() ([]string, error) {
	program, found := testtools.Find("node")
	modules, hasDriver := testtools.FindNodePath("pg")
	if !found || !hasDriver {
		return nil, errors.New("there is no Node.js with node-postgres")
	}
	return []string{"env", "NODE_PATH=" + modules, program}, nil
}
