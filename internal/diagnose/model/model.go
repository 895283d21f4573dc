// Package model owns the one model of a system: resources that belong to nodes,
// the demand of each class of request on them, and the background's use. It
// ranks the resources and predicts what a change would give. It knows no kind
// of resource from another, reads no recording and writes no sentence.
//
// Times are float64 milliseconds and rates are per second throughout.
package model

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// ByClass is a figure for each request name.
type ByClass = facts.Tally[string]

// Model is a system under its top load.
type Model struct {
	// Weights is the mix as asked for, and BareMS each class's response time with one user.
	Weights, BareMS ByClass
	Load            Load
	// Top is what that load got, and Best the most that any load got.
	Top, Best Measured
	// Short says how surely the service fell short of the load.
	Short Shortfall
	// Queue is the mean number of requests that wait at each place.
	Queue     facts.Tally[Place]
	Resources []Resource
}

// Load is a number of users with their pauses, or a fixed rate.
type Load struct{ Users, ThinkMS, Arrivals float64 }

// Measured is a throughput, with the mix that its step happened to draw.
type Measured struct {
	Rate, Seconds float64
	Mix           ByClass
}

// Shortfall says what it takes to name a limit.
type Shortfall int

// The degrees of shortfall.
const (
	// None: more load still gave more. Only what starves even one user is a limit.
	None Shortfall = iota
	// Queueing: a fixed rate was met, but requests queued. The ceiling is above it.
	Queueing
	// Possible: it takes a resource that is plainly seen to be full.
	Possible
	// Certain: something is full, even if it cannot be seen.
	Certain
)

// The nodes of a system.
const (
	Service   = "service"
	Database  = "database"
	Host      = "host"
	Generator = "generator"
)

// Place is where requests wait, or where the holder of a resource spends its time.
type Place string

// The places. Each lock is one too: see Resource.Place.
const (
	Door          Place = "door"       // in the service, holding nothing that can be seen
	InService     Place = "in service" // in the service, holding a connection
	ServiceCores  Place = "service cores"
	DatabaseCores Place = "database cores"
	Commit        Place = "commit"
	Disk          Place = "disk"
	Internals     Place = "internals"
	Quota         Place = "quota"   // no more connections can be opened
	Retries       Place = "retries" // work that is done again
	Polling       Place = "polling" // tries of a lock that fail
	UnknownWait   Place = "unknown wait"
)

// On returns a place as it is on one server. The service's are the same for all.
func (p Place) On(server string) Place {
	if p == Door || p == InService || p == ServiceCores || strings.Contains(string(p), "\x00") {
		return p
	}
	return Place(server + "\x00" + string(p))
}

// Kind says what a resource is. Its limit's name may be another's: full cores
// are named after what fills them.
type Kind string

// ID tells a resource from all others.
type ID struct {
	Kind   Kind
	Object string
	// Server names the one from whose study it came. An estimator leaves it empty.
	Server string
}

// Source says where a demand came from.
type Source string

// The sources of a demand.
const (
	Sampled Source = "samples"
	Tapped  Source = "tap"
	Timed   Source = "response time"
	// Derived: worked back from the throughput. It agrees with that by
	// construction, and is no evidence.
	Derived Source = "derived"
)

// Estimate is a figure and the range in which the truth should lie.
type Estimate struct{ Low, Value, High float64 }

// Resource is something of which there is only so much.
type Resource struct {
	ID
	Limit result.Limit
	Node  string
	// Capacity is its slots, and DemandMS the time for which one request of each
	// class takes one. Background is the slots that each source of other work takes.
	Capacity   float64
	DemandMS   ByClass
	Background facts.Tally[string]
	Source     Source
	// Error is the range of the demand, as factors; zero for the usual one.
	Error Estimate
	// Costs are what its demand consists of, and Grows what adds to its capacity.
	Costs Cost
	Grows Growth
	// Shared names the other servers whose CPU time is a part of its demand.
	Shared []string
	// Statement is the one with which it is used most; 0 if unknown.
	Statement record.StatementID

	// Full is the part of it in use at the top load, and Sure how strongly the
	// evidence says that it is full, both from 0 to 1. Sign names that evidence.
	Full, Sure float64
	Sign       Sign
	// Claims are the places at which requests wait for it.
	Claims []Place
	// Owes is the part of its use in which its holders wait at another place. If
	// something there is full, this resource is a symptom.
	Owes facts.Tally[Place]
	// Stretch is its hold under load, against that with one user; 0 if unknown.
	Stretch float64
	Traits  Trait
	// Lookalikes are limits that would leave the same signs.
	Lookalikes []result.Limit
	// Fixes would lift it, the smallest change first.
	Fixes []Fix
}

// Sign names a kind of evidence.
type Sign string

// Trait is a set of a resource's properties.
type Trait uint

// The traits.
const (
	// Guard: it is no ceiling of the system, and while it holds nothing else can be judged.
	Guard Trait = 1 << iota
	// Gate: requests are seen to wait for it at the Door, so that queue is its first.
	Gate
	// Hidden: it cannot be seen, and stands for what nothing seen explains.
	Hidden
	// Suspected: it may not exist. It only widens the range of a prediction.
	Suspected
	// Unsized: only the throughput tells its size, so it has a rung only as the limit.
	Unsized
	// Doubtful: a part of the evidence that it usually has is missing.
	Doubtful
	// Starves: background work keeps it so full that even one user waits most of the time.
	Starves
	// Cores: it is never quite full, since work that passes between processes leaves gaps.
	Cores
	// Nameless: it stands for something that was not looked into. If it wins, there is no verdict.
	Nameless
)

// Is reports whether the resource has any of the traits.
func (r Resource) Is(t Trait) bool { return r.Traits&t != 0 }

// Place is where requests wait for this very resource.
func (id ID) Place() Place { return Place(string(id.Kind) + ":" + id.Object) }

// On returns an estimator's resource as it is on one server: its places, and all
// that its fixes change, are that server's.
func (r Resource) On(server string) Resource {
	if r.Server = server; r.Node == Database {
		r.Node = server
	}
	claims, owes, fixes := r.Claims, r.Owes, r.Fixes
	r.Claims, r.Owes, r.Fixes = nil, facts.Tally[Place]{}, nil
	for _, place := range claims {
		r.Claims = append(r.Claims, place.On(server))
	}
	for place, share := range owes {
		r.Owes[place.On(server)] = share
	}
	for _, fix := range fixes {
		if fix.Change != nil {
			fix.Change = new(fix.Change.On(server))
		}
		r.Fixes = append(r.Fixes, fix)
	}
	return r
}

// MeanMS is the demand of a request of a mix.
func (r Resource) MeanMS(mix ByClass) float64 { return weighted(r.DemandMS, mix).Sum() }

// Free is the capacity that the background leaves.
func (r Resource) Free() float64 { return max(r.Capacity-r.Background.Sum(), 0) }

// Ceiling is the most requests of a mix that it lets through, a second.
func (r Resource) Ceiling(mix ByClass) float64 { return 1000 * facts.Ratio(r.Free(), r.MeanMS(mix)) }

func weighted(figures, mix ByClass) ByClass {
	products := ByClass{}
	for class, share := range mix {
		products[class] = share * figures[class]
	}
	return products
}
