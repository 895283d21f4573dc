package record

// Search says that the run looks for the capacity. It comes before any step.
// Its rates count arrivals a second.
type Search struct {
	// Goal is a rate, or else GoalTimes a multiple of the capacity; both may be 0.
	Goal      float64 `json:"goal,omitempty"`
	GoalTimes float64 `json:"goal_times,omitempty"`
	// MaxRate is the user's bound; 0 if there is none.
	MaxRate float64 `json:"max_rate,omitempty"`
	// Replicas is the user's word for how many serve a target that the run did not start.
	Replicas int `json:"replicas,omitempty"`
}
