// Package faults owns the fault catalogue: small endpoints whose limit is known
// from how they are built, each beside its fix. They are what the diagnosis is
// scored against, so this package must never consult the diagnosis, nor be
// known to it.
//
// To run a case, give Case.Install an empty database, serve Form.Open's
// handler, and run Form.RunBackground in another process.
package faults

import "github.com/chokepoint/chokepoint/internal/result"

// Case is one endpoint with a known limit. At 1, 4 and 16 users on two cores it
// is saturated at the top step, unless its limit is result.None.
type Case struct {
	Name        string
	Description string
	Truth       Truth
	// Flags are added to those of `chokepoint run`.
	Flags []string

	// Setup is SQL that the service's role runs on the empty database.
	Setup string
	// RoleOptions are clauses of ALTER ROLE for the service's role.
	RoleOptions []string
	// RepairSQL and RepairRoleOptions are the database's part of the fix.
	RepairSQL         string
	RepairRoleOptions []string

	Broken Form
	// Fixed removes the one limit and keeps the request's other work. A case
	// whose limit is result.None has nothing to lift, and leaves it empty.
	Fixed Form
}

// Truth is what a right diagnosis says of a case's broken form.
type Truth struct {
	Limit result.Limit `json:"limit"`
	// Object is empty for the limits that have none.
	Object string `json:"object,omitempty"`
	// Also is a limit that looks the same from outside the service.
	Also result.Limit `json:"also,omitempty"`
	// Decoy is the wrong limit that the case is built to suggest.
	Decoy    result.Limit         `json:"decoy,omitempty"`
	Findings []result.FindingKind `json:"findings,omitempty"`
	// TapFindings and TapRungs, objects among the ceilings, need the tap.
	TapFindings []result.FindingKind `json:"tap_findings,omitempty"`
	TapRungs    []string             `json:"tap_rungs,omitempty"`
	// Healthy is set when requests wait for nothing but their own work.
	Healthy bool `json:"healthy,omitempty"`
	// Inside is set when the resource is held across a round trip, so that a
	// delay can prove it.
	Inside bool `json:"inside,omitempty"`
	// FixedCPUBound is set when the fixed form fills two cores, so that its
	// throughput says more of the machine than of the prediction.
	FixedCPUBound bool `json:"fixed_cpu_bound,omitempty"`
}

// HasFix reports whether there is a limit to lift.
func (t Truth) HasFix() bool { return t.Limit != result.None }

// Form is a case's service, broken or fixed.
type Form struct {
	// Pool is the most connections that it keeps; 0 for no pool.
	Pool int
	// Prefill opens them all at the start, rather than on demand.
	Prefill bool
	// Background is the other client of the database, if there is one.
	Background *Background

	handle step
}

// Background is a client of the database that is not the service.
type Background struct {
	Application string
	Connections int
	// SameRole makes it log in as the service does.
	SameRole bool

	// round is repeated on each connection.
	round step
}
