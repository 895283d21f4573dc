// Package rehearsal acts out a change to a service's code that has not been
// made: it holds a statement back until COMMIT, or answers it from memory. It
// is the only part of the tap that changes the stream, and a connection passes
// through it only while a rehearsal is in force for its role and database.
//
// It owns no socket and reads no clock. The values and replies that it keeps
// stay in memory, and nothing but counts leaves it.
package rehearsal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Kind is a change that can be acted out.
type Kind string

// The kinds, spelled as a result spells them.
const (
	LockLast Kind = "lock-last" // send the statement just before COMMIT
	Drop     Kind = "drop"      // answer it without the server
	Cheap    Kind = "cheap"     // the same, after an empty round trip
)

// Lessons is how many real replies a rehearsal waits for before it first answers.
const Lessons = 8

// maxInForce bounds the list, and with it the memory of replies.
const maxInForce = 16

// Login is the role and the database that a connection named when it was opened.
type Login struct {
	Role     string `json:"role"`
	Database string `json:"database"`
}

// Rehearsal is a change to one statement, on the connections of one Login.
type Rehearsal struct {
	Kind      Kind               `json:"kind"`
	Statement record.StatementID `json:"statement"`
	Login
}

// Check says why a list cannot be put in force.
func Check(list []Rehearsal) error {
	if len(list) > maxInForce {
		return fmt.Errorf("%d rehearsals were asked for at once, and the tap takes %d", len(list), maxInForce)
	}
	for i, r := range list {
		switch {
		case r.Kind != LockLast && r.Kind != Drop && r.Kind != Cheap:
			return fmt.Errorf("%q is not a kind of rehearsal: use %s, %s or %s", r.Kind, LockLast, Drop, Cheap)
		case r.Statement == 0:
			return errors.New("a rehearsal needs a statement")
		case r.Role == "" || r.Database == "":
			return errors.New("a rehearsal needs the role and the database of the service's connections")
		case slices.ContainsFunc(list[:i], func(o Rehearsal) bool { return o.Statement == r.Statement && o.Login == r.Login }):
			return errors.New("a statement can be in only one rehearsal at a time")
		}
	}
	return nil
}
