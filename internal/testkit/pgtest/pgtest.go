// Package pgtest gives tests real PostgreSQL servers. Only tests import it.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/chokepoint/chokepoint/internal/pglocal"
)

// shared is the test binary's one common server.
var shared struct {
	sync.Mutex
	server    *pglocal.Server
	databases int
}

// Main runs a package's tests, stops the shared server, and exits. Call it from
// TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if err := StopShared(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		code = 1
	}
	os.Exit(code)
}

// StopShared stops the shared server if it runs: for a TestMain that has more
// to do than Main does.
func StopShared() error {
	shared.Lock()
	defer shared.Unlock()
	server := shared.server
	if server == nil {
		return nil
	}
	shared.server = nil
	return server.Stop()
}

// Shared returns the package's server, which the first call starts. A test that
// changes or restarts a server takes its own from Server.
func Shared(t testing.TB) *pglocal.Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = start(t, pglocal.Options{})
	}
	return shared.server
}

// Database returns the DSN of a new, empty database on the shared server.
func Database(t testing.TB) string {
	t.Helper()
	server := Shared(t)
	shared.Lock()
	shared.databases++
	name := fmt.Sprintf("test_%d", shared.databases)
	shared.Unlock()
	dsn, err := server.CreateDatabase(context.Background(), name)
	if err != nil {
		t.Fatal(err)
	}
	return dsn
}

// Server starts a server that ends with the test.
func Server(t testing.TB, opts pglocal.Options) *pglocal.Server {
	t.Helper()
	return endWith(t, start(t, opts))
}

// Standby starts a streaming standby of primary that ends with the test.
func Standby(t testing.TB, primary *pglocal.Server, opts pglocal.StandbyOptions) *pglocal.Server {
	t.Helper()
	standby, err := primary.StartStandby(context.Background(), opts)
	if err != nil {
		t.Fatalf("start a standby: %v", err)
	}
	return endWith(t, standby)
}

func endWith(t testing.TB, server *pglocal.Server) *pglocal.Server {
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func start(t testing.TB, opts pglocal.Options) *pglocal.Server {
	t.Helper()
	server, err := pglocal.Start(context.Background(), opts)
	if err != nil {
		t.Fatalf("start PostgreSQL: %v", err)
	}
	return server
}
