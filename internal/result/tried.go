package result

// Outcome says what a trial showed.
type Outcome string

// The outcomes of a trial.
const (
	Helps   Outcome = "helps"
	NoGain  Outcome = "no-gain"
	Hurts   Outcome = "hurts"
	Unclear Outcome = "unclear" // it may have gained, but within noise
	// Quicker is a significant cut in latency at a fixed rate that was met anyway.
	Quicker Outcome = "quicker"
)

// Tried is a fix as it was measured at the top step's load, in rounds that
// alternate with the system as it was without it.
type Tried struct {
	// How says what was done, as in "the tap sent it just before COMMIT".
	How string `json:"how"`
	// Throughput is that with the fix. The truth should lie between Low and High.
	Throughput float64 `json:"throughput"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	// Significant is set for a gain in throughput beyond noise, and never for a loss.
	Significant bool    `json:"significant"`
	Outcome     Outcome `json:"outcome"`
	// Baseline is the throughput of the rounds without the fix.
	Baseline float64 `json:"baseline"`
	// UpperBound is set when a real fix can at best gain as much.
	UpperBound bool `json:"upper_bound,omitempty"`
	// RateMet is set when a fixed rate was met with the fix, so that its
	// throughput is the test's and not the system's.
	RateMet bool `json:"rate_met,omitempty"`
	// MeanMS and BaselineMeanMS are the successes' mean latencies.
	MeanMS         float64 `json:"mean_ms"`
	BaselineMeanMS float64 `json:"baseline_mean_ms"`
	// Rounds and BaselineRounds hold each round's throughput.
	Rounds         []float64 `json:"rounds"`
	BaselineRounds []float64 `json:"baseline_rounds"`
	// Notes are sentences that qualify the figures.
	Notes []string `json:"notes,omitempty"`
	// Variant is an item for a scenario's `variants`, in YAML. It makes this
	// change along with the steps before it.
	Variant string `json:"variant,omitempty"`
}

// Try is the outcome of --try beyond the first diagnosis's own fixes.
type Try struct {
	// Steps are the fixes that were kept, in order. Each was diagnosed and
	// measured with those before it in force.
	Steps []Fix `json:"steps"`
	// Rejected are the later diagnoses' fixes that were taken up and not kept.
	Rejected []Fix `json:"rejected,omitempty"`
	// Then is the verdict with all of the steps in force, if that was diagnosed.
	Then string `json:"then,omitempty"`
	// Alpha is the chance, over all trials together, of calling noise a gain.
	Alpha float64 `json:"alpha"`
}
