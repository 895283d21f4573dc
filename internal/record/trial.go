package record

import "time"

// Trial is a record of --try. Nothing that is measured while a fix is tried is
// recorded in any other way, so a release that knows no trials sees only the run
// before them.
type Trial struct {
	// Stage counts the changes that were being kept in force.
	Stage int `json:"stage"`

	// At most one of these is set; with none, the record only says that trying began.

	// Seen is a record of the run that diagnoses the system again at this stage.
	Seen    *Record  `json:"seen,omitempty"`
	Attempt *Attempt `json:"attempt,omitempty"`
	// Kept is the change that stays in force from here on.
	Kept *Change `json:"kept,omitempty"`
}

// Change is a change as it was asked for; see result.Trial.
type Change struct {
	Node     string                       `json:"node,omitempty"`
	Indexes  []string                     `json:"indexes,omitempty"`
	Settings map[string]string            `json:"settings,omitempty"`
	Role     string                       `json:"role,omitempty"`
	Database string                       `json:"database,omitempty"`
	Storage  map[string]map[string]string `json:"storage,omitempty"`
	Replicas float64                      `json:"replicas,omitempty"`
	Pooler   bool                         `json:"pooler,omitempty"`
	// Rehearsal is its kind, and Statement the text that it acts on.
	Rehearsal string `json:"rehearsal,omitempty"`
	Statement string `json:"statement,omitempty"`
}

// Attempt is all that came of trying one change.
type Attempt struct {
	Change Change `json:"change"`
	// Obstacle says why it was not measured, or not to the end, in a sentence.
	Obstacle string `json:"obstacle,omitempty"`
	// How says what was done, and Variant is that as a scenario's YAML.
	How     string `json:"how,omitempty"`
	Variant string `json:"variant,omitempty"`

	// Rate is the requests a second that a fixed rate asks for, or 0.
	Rate   float64 `json:"rate,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
	// RestStatements passed the taps each second while there was no load.
	RestStatements float64 `json:"rest_statements,omitempty"`
}

// Block is a stretch of load with the change, or without it.
type Block struct {
	Changed bool    `json:"changed,omitempty"`
	Rounds  []Round `json:"rounds"`
	// OK and Errors count the requests scheduled in the rounds. Errors has the
	// keys of Requests.Errors, and ErrorDropped.
	OK     int64            `json:"ok"`
	Errors map[string]int64 `json:"errors,omitempty"`

	// These cover the warm-up and the drain too. Statements passed the taps.
	Span       time.Duration `json:"span_ns"`
	Ended      int64         `json:"ended"`
	Statements int64         `json:"statements,omitempty"`

	Rehearsed *Rehearsed `json:"rehearsed,omitempty"`
}

// ErrorDropped counts a block's requests that were never sent.
const ErrorDropped = "dropped"

// Round is a slice of a block's time.
type Round struct {
	Span time.Duration `json:"span_ns"`
	// OK counts the successes that ended in it.
	OK int64 `json:"ok"`
	// QuietBefore and QuietAfter are the time since the last success, at its two ends.
	QuietBefore time.Duration `json:"quiet_before_ns,omitempty"`
	QuietAfter  time.Duration `json:"quiet_after_ns,omitempty"`
	// Latency sums that of Timed successes.
	Latency time.Duration `json:"latency_ns,omitempty"`
	Timed   int64         `json:"timed,omitempty"`
}

// Rehearsed counts what the tap did with the calls of a statement.
type Rehearsed struct {
	Applied  int64 `json:"applied"`
	Declined int64 `json:"declined,omitempty"`
	// Because is the most common reason to decline, as a clause.
	Because string `json:"because,omitempty"`
	// Guessed counts the reads that got the reply to other values.
	Guessed int64 `json:"guessed,omitempty"`
	// Failed counts the held-back calls that failed, or whose reply was another.
	Failed int64 `json:"failed,omitempty"`
}
