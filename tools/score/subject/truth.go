package subject

import "github.com/chokepoint/chokepoint/internal/result"

// Truth is what a right diagnosis says of a broken form. Its JSON is kept
// beside recordings: add fields, rename none.
type Truth struct {
	Limit result.Limit `json:"limit"`
	// Object is empty for the limits that have none.
	Object string `json:"object,omitempty"`
	// Also is a limit that looks the same from outside the service.
	Also result.Limit `json:"also,omitempty"`
	// Decoy is the wrong limit that the case is built to suggest.
	Decoy result.Limit `json:"decoy,omitempty"`

	// Node is the part of the system that has the resource, if there are several.
	Node string `json:"node,omitempty"`
	// PoolOf is the server whose pool it is, in a service with several: the
	// verdict must name it, as its node or in its summary.
	PoolOf string `json:"pool_of,omitempty"`
	// Mentions is a word for the cause, which the verdict or its first fix must have.
	Mentions string `json:"mentions,omitempty"`
	// Unwatched is set when the limit may hide in a node that the tool was not
	// told of. The verdict then need not name Limit.
	Unwatched *Unwatched `json:"unwatched,omitempty"`
	// NotRuledOut is what happens, though the tool cannot see it.
	NotRuledOut []Claim `json:"not_ruled_out,omitempty"`
	// NoFindings are findings that would be false alarms.
	NoFindings []result.FindingKind `json:"no_findings,omitempty"`

	// Request is the request that uses the resource up, if one of several does.
	Request string `json:"request,omitempty"`
	// Background is the work that does so instead: its application's name, or
	// else its role's.
	Background string `json:"background,omitempty"`
	// BackgroundStatement stands in for it when the work goes by the service's
	// own name. It is text that only that work's statements contain.
	BackgroundStatement string `json:"background_statement,omitempty"`
	// Innocent is set when there is background work that must not be blamed.
	Innocent bool `json:"innocent,omitempty"`
	// Bystander names such work. Listing it as background counts as a finding.
	Bystander string `json:"bystander,omitempty"`

	Findings []result.FindingKind `json:"findings,omitempty"`
	// TapFindings and TapRungs, objects among the ceilings, need the tap.
	TapFindings []result.FindingKind `json:"tap_findings,omitempty"`
	TapRungs    []string             `json:"tap_rungs,omitempty"`
	// FindingRequests gives the request that a finding must name.
	FindingRequests map[result.FindingKind]string `json:"finding_requests,omitempty"`
	// NotOfRequests are findings that are true of no request.
	NotOfRequests []result.FindingKind `json:"not_of_requests,omitempty"`
	// FindingsDecide is set when the findings are the answer, as of a stall: the
	// verdict is not right without them.
	FindingsDecide bool `json:"findings_decide,omitempty"`
	// LiftDecides is set when the prediction is the point: the verdict is not
	// right if it promises over twice what the fix gives.
	LiftDecides bool `json:"lift_decides,omitempty"`

	// Cause is set when the reason for a statement's cost is scored too.
	Cause *Cause `json:"cause,omitempty"`
	// Trial is set when the run tries its fixes.
	Trial *Trial `json:"trial,omitempty"`

	// Healthy is set when requests wait for nothing but their own work.
	Healthy bool `json:"healthy,omitempty"`
	// Inside is set when the resource is held across a round trip, so that a
	// delay can prove it.
	Inside bool `json:"inside,omitempty"`
}

// HasFix reports whether there is a fixed form.
func (t Truth) HasFix() bool {
	return t.Limit != result.None && t.Limit != result.Unknown && (t.Trial == nil || t.Trial.Effect != Impossible)
}
