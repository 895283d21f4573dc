package result

// Profile is what a comparison needs of a run beyond its figures. It is too
// large for a file, and is made again from the recording.
type Profile struct {
	// Planned is the mix that was asked for, by name; nil under another tool's load.
	Planned map[string]Planned
	// Steps goes with Result.Steps.
	Steps []StepProfile
	// Alone is the work of each request name that was probed.
	Alone map[string]Work
	// Statements has every statement that any source saw, by its text.
	Statements map[string]Sighting
}

// Planned is a request name's part of the mix, from 0 to 1, and the pause after it.
type Planned struct{ Share, ThinkMS float64 }

// StepProfile is the course of each request name in a step, and the work of its mix.
type StepProfile struct {
	Requests map[string]Course
	Work     Work
}

// Course is the latencies of a request name's successes, the shortest first,
// and its figures in consecutive batches of time.
type Course struct {
	Latencies                 []Latencies
	P50MS, P95MS, FailedShare []float64
}

// Latencies counts the requests that took about as long.
type Latencies struct {
	MS    float64
	Count int64
}

// Work is what a request used, in the mean over some.
type Work struct {
	// Requests is how many; 0 if the work was not measured.
	Requests float64
	// Spread is the relative deviation of their latencies.
	Spread float64
	// Tapped are the tap's counts, and Counted those of pg_stat_statements.
	Tapped, Counted Counts
	// CPU time is 0 where it was not measured.
	ServiceCPUMS, DatabaseCPUMS float64
}

// Counts are each statement's calls and round trips a request, by its text, on
// the servers that had a source for them.
type Counts struct {
	Servers           []string
	Calls, RoundTrips map[string]float64
}

// Sighting says where a statement comes from.
type Sighting struct {
	Code string
	// Cut is set when only the start of its text is known.
	Cut bool
	// Request is the one in which samples showed it most, and Samples how often.
	Request string
	Samples float64
}
