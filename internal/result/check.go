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
}

// Reply is what one request got, with secrets masked.
type Reply struct {
	Name   string `json:"name"`
	Method string `json:"method"`
	URL    string `json:"url"`
	// Status is 0 if no reply came.
	Status    int      `json:"status"`
	Headers   []string `json:"headers"` // each as "Name: value"
	Body      string   `json:"body"`    // its start
	LatencyMS float64  `json:"latency_ms"`
	// Error says why it is no success.
	Error string `json:"error,omitempty"`
}
