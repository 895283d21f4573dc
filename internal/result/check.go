package result

// Check is the outcome of `run --check`.
type Check struct {
	Format  int     `json:"format"`
	Replies []Reply `json:"replies"`
	// Database is like "shop on PostgreSQL 16.4, as monitor"; empty without one.
	Database string `json:"database,omitempty"`
	// MissingGrant is the statement that would let the role see other roles' activity.
	MissingGrant   string `json:"missing_grant,omitempty"`
	StatStatements bool   `json:"pg_stat_statements"`
	// Nodes has those that a run would watch, and then those that it would not.
	Nodes    []CheckedNode `json:"nodes,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

// CheckedNode is a part of the system, and what a run could see of it.
type CheckedNode struct {
	// Name is empty for one that is not watched.
	Name    string   `json:"name,omitempty"`
	Kind    NodeKind `json:"kind"`
	What    string   `json:"what,omitempty"`
	Address string   `json:"address,omitempty"`
	Watched bool     `json:"watched"`
	// Activity is set when a server's backends, or a pooler's pools, can be seen.
	Activity       bool   `json:"activity"`
	MissingGrant   string `json:"missing_grant,omitempty"`
	StatStatements bool   `json:"pg_stat_statements"`
	// Tap is the address of the tap before it.
	Tap string `json:"tap,omitempty"`
	// LocalCPU is set when its processes were found on this host.
	LocalCPU     bool          `json:"local_cpu"`
	CPUEndpoints []CPUEndpoint `json:"cpu_endpoints,omitempty"`
	// Add is the flag that would watch it or, if it is watched, show its CPU.
	Add string `json:"add,omitempty"`
}

// CPUEndpoint is a Prometheus endpoint that gives a node's CPU time.
type CPUEndpoint struct {
	URL  string `json:"url"`  // without credentials or query
	What string `json:"what"` // like "the whole host, 8 cores, by node_exporter"
}

// Reply is what one request got, with secrets masked.
type Reply struct {
	Name   string `json:"name"`
	Method string `json:"method"`
	URL    string `json:"url"`
	// Setup is set on the requests of the scenario's setup.
	Setup bool `json:"setup,omitempty"`
	// Status is 0 if no reply came.
	Status    int      `json:"status"`
	Headers   []string `json:"headers"` // each as "Name: value"
	Body      string   `json:"body"`    // its start
	LatencyMS float64  `json:"latency_ms"`
	// Error says why it is no success.
	Error string `json:"error,omitempty"`
}
