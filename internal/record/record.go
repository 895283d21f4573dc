// Package record owns the recording: the raw observations of one run and the
// file that holds them. It holds no verdict and imports no other part of the
// tool.
//
// Stored recordings must open in every later release. Add fields and kinds of
// record freely, since readers skip what they do not know, but never rename
// one or change its meaning without a new format.
//
// Nothing here may carry a credential, a request body or an SQL literal. The
// one exception is Row.Key.
package record

import "time"

// The versions of the file format. A recording has the lowest that describes it.
const (
	Format = 1
	// FormatWithNodes is for one with Header.Nodes. A release that knows one
	// server would skip their records, and blame the service for their time.
	FormatWithNodes = 2
)

// Record is one line of a recording. Exactly one pointer is set.
type Record struct {
	// At is the time since Header.StartedAt. It never decreases within a file.
	At time.Duration `json:"at_ns"`

	Header *Header `json:"header,omitempty"`
	Step   *Step   `json:"step,omitempty"`
	Phase  *Phase  `json:"phase,omitempty"`
	Notice *Notice `json:"notice,omitempty"`
	End    *End    `json:"end,omitempty"`

	Load      *Load      `json:"load,omitempty"`
	Trace     *Trace     `json:"trace,omitempty"`
	Variables *Variables `json:"variables,omitempty"`

	Server    *Server    `json:"server,omitempty"`
	Client    *Client    `json:"client,omitempty"`
	Statement *Statement `json:"statement,omitempty"`
	Activity  *Activity  `json:"activity,omitempty"`
	Row       *Row       `json:"row,omitempty"`
	Counters  *Counters  `json:"counters,omitempty"`
	Usage     *Usage     `json:"usage,omitempty"`

	Replication *Replication `json:"replication,omitempty"`
	Completion  *Completion  `json:"completion,omitempty"`
	Origin      *Origin      `json:"origin,omitempty"`
	Plan        *Plan        `json:"plan,omitempty"`
	Table       *Table       `json:"table,omitempty"`
	Catalogue   *Catalogue   `json:"catalogue,omitempty"`

	On        *On        `json:"on,omitempty"`
	Pooler    *Pooler    `json:"pooler,omitempty"`
	RemoteCPU *RemoteCPU `json:"remote_cpu,omitempty"`

	CPU   *CPU   `json:"cpu,omitempty"`
	Gauge *Gauge `json:"gauge,omitempty"`
	Tap   *Tap   `json:"tap,omitempty"`

	Search *Search `json:"search,omitempty"`
	Trial  *Trial  `json:"trial,omitempty"`
}

// Sink takes a collector's records. It stamps At, is safe for concurrent use,
// and owns the record from then on: the caller must not reuse its contents.
type Sink func(Record)

// Mode says who made the load.
type Mode string

// The modes of a run.
const (
	ModeRun   Mode = "run"   // chokepoint's own generator
	ModeWatch Mode = "watch" // someone else's load, seen only in the database
	ModeK6    Mode = "k6"    // someone else's load, with its requests joined in
)

// Header is the first record of every recording.
type Header struct {
	Format    int       `json:"format"`
	Version   string    `json:"version,omitempty"` // of the tool that wrote it
	StartedAt time.Time `json:"started_at"`
	Mode      Mode      `json:"mode"`
	// Target is the service's address, without user info or query values.
	Target   string        `json:"target,omitempty"`
	Requests []RequestInfo `json:"requests,omitempty"`
	// Flow is set when each user runs Requests in order instead of by weight.
	Flow       bool     `json:"flow,omitempty"`
	Thresholds []string `json:"thresholds,omitempty"`
	// Replicas is how many copies of the service the run started; 0 if none.
	Replicas int `json:"replicas,omitempty"`
	// DBCores is the user's word for the database's cores; 0 if not given.
	DBCores float64 `json:"db_cores,omitempty"`
	// PassRequests is how many requests the mean pass sends, with several flows.
	PassRequests float64 `json:"pass_requests,omitempty"`
	// Tap is set when the run listened on a tap.
	Tap   *TapInfo `json:"tap,omitempty"`
	Shard *Shard   `json:"shard,omitempty"`
	// Nodes are the further servers and the poolers that were watched.
	Nodes []NodeInfo `json:"nodes,omitempty"`
}

// RequestsPerArrival is above 1 when a rate counts passes through flows.
func (h Header) RequestsPerArrival() float64 {
	if h.Flow {
		return float64(max(len(h.Requests), 1))
	}
	return max(h.PassRequests, 1)
}

// RequestInfo describes one named request.
type RequestInfo struct {
	Name   string        `json:"name"`
	Method string        `json:"method,omitempty"`
	Weight float64       `json:"weight,omitempty"`
	Think  time.Duration `json:"think_ns,omitempty"`
	// Varies is set when the request holds a template, so that two may differ.
	Varies bool `json:"varies,omitempty"`
}

// TapInfo describes the tap that a run listened on.
type TapInfo struct {
	Listen string `json:"listen"`
	// Delay is the latency asked for on each round trip.
	Delay time.Duration `json:"delay_ns,omitempty"`
	// Pooled is set when the tap stands before a pooler.
	Pooled bool `json:"pooled,omitempty"`
}

// Shard places a recording among the others of one distributed run.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
	// Run is the same in all shards of one run and differs between runs.
	Run string `json:"run"`
}

// Purpose says why a step was run.
type Purpose string

// The purposes of a step. Only PurposeLoad steps appear in a result's steps.
const (
	PurposeLoad     Purpose = "load"     // asked for, or a step of the ramp
	PurposeRest     Purpose = "rest"     // no load: what the database does anyway
	PurposeBaseline Purpose = "baseline" // one user, added for the bare response time
	PurposeProbe    Purpose = "probe"    // one user who sends one request name alone
	PurposeProof    Purpose = "proof"    // one round of one arm of the delay experiment
	PurposeSettle   Purpose = "settle"   // no load: work that goes on after it stopped
	PurposeSearch   Purpose = "search"   // a rate of the search for the capacity or, without one, a wait for queues to drain
	PurposeTrial    Purpose = "trial"    // a block of --try; only live views see it
	PurposeSetup    Purpose = "setup"    // further users log in; it has no measure phase
)

// Step opens a step. Every record up to the next Step belongs to it.
type Step struct {
	Purpose Purpose `json:"purpose"`
	// Users or Rate (arrivals a second) is the load; neither is set at rest or
	// when the load is someone else's and unknown.
	Users int     `json:"users,omitempty"`
	Rate  float64 `json:"rate,omitempty"`
	// Random is set when the arrivals of Rate come at random, and not evenly.
	Random bool `json:"random,omitempty"`
	// Long is set for a step of a search that can confirm its rate.
	Long bool `json:"long,omitempty"`
	// Connections is the cap on connections; 0 if there was none.
	Connections int `json:"connections,omitempty"`
	// Warmup and Duration are the plan; Phase records say what happened.
	Warmup   time.Duration `json:"warmup_ns,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Proof    *ProofArm     `json:"proof,omitempty"`
	// Probe is the request name of a probe. A probe leaves Users at 0, so that a
	// release that knows no probes does not take it for the whole mix.
	Probe string `json:"probe,omitempty"`
}

// Arm is one of the three conditions that the delay experiment compares.
type Arm string

// The arms of the delay experiment.
const (
	ArmControl Arm = "control" // no delay
	ArmInside  Arm = "inside"  // delay while the resource is held
	ArmOutside Arm = "outside" // the same delay while it is not
)

// ProofArm describes a step of the delay experiment.
type ProofArm struct {
	Arm Arm `json:"arm"`
	// Delay is the one asked for. Tap.Injected and Load.Paused hold the one achieved.
	Delay time.Duration `json:"delay_ns,omitempty"`
}

// PhaseName is a part of a step.
type PhaseName string

// The phases of a step, in order. A step may skip any but PhaseDone.
const (
	PhaseWarmup  PhaseName = "warmup"
	PhaseMeasure PhaseName = "measure"
	PhaseDrain   PhaseName = "drain" // nothing new is sent; requests under way end
	PhaseDone    PhaseName = "done"
)

// Phase marks the start of a phase of the current step.
type Phase struct {
	Name PhaseName `json:"name"`
}

// Source names a collector.
type Source string

// The sources of a Notice.
const (
	SourceLoad     Source = "load"
	SourceDatabase Source = "database"
	SourceHost     Source = "host"
	SourceTap      Source = "tap"
	SourceGauge    Source = "gauge"
	SourceService  Source = "service"
	SourceProof    Source = "proof"
	SourcePooler   Source = "pooler"
	SourceCPU      Source = "cpu" // a Prometheus endpoint
	SourcePlans    Source = "plans"
)

// NoticeKind says what a Notice means for the data around it.
type NoticeKind string

// The kinds of Notice.
const (
	// NoticeLost opens a gap: the source went away, as a restarting database does.
	NoticeLost NoticeKind = "lost"
	// NoticeBack closes a gap. Cumulative counters may have been reset.
	NoticeBack NoticeKind = "back"
	// NoticeUnavailable names something that could not be checked, and why.
	NoticeUnavailable NoticeKind = "unavailable"
	// NoticeWarning is passed on to the reader of the result.
	NoticeWarning NoticeKind = "warning"
	// NoticeRequested says that the user asked for the source's work.
	NoticeRequested NoticeKind = "requested"
)

// Notice is something that happened to a collector, in a sentence for the user.
type Notice struct {
	Source Source     `json:"source"`
	Kind   NoticeKind `json:"kind"`
	Text   string     `json:"text"`
	// Node is the one whose CPU time a notice of SourceCPU or SourceHost is about.
	Node string `json:"node,omitempty"`
}

// OfServer reports whether it comes from a collector that each server has of its own.
func (n Notice) OfServer() bool {
	return n.Source == SourceDatabase || n.Source == SourceTap || n.Source == SourcePlans
}

// EndReason says how a run ended.
type EndReason string

// The ways a run ends. A recording with no End was killed.
const (
	EndComplete    EndReason = "complete"
	EndInterrupted EndReason = "interrupted"
	EndFailed      EndReason = "failed"
)

// End is the last record.
type End struct {
	Reason EndReason `json:"reason"`
	Detail string    `json:"detail,omitempty"`
}

// Gauge is one reading of a number that the user asked to have polled.
type Gauge struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// Live is set when the value was worked out for this reading, as SQL's is.
	// Any other may be seconds old.
	Live bool `json:"live,omitempty"`
}
