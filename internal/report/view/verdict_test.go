package view

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestAFindingSaysEachThingOnce(t *testing.T) {
	f := result.Finding{
		Kind: result.JIT, Suspected: true, Evidence: []string{"Suspected: It compiles."},
		Advice: "Turn it off. Run: SET a = 1; SET b = 2;", SQL: "SET a = 1;\nSET b = 2;",
	}
	if line, try := Finding(f), Try(f); line != "suspected jit: It compiles." || try != "Turn it off." {
		t.Errorf("got %q and %q", line, try)
	}
	if f.SQL = ""; Try(f) != f.Advice {
		t.Errorf("SQL that is shown nowhere else was dropped: %q", Try(f))
	}
}
