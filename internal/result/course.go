package result

// The statistics of a WorstMoment or a Drift. Latencies are in milliseconds,
// throughput is a second, and failures are a share from 0 to 1.
const (
	OfP50        = "p50"
	OfP95        = "p95"
	OfThroughput = "throughput"
	OfFailed     = "failed"
)

// WorstMoment is a few seconds of a long step that were among its worst.
type WorstMoment struct {
	Statistic string `json:"statistic"`
	Period
	Value float64 `json:"value"`
	// Overall is the statistic over the whole step.
	Overall float64 `json:"overall"`
	// Request is the name that stands out in it, if one does.
	Request string `json:"request,omitempty"`
}

// Drift is a lasting change within a long step, beyond its noise.
type Drift struct {
	Statistic string `json:"statistic"`
	// From is typical of the step's first third, and To of its last.
	From float64 `json:"from"`
	To   float64 `json:"to"`
}
