package model

import (
	"cmp"
	"slices"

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
	WithPoolerSize
)

// Change is a change to the model.
type Change struct {
	// Server is the one on which it is made; "" for all. Its IDs name no server.
	Server string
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
	// With are the same change on other servers, made along with it.
	With []Change
	// Load, if set, replaces the top load.
	Load *Load
}

// On returns the change as made on one server, unless it has one.
func (c Change) On(server string) Change {
	c.Server = cmp.Or(c.Server, server)
	return c
}

// Removal is the change that does away with one resource of a model.
func Removal(id ID) Change {
	return Change{Server: id.Server, Removed: []ID{{Kind: id.Kind, Object: id.Object}}}
}

// Removes reports whether the change does away with a resource.
func (c Change) Removes(id ID) bool {
	return slices.Contains(c.Removed, c.name(id)) || slices.ContainsFunc(c.With, func(other Change) bool { return other.Removes(id) })
}

func withTwins(changes []Change) []Change {
	all := slices.Clone(changes)
	for _, c := range changes {
		all = append(all, c.With...)
	}
	return all
}

// name is what the change calls a resource. That of another server keeps its own, and so matches nothing.
func (c Change) name(id ID) ID {
	if c.Server == "" || c.Server == id.Server {
		id.Server = ""
	}
	return id
}

// costs returns those of a resource that the change's savings can reach.
func (c Change) costs(r Resource) Cost {
	switch {
	case c.Server == "" || r.Server == "" || c.Server == r.Server:
		return r.Costs
	case slices.Contains(r.Shared, c.Server):
		return r.Costs&(Response|ServiceCPU) | DatabaseCPU
	}
	return r.Costs & (Response | ServiceCPU)
}

// grows reports whether the change adds to a resource's capacity.
func (c Change) grows(r Resource) bool {
	grows := c.Grows & r.Grows
	if c.name(r.ID).Server != "" && c.Grows&WithServiceHost == 0 {
		grows &= WithReplicas | WithServiceHost
	}
	return grows != 0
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
