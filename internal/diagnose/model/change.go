package model

import (
	"github.com/chokepoint/chokepoint/internal/record"
)

// Cost is a set of the things that a request spends.
type Cost uint

// The costs.
const (
	Response   Cost = 1 << iota // its whole time
	Connection                  // the time for which it holds one
	Hold                        // the time for which it holds a lock
	DatabaseCPU
	ServiceCPU
)

// Growth is a set of the things that add capacity.
type Growth uint

// What a capacity can grow with.
const (
	WithReplicas Growth = 1 << iota
	WithPool
	WithDatabaseServer
	WithServiceHost
)

// Change is a change to the model.
type Change struct {
	// Removed are the resources that no longer bound anything, and Calmed the
	// sources of background work that no longer use any.
	Removed []ID
	Calmed  []string
	// Freed is one resource that background work no longer uses.
	Freed ID
	// Saved comes off each of a request's costs, and AtBest may come off too.
	Saved, AtBest []Saving
	// Shortened is the part of each class's demand on one resource that goes.
	Shortened map[ID]ByClass
	// Effect is the part of Saved and Shortened that is achieved, which depends
	// on how good the fix is. Zero is all of it.
	Effect Estimate
	// Yield is the part of the resulting bound that is reached, where a cost
	// remains that nothing measures. Zero is all of it.
	Yield Estimate
	// Factor multiplies the capacities that grow with any of Grows.
	Grows  Growth
	Factor float64
	// Load, if set, replaces the top load.
	Load *Load
}

// Saving is time that comes off some costs of each class.
type Saving struct {
	Costs Cost
	MS    ByClass
}

// Remedy names a kind of fix.
type Remedy string

// Fix is a change that would lift a resource, with what its advice must mention.
type Fix struct {
	Remedy Remedy
	// Change is nil when too little is known to size it.
	Change *Change
	// Hardware is set when it takes more of that.
	Hardware bool
	// Guess is set when nothing shows that it can be done, and IfBetter when it
	// is worth naming only if it gains more than the first fix.
	Guess, IfBetter bool

	Class, Source string
	Objects       []string
	Statement     record.StatementID
	// Share is a part of Class's hold, and Count a number of things.
	Share, Count float64
}
