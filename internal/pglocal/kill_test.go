//go:build unix

package pglocal

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// TestMain lets the test binary play a program that gets killed.
func TestMain(m *testing.M) {
	if os.Getenv("PGLOCAL_TEST_OWNER") == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(s.dir.Path, s.DSN("postgres"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestAKilledOwnerLeavesNoServerAndNoFolder(t *testing.T) {
	t.Parallel()
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), "PGLOCAL_TEST_OWNER=1"), os.Stderr
	stdout, _ := owner.StdoutPipe()
	stdin, _ := owner.StdinPipe()
	defer stdin.Close()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	var dir, dsn string
	if _, err := fmt.Fscanln(stdout, &dir, &dsn); err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())

	_ = owner.Process.Kill()
	_ = owner.Wait()
	if _, err := conn.Exec(t.Context(), "SELECT pg_sleep(60)"); err == nil {
		t.Error("a backend outlived its owner")
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
}
