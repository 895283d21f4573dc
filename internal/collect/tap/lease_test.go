package tap

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// The environment of the run that is to be killed.
const tapVariable, dsnVariable = "CHOKEPOINT_TEST_TAP", "CHOKEPOINT_TEST_DSN"

func TestRehearsalsEndWithARunThatIsKilled(t *testing.T) {
	if addr := os.Getenv(tapVariable); addr != "" {
		rehearseUntilKilled(t, addr, os.Getenv(dsnVariable))
		return
	}
	t.Parallel()
	dsn := pgtest.Database(t)
	addr, _ := stand(t, Config{Upstream: dsn})
	s := shopIn(&fixture{t: t, direct: dsn})
	tapped, err := redirect(dsn, addr)
	check(t, err)
	db := connect(t, tapped)

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), tapVariable+"="+addr, dsnVariable+"="+dsn)
	_, err = child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "rehearsing\n" {
		t.Fatalf("the run said %q", line)
	}
	teach(t, db, restock, 1, 1)
	teach(t, db, order, 1)
	execute(t, db, order, 1)
	execute(t, db, "BEGIN")
	execute(t, db, restock, 1, 1)

	check(t, child.Process.Kill())
	_ = child.Wait() // it was killed
	eventually(t, "the tap is free", func() bool {
		s.Handle, err = Open(t.Context(), Config{Listen: addr})
		return err == nil
	})
	t.Cleanup(func() { check(t, s.Close()) })
	if accounts, err := s.Rehearsed(); err != nil || len(accounts) != 0 || s.locked() {
		t.Errorf("the next run found %v (%v), or nothing was held back", accounts, err)
	}
	execute(t, db, "COMMIT")
	s.holds(1, 0)
	if !s.sell(db) {
		t.Error("the statement is still held back")
	}
	s.holds(2, 1)

	s.rehearse(rehearsal.LockLast, restock)
	teach(t, db, restock, 1, 1)
	s.sell(db)
	s.account(1, nil)
}

func rehearseUntilKilled(t *testing.T, addr, dsn string) {
	handle, err := Open(t.Context(), Config{Listen: addr})
	check(t, err)
	check(t, handle.Rehearse(rehearsalOf(t, dsn, rehearsal.LockLast, restock), rehearsalOf(t, dsn, rehearsal.Drop, order)))
	fmt.Println("rehearsing")
	_, _ = io.Copy(io.Discard, os.Stdin) // which ends with the parent
}
