package result

// Trial is a fix in a form that can be tried. Either Obstacle is set, or one of
// the changes.
type Trial struct {
	// Obstacle says why it cannot be tried, in a sentence.
	Obstacle string `json:"obstacle,omitempty"`

	// Node is the server that the change is made on, or whose tap makes it.
	Node string `json:"node,omitempty"`
	// Indexes are CREATE INDEX CONCURRENTLY statements.
	Indexes []string `json:"indexes,omitempty"`
	// Settings are by name. They are set for Role, or Database, or else the server.
	Settings map[string]string `json:"settings,omitempty"`
	Role     string            `json:"role,omitempty"`
	Database string            `json:"database,omitempty"`
	// Storage holds options by table or index, and by name.
	Storage map[string]map[string]string `json:"storage,omitempty"`
	// Replicas is a factor on their number.
	Replicas float64 `json:"replicas,omitempty"`
	// Pooler puts one before the database.
	Pooler    bool       `json:"pooler,omitempty"`
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
}

// RehearsalKind names a change to the service's code that the tap can act out.
type RehearsalKind string

// The kinds of rehearsal.
const (
	LockLast RehearsalKind = "lock-last"
	Drop     RehearsalKind = "drop"
	Cheap    RehearsalKind = "cheap"
)

// Rehearsal is such a change to one statement, given by its text without literals.
type Rehearsal struct {
	Kind      RehearsalKind `json:"kind"`
	Statement string        `json:"statement"`
}
