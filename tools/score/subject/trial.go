package subject

// Trial is the change that `run --try` should measure. The fixed form makes
// exactly that change for real, and no other.
type Trial struct {
	Change Change `json:"change"`
	// Of is a pattern, which ignores case, for the change's statement, index or
	// setting; empty for any.
	Of     string `json:"of,omitempty"`
	Effect Effect `json:"effect,omitempty"`
}

// Change is a kind of fix that can be tried.
type Change string

// The changes. A Setting is a server's, a role's, a database's or a relation's.
const (
	LockLast Change = "lock-last"
	Drop     Change = "drop"
	Index    Change = "index"
	Setting  Change = "setting"
)

// Rehearsed reports whether it is the tap that tries it.
func (c Change) Rehearsed() bool { return c == LockLast || c == Drop }

// Effect is what comes of a change.
type Effect string

// The effects.
const (
	Helps Effect = ""
	// Futile can be made, and gains nothing.
	Futile Effect = "futile"
	// Impossible would alter what the service reads, so it has no fixed form.
	Impossible Effect = "impossible"
)
