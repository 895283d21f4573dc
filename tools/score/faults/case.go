// Package faults owns the fault catalogue: small services whose limit is known
// from how they are built, each beside its fix. They are what the diagnosis is
// scored against, so this package must never consult the diagnosis, nor be
// known to it.
//
// To run a case, give Case.Install an empty database, serve Form.Open's
// handler, and run Form.RunBackground in another process.
package faults

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// Case is one service with a known limit. On two cores it is saturated at the
// top step of its load, unless its truth has no fix.
type Case struct {
	Name        string
	Description string
	Truth       Truth
	// Flags are added to those of `chokepoint run`.
	Flags []string
	// Load is zero for the scorer's default.
	Load subject.Load
	// Tap is set when a part of the truth shows only through the tap.
	Tap bool

	// Requests is empty for a service with one endpoint. With Flow, each user
	// makes them in turn.
	Requests []Request
	Flow     bool
	// Replicas has the tool start that many copies of the service itself.
	Replicas int
	Mishap   *Mishap

	Watcher Watcher
	// Settings are those that only a restart changes. A case with any needs a
	// server of its own.
	Settings map[string]string
	NeedsJIT bool

	// Setup is SQL that the service's role runs on the empty database.
	Setup string
	// AdminSQL follows it, as a superuser. Then follows that, as the service's
	// role, each on a connection of its own and outside any transaction.
	AdminSQL string
	Then     []string
	// RoleOptions are clauses of ALTER ROLE for the service's role.
	RoleOptions []string
	// RepairSQL, RepairThen and RepairRoleOptions are the database's part of the fix.
	RepairSQL         string
	RepairThen        []string
	RepairRoleOptions []string

	Broken Form
	// Fixed removes the one limit and keeps the request's other work. A case
	// with nothing to lift leaves it empty.
	Fixed Form
}

// Truth is what a right diagnosis says of a case's broken form.
type Truth = subject.Truth

// Request is one of a mix or a flow.
type Request struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Weight is 0 in a flow.
	Weight int `json:"weight,omitempty"`
}

// Name is the one that a scenario gives it by default.
func (r Request) Name() string { return r.Method + " " + r.Path }

// Mishap is something that whoever runs a case does to a process in the top step.
type Mishap struct {
	Kind MishapKind
	// After is counted from when the service is first crowded.
	After time.Duration
	// Lasts is 0 for a mishap that is for good.
	Lasts time.Duration
}

// MishapKind says what is done, and to which process.
type MishapKind int

// The kinds of mishap.
const (
	PauseService MishapKind = iota
	RestartService
	PauseTool
)

// Form is a case's service, broken or fixed.
type Form struct {
	// Pool is the most connections that it keeps; 0 for no pool.
	Pool int
	// Prefill opens them all at the start, rather than on demand.
	Prefill bool
	// Background is the work in the database that no request causes.
	Background []Background

	handle step
}

// Background is work that goes on with or without requests.
type Background struct {
	// Application may be empty, if Role is not.
	Application string
	// Loops is how many run at once, each on a connection.
	Loops int
	// SameRole makes it log in as the service does, and Role under that name.
	SameRole bool
	Role     string
	// InService runs it in the service's process, on the service's pool.
	InService bool

	// opening, if set, is run once by another client before it counts as ready.
	opening step
	// round is repeated by each loop.
	round step
}

// HasOtherClients reports whether RunBackground has anything to run.
func (f Form) HasOtherClients() bool {
	return slices.ContainsFunc(f.Background, func(b Background) bool { return !b.InService })
}
