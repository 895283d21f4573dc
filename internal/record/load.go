package record

import (
	"slices"
	"time"
)

// Load is what the generator saw in the interval that ends at the record's
// time. Intervals last about half a second and never span two phases: the last
// Load of a phase comes before the next Phase record.
type Load struct {
	Span time.Duration `json:"span_ns"`

	// These count by when a request ended, whenever it was scheduled.
	EndedOK     int64 `json:"ended_ok,omitempty"`
	EndedFailed int64 `json:"ended_failed,omitempty"`
	// Bytes counts the response bodies of the successes that ended.
	Bytes int64 `json:"bytes,omitempty"`
	// Gaps holds the time between each success's end and the one before it.
	// Work that passes one at a time ends evenly spaced; parallel work does not.
	Gaps Histogram `json:"gaps,omitempty"`

	// Quiet is the time since the last success of the step ended, or since the
	// step began, at the interval's end. It says nothing where Span is 0.
	Quiet time.Duration `json:"quiet_ns,omitempty"`
	// Names splits EndedOK and Gaps by request name, when there are several.
	Names []Ended `json:"names,omitempty"`

	// Ages holds how long each request in flight had been so at the interval's
	// end, whenever it was scheduled.
	Ages Histogram `json:"ages,omitempty"`
	// InFlight is how many requests were sent and unanswered at the interval's
	// end, and Backlog how many were due but had no connection yet.
	InFlight int64 `json:"in_flight,omitempty"`
	Backlog  int64 `json:"backlog,omitempty"`
	// Lag holds how late the generator's own clock released each arrival of a
	// fixed rate. Waiting for a capped connection is not lag.
	Lag Histogram `json:"lag,omitempty"`
	// Dialed counts the connections opened.
	Dialed int64 `json:"dialed,omitempty"`
	// Paused sums the time that users spent in think time and in a proof's
	// pause, and Pauses counts those.
	Paused time.Duration `json:"paused_ns,omitempty"`
	Pauses int64         `json:"pauses,omitempty"`

	// Requests covers only requests scheduled in the measure phase, so it is
	// empty during the warm-up and goes on through the drain.
	Requests []Requests `json:"requests,omitempty"`
	// Replicas counts those same requests by the replica that got them, when
	// there are several.
	Replicas []int64 `json:"replicas,omitempty"`
}

// Ended is the successes of one request name that ended in an interval, and
// the gaps between them.
type Ended struct {
	Name string    `json:"name"`
	OK   int64     `json:"ok"`
	Gaps Histogram `json:"gaps,omitempty"`
}

// Named returns the entry of Names for a name, which it adds if need be.
func (l *Load) Named(name string) *Ended {
	i := slices.IndexFunc(l.Names, func(e Ended) bool { return e.Name == name })
	if i < 0 {
		i = len(l.Names)
		l.Names = append(l.Names, Ended{Name: name})
	}
	return &l.Names[i]
}

// Requests is one request name's share of an interval. Summed over a step,
// Scheduled = OK.Count() + Failed.Count() + Dropped + CutOff.
type Requests struct {
	Name      string `json:"name"`
	Scheduled int64  `json:"scheduled,omitempty"`
	// Dropped were never sent, because the backlog was full or they waited too long.
	Dropped int64 `json:"dropped,omitempty"`
	// CutOff were under way or unsent when the run was stopped.
	CutOff int64 `json:"cut_off,omitempty"`
	// OK and Failed hold latencies, from the schedule to the last byte.
	OK     Histogram `json:"ok,omitempty"`
	Failed Histogram `json:"failed,omitempty"`
	// Errors counts failures by HTTP status ("503") or by an Error constant.
	Errors map[string]int64 `json:"errors,omitempty"`
	// Statuses counts every reply by its status, successes too.
	Statuses map[int]int64 `json:"statuses,omitempty"`
	// Timings sums the Server-Timing metrics of the successes.
	Timings []Timing `json:"timings,omitempty"`
}

// The keys of Requests.Errors that are not a status.
const (
	ErrorTimeout     = "timeout"
	ErrorRefused     = "refused"      // the connection was
	ErrorReset       = "reset"        // closed before the reply's last byte
	ErrorProtocol    = "protocol"     // the reply was not HTTP
	ErrorTLS         = "tls"          // the handshake failed
	ErrorDNS         = "dns"          // the name did not resolve
	ErrorNetwork     = "network"      // any other failure to reach the service
	ErrorExpect      = "expect"       // the body lacked the expected text
	ErrorCapture     = "capture"      // the reply lacked a value to capture
	ErrorAuth        = "auth"         // no token could be had, or the reply led to the login page
	ErrorInterrupted = "interrupted"  // a shard gave up on it; in old recordings, also CutOff
	ErrorOutOfFiles  = "out-of-files" // the generator's own limit
	ErrorOutOfPorts  = "out-of-ports" // the generator's own limit
)

// Timing is one Server-Timing metric, summed over Count replies.
type Timing struct {
	Name  string        `json:"name"`
	Count int64         `json:"count,omitempty"`
	Total time.Duration `json:"total_ns"`
}

// Trace is one request kept whole. A step keeps about thirty, evenly spread,
// and emits them before its PhaseDone.
type Trace struct {
	Name string `json:"name"`
	// Start is when it was scheduled, from the start of the measure phase.
	Start time.Duration `json:"start_ns"`
	// Queued is the part of Latency that passed before it was sent.
	Queued  time.Duration `json:"queued_ns,omitempty"`
	Latency time.Duration `json:"latency_ns"`
	Status  int           `json:"status,omitempty"`
	Error   string        `json:"error,omitempty"`
	Timings []Timing      `json:"timings,omitempty"` // in the header's order
}

// Variables counts the values that templates have sent since the run began.
// Each record replaces the one before.
type Variables struct {
	List []Variable `json:"list"`
}

// Variable is one template variable. Its values are never recorded.
type Variable struct {
	Name     string `json:"name"`
	Sent     int64  `json:"sent"`
	Distinct int64  `json:"distinct"`
	// Estimated is set once Distinct is too large to count exactly.
	Estimated bool `json:"estimated,omitempty"`
}
