package result

// Class is what one request of a name uses when nothing queues. A figure that
// was not measured is 0.
type Class struct {
	Name string `json:"name"`
	// Share is its part of the requests at the top step, from 0 to 1.
	Share float64 `json:"share"`
	// Probed is set when it was measured alone; else the figures are the mix's.
	Probed bool    `json:"probed"`
	BareMS float64 `json:"bare_ms"`
	// DatabaseMS is the time for which it keeps a connection busy.
	DatabaseMS    float64 `json:"database_ms,omitempty"`
	RoundTrips    float64 `json:"round_trips,omitempty"`
	ServiceCPUMS  float64 `json:"service_cpu_ms,omitempty"`
	DatabaseCPUMS float64 `json:"database_cpu_ms,omitempty"`
}

// Background is a source of work in the database that no request caused.
type Background struct {
	// Name is its application's, or else its role's.
	Name string `json:"name"`
	// Node is its server, when several were watched.
	Node        string `json:"node,omitempty"`
	Application string `json:"application,omitempty"`
	Role        string `json:"role,omitempty"`
	// Statement is the one that takes most of its time.
	Statement string `json:"statement,omitempty"`
	// Connections is how many it keeps busy at the top step, in the mean.
	Connections float64 `json:"connections"`
	// InService is set when it uses the service's own connections.
	InService bool `json:"in_service,omitempty"`
}

// Statement is one statement's cost at the top step, per request (per
// transaction under a plain watch).
type Statement struct {
	Text string `json:"text"`
	// Cut is set when the server kept only the start of the text.
	Cut bool `json:"cut,omitempty"`
	// Node is its server, when several were watched, and Code where it comes from.
	Node string `json:"node,omitempty"`
	Code string `json:"code,omitempty"`
	// Request is the request that runs it most, where that is known.
	Request      string  `json:"request,omitempty"`
	MSPerRequest float64 `json:"ms_per_request"`
	// LockMSPerRequest is the part of that spent waiting for locks.
	LockMSPerRequest float64 `json:"lock_ms_per_request,omitempty"`
	// CallsPerRequest is 0 when only samples were to be had.
	CallsPerRequest float64 `json:"calls_per_request,omitempty"`
	// Source is "samples", "pg_stat_statements" or "tap".
	Source string `json:"source"`
}

// Blocking is one edge of "who blocks whom" at the top step.
type Blocking struct {
	// Node is its server, when several were watched.
	Node   string `json:"node,omitempty"`
	Lock   Limit  `json:"lock"`
	Object string `json:"object"`
	// Waiters is the mean number of backends that waited so.
	Waiters          float64 `json:"waiters"`
	WaitingStatement string  `json:"waiting_statement"`
	// Holder names the client at the head of the chain. HolderStatement is its
	// most frequent latest statement, which need not be the one that locked.
	Holder          string `json:"holder"`
	HolderState     string `json:"holder_state"`
	HolderStatement string `json:"holder_statement"`
}

// Tap is what the tap saw at the top step.
type Tap struct {
	StatementsPerRequest float64 `json:"statements_per_request"`
	RoundTripsPerRequest float64 `json:"round_trips_per_request"`
	ConnectsPerRequest   float64 `json:"connects_per_request"`
	ConnectMS            float64 `json:"connect_ms"` // of one connection's set-up
	// DelayMS is the delay achieved on each round trip.
	DelayMS float64 `json:"delay_ms"`
	// OwnShare is the tap's own part of an unloaded transaction, from 0 to 1.
	OwnShare     float64          `json:"own_share"`
	Dropped      int64            `json:"dropped"`
	Errors       map[string]int64 `json:"errors,omitempty"` // by SQLSTATE
	Transactions []Transaction    `json:"transactions"`     // most time first
}

// Transaction is the anatomy of one kind of transaction, in means.
type Transaction struct {
	// Node is its server, when several were watched.
	Node string `json:"node,omitempty"`
	// Request is the request that runs it most, where that is known.
	Request string `json:"request,omitempty"`
	// PerRequest is how often it runs for each request of the whole mix.
	PerRequest float64 `json:"per_request"`
	// TotalMS is the sum of the steps' times, lock waits included.
	TotalMS float64           `json:"total_ms"`
	Steps   []TransactionStep `json:"steps"`
	Locks   []LockSpan        `json:"locks,omitempty"`
}

// TransactionStep is one statement with its repeats folded. Laid end to end,
// each as gap, pooler wait, lock wait, server, delay, the steps make the timeline.
type TransactionStep struct {
	Label        string  `json:"label"` // "INSERT INTO stops"
	Text         string  `json:"text"`
	Code         string  `json:"code,omitempty"`
	Calls        float64 `json:"calls"`
	GapMS        float64 `json:"gap_ms"` // in the service, before it
	PoolerWaitMS float64 `json:"pooler_wait_ms,omitempty"`
	LockWaitMS   float64 `json:"lock_wait_ms"`
	ServerMS     float64 `json:"server_ms"`
	DelayMS      float64 `json:"delay_ms"` // added by the tap
	Commit       bool    `json:"commit,omitempty"`
}

// LockSpan is the part of a transaction's timeline over which a lock is held.
type LockSpan struct {
	Lock   Limit   `json:"lock"`
	Object string  `json:"object"`
	FromMS float64 `json:"from_ms"`
	ToMS   float64 `json:"to_ms"`
	// SameKeyShare is the part of the transactions that used the top key.
	SameKeyShare float64 `json:"same_key_share"`
}

// Gauge sums up a polled number.
type Gauge struct {
	Name  string  `json:"name"`
	First float64 `json:"first"`
	Peak  float64 `json:"peak"`
	Last  float64 `json:"last"`
	// GrowthPerSecond is its slope during the top step.
	GrowthPerSecond float64 `json:"growth_per_second"`
	Backlog         bool    `json:"backlog"`
}

// Variable counts the values that a template variable took.
type Variable struct {
	Name      string `json:"name"`
	Sent      int64  `json:"sent"`
	Distinct  int64  `json:"distinct"`
	Estimated bool   `json:"estimated,omitempty"`
}

// Moment is one slice of the run's timeline. A long run has wider slices, so
// that there are never more than a few hundred.
type Moment struct {
	AtSeconds float64 `json:"at_seconds"` // its start
	Seconds   float64 `json:"seconds"`
	// Step indexes Result.Steps; -1 outside them.
	Step int `json:"step"`
	// Purpose is that of the step under way, as the recording names it: "load",
	// "rest", "baseline", "probe", "proof", "search" or "settle". Phase is the part of that
	// step, and Detail a probe's request, a proof's arm or the load. All are empty between steps.
	Purpose string `json:"purpose,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Detail  string `json:"detail,omitempty"`

	Throughput      float64 `json:"throughput"`
	FailedPerSecond float64 `json:"failed_per_second"`
	P95MS           float64 `json:"p95_ms,omitempty"`
	// Waiting is the mean number of requests in flight or in the backlog.
	Waiting float64 `json:"waiting,omitempty"`
	// Backends is the mean number of busy backends, by Part name.
	Backends map[string]float64 `json:"backends,omitempty"`
	Gauges   map[string]float64 `json:"gauges,omitempty"`
	// Gap is set when a node could not be sampled. Lost names those other than the database.
	Gap  bool     `json:"gap,omitempty"`
	Lost []string `json:"lost,omitempty"`
}

// The values of Moment.Phase.
const (
	PhaseWarmup  = "warmup"
	PhaseMeasure = "measure"
	PhaseDrain   = "drain"
)

// Sampler is what looking cost the database.
type Sampler struct {
	Samples int64 `json:"samples"`
	// CoreShare is the part of one core that it took at the top step, from 0 to 1.
	// WholeRunCoreShare includes the steps with one user, which are sampled
	// faster to time the locks.
	CoreShare         float64 `json:"core_share"`
	WholeRunCoreShare float64 `json:"whole_run_core_share"`
	// Measured is set when that is its backend's CPU time. Otherwise it is the
	// time that its queries took, an upper bound.
	Measured bool `json:"measured"`
}
