package result

// Experiment is the outcome of `experiment` and of `compare`.
type Experiment struct {
	Format int `json:"format"`
	// Variants has the baseline first, named "baseline".
	Variants []Variant `json:"variants"`
	// Kind is "experiment" or "comparison".
	Kind string `json:"kind"`
	// Alpha is the chance, over all variants together, of calling noise a change.
	Alpha float64 `json:"alpha"`
	// Recommended names a variant, and Summary says why, a sentence to a line.
	Recommended string `json:"recommended,omitempty"`
	Summary     string `json:"summary"`
	// Regression is set by a comparison whose new side is worse beyond both
	// noise and the tolerance.
	Regression bool     `json:"regression"`
	Warnings   []string `json:"warnings"`
	// Requests is a comparison's outcome by request name, the regressions first,
	// and NotCompared the measures that its runs lack.
	Requests    []RequestChange `json:"requests,omitempty"`
	NotCompared []string        `json:"not_compared,omitempty"`
}

// Variant is one configuration's figures at its top step, against the baseline.
type Variant struct {
	Name string `json:"name"`
	// Throughput and P95MS are the medians of the trials.
	Throughput float64 `json:"throughput"`
	P95MS      float64 `json:"p95_ms"`
	// Change is relative to the baseline: 0.09 is +9%.
	Change         float64   `json:"change"`
	ChangeInterval *Interval `json:"change_interval"`
	Significant    bool      `json:"significant"`
	P95Change      float64   `json:"p95_change"`
	P95Interval    *Interval `json:"p95_interval"`
	P95Significant bool      `json:"p95_significant"`
	// FailedShare is the part of the requests that failed or were dropped.
	FailedShare float64 `json:"failed_share"`
	// RepeatsToSettle is how many repeats would settle a change within noise;
	// 0 when it is settled, or too small for any sensible number.
	RepeatsToSettle int `json:"repeats_to_settle,omitempty"`
	// Predicted is what the baseline's diagnosis expects of this variant; nil
	// when it has nothing to say. Prediction says on what ground.
	Predicted     *float64 `json:"predicted"`
	PredictedLow  *float64 `json:"predicted_low,omitempty"`
	PredictedHigh *float64 `json:"predicted_high,omitempty"`
	Prediction    string   `json:"prediction,omitempty"`
	// Trials holds each trial's throughput.
	Trials []float64 `json:"trials"`
	// Error says why the variant has no figures; its Result is then nil.
	Error string `json:"error,omitempty"`
	// Result is that of the median trial.
	Result *Result `json:"result"`
}

// Interval is a confidence interval of a change.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}
