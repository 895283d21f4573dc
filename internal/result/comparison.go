package result

// RequestChange is how one request name differs between two runs.
type RequestChange struct {
	// Name is empty for the mean request of a mix.
	Name string `json:"name"`
	// Only is "old" or "new" when just that run has it.
	Only       string `json:"only,omitempty"`
	Regression bool   `json:"regression"`
	// Load is that of its latencies: the last at which they regressed, or else
	// the last that the runs share.
	Load     string          `json:"load,omitempty"`
	Measures []MeasureChange `json:"measures,omitempty"`
	// Statements are those that it runs more often, the largest rise first.
	Statements []StatementChange `json:"statements,omitempty"`
}

// Measure names a figure of a request.
type Measure string

// The measures. The last four are means for one request.
const (
	MeasureP50         Measure = "p50_ms"
	MeasureP95         Measure = "p95_ms"
	MeasureFailed      Measure = "failed_share"
	MeasureStatements  Measure = "statements"
	MeasureRoundTrips  Measure = "round_trips"
	MeasureServiceCPU  Measure = "service_cpu_ms"
	MeasureDatabaseCPU Measure = "database_cpu_ms"
)

// MeasureChange is one figure in both runs.
type MeasureChange struct {
	Measure Measure `json:"measure"`
	Old     float64 `json:"old"`
	New     float64 `json:"new"`
	// Change is relative, and 0 when Old is.
	Change      float64   `json:"change"`
	Interval    *Interval `json:"interval,omitempty"`
	Significant bool      `json:"significant"`
	Regression  bool      `json:"regression"`
}

// StatementChange is one statement's calls a request in both runs. Both are 0
// when only samples saw it.
type StatementChange struct {
	Text     string  `json:"text"`
	Code     string  `json:"code,omitempty"`
	OldCalls float64 `json:"old_calls"`
	NewCalls float64 `json:"new_calls"`
	// New is set when nothing in the old run showed it.
	New bool `json:"new"`
}
