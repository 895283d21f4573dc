package result

// CapacityOutcome says how a search for the capacity ended.
type CapacityOutcome string

// The outcomes of a search.
const (
	// CapacityFound: Rate held, and FailsAt did not.
	CapacityFound CapacityOutcome = "found"
	// CapacityAtLeast: Rate held, and nothing higher could be sent.
	CapacityAtLeast CapacityOutcome = "at-least"
	// CapacityNone: even the lightest load, FailsAt, broke an objective.
	CapacityNone CapacityOutcome = "none"
	// CapacityUnknown: the search ended before any rate had held.
	CapacityUnknown CapacityOutcome = "unknown"
)

// Capacity is the highest rate of random arrivals that meets the thresholds, and
// what a goal needs. Rates count arrivals a second: requests, or passes through a flow.
type Capacity struct {
	Outcome CapacityOutcome `json:"outcome"`
	// Summary is the answer in a few sentences, one to a line.
	Summary string `json:"summary"`
	// Unit is "req/s", or "passes/s" for flows.
	Unit string  `json:"unit"`
	Rate float64 `json:"rate"`
	// Confirmed is set when Rate held in a long step, with FailsAt close above it.
	Confirmed bool    `json:"confirmed"`
	FailsAt   float64 `json:"fails_at,omitempty"`
	// BrokenBy is the threshold that breaks first, as it was written, or else
	// BrokenByBacklog or BrokenByFailures. Request is the request that breaks it, if one does.
	BrokenBy string `json:"broken_by,omitempty"`
	Request  string `json:"request,omitempty"`
	// Verdict names what requests wait for at FailsAt. The result's own verdict
	// is the ceiling's, which may be another.
	Verdict *Verdict `json:"verdict,omitempty"`

	// Objectives are the thresholds on latency, for drawing.
	Objectives []Objective `json:"objectives,omitempty"`
	// Steps has each rate that was sent, the lowest first, but for those that an accident made void.
	Steps []CapacityStep `json:"steps"`

	// Goal is the rate that was asked for; 0 if none. All below is about it.
	Goal    float64 `json:"goal,omitempty"`
	GoalMet *bool   `json:"goal_met,omitempty"`
	// Plan is what to change, in order. Each step counts on those before it.
	Plan []PlanStep `json:"plan,omitempty"`
	// Reachable says whether the plan gets there, and Outlook says so in sentences,
	// one to a line: what stands in the way, and whether replicas would do.
	Reachable *bool  `json:"reachable,omitempty"`
	Outlook   string `json:"outlook,omitempty"`
	// Replicas is how many to run at the goal, Pool each one's connections, and
	// PoolerSize the pooler's. Connections is what the server then has to take,
	// of ConnectionsAllowed. Each is 0 where it is not known or does not apply.
	Replicas           int `json:"replicas,omitempty"`
	Pool               int `json:"pool,omitempty"`
	PoolerSize         int `json:"pooler_size,omitempty"`
	Connections        int `json:"connections,omitempty"`
	ConnectionsAllowed int `json:"connections_allowed,omitempty"`
}

// What breaks a rate, other than a threshold.
const (
	// BrokenByBacklog: work piled up, in the service or in a gauge, so the rate cannot last.
	BrokenByBacklog = "backlog"
	// BrokenByFailures: requests failed, and no threshold says how many may.
	BrokenByFailures = "failures"
)

// Objective is a bound on a statistic of latency.
type Objective struct {
	Text string `json:"text"`
	// Request is empty for all requests together.
	Request string `json:"request,omitempty"`
	// Statistic is a field of Latency, as in "p95".
	Statistic string  `json:"statistic"`
	BoundMS   float64 `json:"bound_ms"`
}

// CapacityStep is one step of the search.
type CapacityStep struct {
	Step
	Held bool `json:"held"`
	// BrokenBy is as in Capacity, and Detail gives the figure.
	BrokenBy string `json:"broken_by,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

// PlanStep is one change on the way to a goal.
type PlanStep struct {
	Advice string `json:"advice"`
	// Reaches is the predicted capacity with it. The truth should lie between Low and High.
	Reaches float64 `json:"reaches"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	// Limit, Object and Node name the resource that it lifts, and Request and
	// Statement what it changes, where it changes one.
	Limit     Limit  `json:"limit"`
	Object    string `json:"object,omitempty"`
	Node      string `json:"node,omitempty"`
	Request   string `json:"request,omitempty"`
	Statement string `json:"statement,omitempty"`
	// Remedy names the kind of change.
	Remedy string `json:"remedy"`
	// SQL makes the change: statements to run one by one, each on a line.
	SQL string `json:"sql,omitempty"`
	// Replicas, Pool and PoolerSize are the numbers to set, in a step that sets them.
	Replicas   int `json:"replicas,omitempty"`
	Pool       int `json:"pool,omitempty"`
	PoolerSize int `json:"pooler_size,omitempty"`
	// Hardware is set when it takes more of that.
	Hardware bool `json:"hardware,omitempty"`
	// Trial says how it can be tried, or why not.
	Trial *Trial `json:"trial,omitempty"`
	// Tried is what --try measured of it, under the load that saturates the service.
	Tried *Tried `json:"tried,omitempty"`
}
