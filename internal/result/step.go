package result

// Step is the figures of one level of load. Counts and latencies cover every
// request scheduled in it, also those that ended in the drain after it.
type Step struct {
	Users int     `json:"users,omitempty"`
	Rate  float64 `json:"rate,omitempty"`
	// Random is set when the arrivals of Rate came at random.
	Random  bool    `json:"random,omitempty"`
	Seconds float64 `json:"seconds"`
	Figures
	// Throughput is the successes that ended within the step, a second.
	Throughput     float64 `json:"throughput"`
	BytesPerSecond float64 `json:"bytes_per_second"`
	// Saturated is set when this step's load was past the ceiling.
	Saturated bool `json:"saturated"`
	// Stalls are the gaps in its replies. With any, SteadyThroughput is the
	// throughput outside them and their wake; 0 if too little is left.
	Stalls           []Period `json:"stalls,omitempty"`
	SteadyThroughput float64  `json:"steady_throughput,omitempty"`

	Requests []Request `json:"requests,omitempty"`
	// Time splits the mean time of a request. It starts with PartWorking, and
	// leaves out empty parts.
	Time []TimePart `json:"time,omitempty"`
	CPU  *CPU       `json:"cpu,omitempty"`
	// ReplicaShares is the part of the requests, from 0 to 1, that each got.
	ReplicaShares []float64 `json:"replica_shares,omitempty"`
	// ServerTiming is the mean of each Server-Timing metric.
	ServerTiming []TimePart `json:"server_timing,omitempty"`
	// Events marks what fell in the step: "checkpoint", "autovacuum", "gap", "stall".
	Events []string `json:"events,omitempty"`
	Traces []Trace  `json:"traces,omitempty"`

	// Gauges has those that were read during it, and Windows the worst window of
	// each threshold that asks for one.
	Gauges  []StepGauge `json:"gauges,omitempty"`
	Windows []Window    `json:"windows,omitempty"`
	// WorstMoments and Drift are looked for in a step of a minute or more.
	WorstMoments []WorstMoment `json:"worst_moments,omitempty"`
	Drift        []Drift       `json:"drift,omitempty"`
}

// TopStep returns the step with the most load, or the zero step if there is none.
func (r *Result) TopStep() Step {
	var top Step
	for _, step := range r.Steps {
		if step.Users >= top.Users && step.Rate >= top.Rate {
			top = step
		}
	}
	return top
}

// Figures are the counts and latencies of a step, or of one request name in it.
type Figures struct {
	Scheduled       int64            `json:"scheduled"`
	OK              int64            `json:"ok"`
	Failed          int64            `json:"failed"`
	Dropped         int64            `json:"dropped"`
	LatencyMS       Latency          `json:"latency_ms"`
	FailedLatencyMS Latency          `json:"failed_latency_ms"`
	Errors          map[string]int64 `json:"errors"`
	Statuses        map[int]int64    `json:"statuses,omitempty"`
	// CutOff were under way when the run was stopped. They are in no other figure.
	CutOff int64 `json:"cut_off,omitempty"`
	// PercentilesMS has those that thresholds name and LatencyMS lacks, such as "p99.9".
	PercentilesMS map[string]float64 `json:"percentiles_ms,omitempty"`
}

// Request is one request name's figures within a step.
type Request struct {
	Name string `json:"name"`
	Figures
	// Throughput is the name's share of the step's.
	Throughput float64 `json:"throughput"`
}

// Latency is in milliseconds. With no requests to describe it is the zero
// value, which is written as {}.
type Latency struct {
	Mean float64 `json:"mean,omitempty"`
	P50  float64 `json:"p50,omitempty"`
	P75  float64 `json:"p75,omitempty"`
	P90  float64 `json:"p90,omitempty"`
	P95  float64 `json:"p95,omitempty"`
	P99  float64 `json:"p99,omitempty"`
	Max  float64 `json:"max,omitempty"`
}

// TimePart is a named share of a request's time.
type TimePart struct {
	Name string  `json:"name"`
	MS   float64 `json:"ms"`
}

// The names of Step.Time's parts and of Moment.Backends' keys.
const (
	PartWorking   = "working" // the bare response time
	PartRowLock   = "row lock"
	PartTableLock = "table lock"
	PartOtherLock = "other lock" // advisory locks, NOTIFY
	PartCPU       = "database CPU"
	PartIO        = "database I/O"
	PartCommit    = "commit flush"
	PartInternal  = "database internals"
	PartSleep     = "sleeping"
	PartIdleTx    = "idle in transaction"
	PartUnknown   = "unknown wait"
	PartPooler    = "queued in the pooler"
	PartService   = "queued in the service"
	PartGenerator = "queued in the generator"
	PartQueued    = "queued" // somewhere: no database was seen
)

// CPU is the cores in use during a step. A nil one does not run on this host.
type CPU struct {
	Cores     float64  `json:"cores"`
	Busy      float64  `json:"busy"`
	Generator float64  `json:"generator"`
	Database  *float64 `json:"database"`
	Service   *float64 `json:"service"`
	// Others are the other programs that took a part of Busy, and Unaccounted
	// is what no process explains.
	Others      []ProgramCPU `json:"others,omitempty"`
	Unaccounted float64      `json:"unaccounted,omitempty"`
}

// ProgramCPU is the cores that the processes of one name used.
type ProgramCPU struct {
	Name  string  `json:"name"`
	Cores float64 `json:"cores"`
}

// Trace is one request of the waterfall.
type Trace struct {
	Name      string  `json:"name"`
	StartMS   float64 `json:"start_ms"` // from the start of the step
	QueuedMS  float64 `json:"queued_ms,omitempty"`
	LatencyMS float64 `json:"latency_ms"`
	Status    int     `json:"status,omitempty"`
	Error     string  `json:"error,omitempty"`
	// Spans are its Server-Timing metrics, in the header's order.
	Spans []TimePart `json:"spans,omitempty"`
}
