// Package result owns the types that a diagnosis fills and a report prints.
// Their JSON is a contract: add fields, rename none. It holds no logic beyond
// naming and look-up, and imports no other part of the tool.
package result

import "time"

// Format is the version of the JSON that this build writes.
const Format = 1

// Result is the diagnosis of one run. The lists without omitempty are never null.
type Result struct {
	Format     int       `json:"format"`
	Run        Run       `json:"run"`
	Steps      []Step    `json:"steps"`
	Verdict    Verdict   `json:"verdict"`
	Ceilings   []Ceiling `json:"ceilings"` // lowest first
	Findings   []Finding `json:"findings"`
	Fixes      []Fix     `json:"fixes"` // most useful first
	WouldNot   []string  `json:"would_not_help"`
	RuledOut   []string  `json:"ruled_out"`
	NotChecked []string  `json:"not_checked"`
	Warnings   []string  `json:"warnings"`

	// Requests has what each request name uses, and Background the work that
	// no request caused, the busiest first.
	Requests   []Class      `json:"requests,omitempty"`
	Background []Background `json:"background,omitempty"`

	// Nodes are the parts of the system, the service first.
	Nodes []Node `json:"nodes,omitempty"`

	// Capacity is set when that was searched for.
	Capacity *Capacity `json:"capacity,omitempty"`

	// Try is set when the fixes were to be tried.
	Try *Try `json:"try,omitempty"`

	Thresholds []Threshold `json:"thresholds,omitempty"`
	Proof      *Proof      `json:"proof,omitempty"`
	Statements []Statement `json:"statements,omitempty"` // most time first
	Blocking   []Blocking  `json:"blocking,omitempty"`
	Tap        *Tap        `json:"tap,omitempty"`
	Gauges     []Gauge     `json:"gauges,omitempty"`
	Variables  []Variable  `json:"variables,omitempty"`
	Timeline   []Moment    `json:"timeline,omitempty"`
	Sampler    *Sampler    `json:"sampler,omitempty"`

	// Profile is nil when no step was measured. It is in no file.
	Profile *Profile `json:"-"`
	// Predictor is set when a limit was named. It is in no file.
	Predictor Predictor `json:"-"`
}

// Run says what was measured.
type Run struct {
	Mode      string    `json:"mode"` // "run", "watch" or "k6"
	Target    string    `json:"target,omitempty"`
	StartedAt time.Time `json:"started_at"`
	Seconds   float64   `json:"seconds"`
	// Unit is what throughput counts: "req/s", or "tx/s" under a plain watch.
	Unit string `json:"unit"`
	// Database is like "shop on PostgreSQL 16.4"; empty when none was watched.
	Database string `json:"database,omitempty"`
	// Ended is "complete", "interrupted", "failed" or "killed".
	Ended string `json:"ended"`
	// BareMS is the response time with one user; 0 if that was not measured.
	BareMS float64 `json:"bare_ms,omitempty"`
}

// Limit names what caps throughput, or a resource that could.
type Limit string

// The limits.
const (
	RowLock         Limit = "row-lock"
	TableLock       Limit = "table-lock"
	AdvisoryLock    Limit = "advisory-lock"
	NotifyLock      Limit = "notify-lock"
	Conflicts       Limit = "conflicts"
	Pool            Limit = "pool"
	Pooler          Limit = "pooler"
	Connecting      Limit = "connecting"
	ConnectionLimit Limit = "connection-limit"
	DBCPU           Limit = "db-cpu"
	DBIO            Limit = "db-io"
	WALFlush        Limit = "wal-flush"
	DBInternal      Limit = "db-internal"
	ServiceSerial   Limit = "service-serial"
	Service         Limit = "service"
	HostCPU         Limit = "host-cpu"
	LoadGenerator   Limit = "load-generator"
	None            Limit = "none"
	Unknown         Limit = "unknown"
)

// Verdict is the answer. For None and Unknown its pointers are nil, but for
// Proved, which is false when a failed proof withdrew the verdict.
type Verdict struct {
	Limit Limit `json:"limit"`
	// Object is "schema.table", or an advisory lock's key in decimal.
	Object string `json:"object"`
	// Row is the hot row's key, as in "tenant_key = 'ACME'", where known.
	Row string `json:"row,omitempty"`
	// Node is the part of the system that has the resource.
	Node string `json:"node,omitempty"`
	// Request names the request that uses most of the resource, Background the
	// background work if that is what uses it up, and Statement the statement
	// with which they do. Each is empty when it is not known.
	Request    string `json:"request,omitempty"`
	Background string `json:"background,omitempty"`
	Statement  string `json:"statement,omitempty"`
	// Code is where the statement comes from, by its comment tags: "shop.py:41".
	Code string `json:"code,omitempty"`

	Confidence   Confidence    `json:"confidence,omitempty"`
	Alternatives []Alternative `json:"alternatives,omitempty"` // the likeliest first

	Ceiling *float64 `json:"ceiling"`
	// IfLifted is the throughput after the first fix, at the top step's load
	// and on the same hardware. The truth should lie between its Low and High.
	IfLifted         *float64 `json:"if_lifted"`
	IfLiftedLow      *float64 `json:"if_lifted_low,omitempty"`
	IfLiftedHigh     *float64 `json:"if_lifted_high,omitempty"`
	MoreReplicasHelp *bool    `json:"more_replicas_help"`
	Proved           *bool    `json:"proved"`
	// Summary is the answer in a few sentences, one to a line: the first names
	// the limit, and the rest give its arithmetic.
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence,omitempty"`
}

// Confidence says how far a verdict can be relied on.
type Confidence string

// The levels of confidence.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// Alternative is another limit that fits what was seen, and how to tell.
type Alternative struct {
	Limit  Limit  `json:"limit"`
	Object string `json:"object"`
	Test   string `json:"test"`
}

// Ceiling is one rung of the ladder: (Capacity - Background) / DemandMS a
// second at most. DemandMS is the mean over the mix of requests.
type Ceiling struct {
	Node      string  `json:"node,omitempty"`
	Resource  Limit   `json:"resource"`
	Object    string  `json:"object"`
	Capacity  float64 `json:"capacity"`
	DemandMS  float64 `json:"demand_ms"`
	PerSecond float64 `json:"per_second"`
	// Derived is set when DemandMS was worked back from the saturated
	// throughput, so that it agrees with it by construction.
	Derived bool `json:"derived"`
	// Label names the rung for a reader: "one row of accounts", "5 connections".
	Label string `json:"label"`
	// Background is the part of Capacity that background work takes.
	Background float64 `json:"background,omitempty"`
	// Full is the part of Capacity in use at the top step, from 0 to 1.
	Full float64 `json:"full,omitempty"`
	// Shares says who uses it, the largest first.
	Shares []Share `json:"shares,omitempty"`
}

// Share is one class's part of a resource's use, from 0 to 1.
type Share struct {
	// Class is a request's name or, with Background set, a Background's.
	Class      string  `json:"class"`
	Background bool    `json:"background,omitempty"`
	Share      float64 `json:"share"`
	// DemandMS is what one such request takes, not its mean over the mix.
	DemandMS float64 `json:"demand_ms"`
}

// FindingKind names a kind of finding.
type FindingKind string

// The kinds of finding.
const (
	IdleInTransaction     FindingKind = "idle-in-transaction"
	RoundTrips            FindingKind = "round-trips"
	ConnectionChurn       FindingKind = "connection-churn"
	SeqScan               FindingKind = "seq-scan"
	SlowStatement         FindingKind = "slow-statement"
	TempSpill             FindingKind = "temp-spill"
	Deadlocks             FindingKind = "deadlocks"
	SerializationFailures FindingKind = "serialization-failures"
	NoSkipLocked          FindingKind = "no-skip-locked"
	PoolTooLarge          FindingKind = "pool-too-large"
	PoolDeadlock          FindingKind = "pool-deadlock"
	Backlog               FindingKind = "backlog"
	BlockedByOthers       FindingKind = "blocked-by-others"
	UnrelatedContention   FindingKind = "unrelated-contention"
	SameKey               FindingKind = "same-key"
	BackgroundWork        FindingKind = "background-work"
	Stall                 FindingKind = "stall"
	StarvedUsers          FindingKind = "starved-users"
	ReplicationLag        FindingKind = "replication-lag"
	Throttled             FindingKind = "throttled"
	DeadRows              FindingKind = "dead-rows"
	JIT                   FindingKind = "jit"
	Planning              FindingKind = "planning"
	RowSecurity           FindingKind = "row-security"
	UnindexedForeignKey   FindingKind = "unindexed-foreign-key"
	GINPendingList        FindingKind = "gin-pending-list"
	Trigger               FindingKind = "trigger"
	StaleStatistics       FindingKind = "stale-statistics"
	LargeResult           FindingKind = "large-result"
)

// Finding says why a demand is high, or what else is wrong.
type Finding struct {
	Kind   FindingKind `json:"kind"`
	Object string      `json:"object"`
	// Request is the request that it belongs to, if to one.
	Request string `json:"request,omitempty"`
	// Node is the server that it was found on, when several were watched.
	Node string `json:"node,omitempty"`
	// Statement is the one that it is about, if any, and Code where that comes from.
	Statement string `json:"statement,omitempty"`
	Code      string `json:"code,omitempty"`
	// Suspected is set when the evidence fits it, but does not show it.
	Suspected bool `json:"suspected,omitempty"`
	// When is set for what happened at one time: a stall, starved users.
	When *Period `json:"when,omitempty"`
	// Evidence starts with a sentence that stands alone.
	Evidence []string `json:"evidence"`
	Advice   string   `json:"advice,omitempty"`
	// SQL mends it: statements to run one by one, each on a line.
	SQL string `json:"sql,omitempty"`
}

// Period is a stretch of the run, timed from its start.
type Period struct {
	AtSeconds float64 `json:"at_seconds"`
	Seconds   float64 `json:"seconds"`
}

// Fix is a change that would raise throughput.
type Fix struct {
	Advice string `json:"advice"`
	// Predicted is the throughput with it, at the top step's load; nil if
	// unknown. The truth should lie between Low and High.
	Predicted *float64 `json:"predicted"`
	Low       *float64 `json:"low,omitempty"`
	High      *float64 `json:"high,omitempty"`
	// Hardware is set when it takes more hardware. Such fixes come last.
	Hardware bool `json:"hardware,omitempty"`
	// Then is set when it counts on the first fix.
	Then bool `json:"then,omitempty"`
	// Next says what would cap throughput then: "5 connections / 119 ms".
	Next string `json:"next,omitempty"`
	// SQL makes the change: statements to run one by one, each on a line.
	SQL string `json:"sql,omitempty"`
	// Trial says how it can be tried, or why not.
	Trial *Trial `json:"trial,omitempty"`
	// Tried is what --try measured. NotTried says why it has no figures: it was
	// not permitted, could not be made, or its trial was void.
	Tried    *Tried `json:"tried,omitempty"`
	NotTried string `json:"not_tried,omitempty"`
}

// Proof is the outcome of the delay experiment.
type Proof struct {
	// Outcome is "confirmed", "refuted", "inconclusive" or "not-applicable".
	Outcome string `json:"outcome"`
	Summary string `json:"summary"`
	// Limit and Object are the verdict that was put to the test.
	Limit  Limit      `json:"limit"`
	Object string     `json:"object,omitempty"`
	Arms   []ProofArm `json:"arms,omitempty"` // control, inside, outside
}

// ProofArm is one condition of the delay experiment, over all its rounds.
type ProofArm struct {
	Name      string    `json:"name"`
	DelayMS   float64   `json:"delay_ms"` // as achieved
	Predicted float64   `json:"predicted"`
	Measured  float64   `json:"measured"` // the median round
	Rounds    []float64 `json:"rounds"`
}
