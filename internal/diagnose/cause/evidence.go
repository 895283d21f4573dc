package cause

import (
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// Evidence is what is known of one server's costly statements.
type Evidence struct {
	Statements []Statement
	// Tables are by "schema.table".
	Tables    map[string]record.Table
	Catalogue record.Catalogue
	// Settings and VersionNum are those of record.Server.
	Settings   map[string]string
	VersionNum int
	// Usage is by "schema.table", over Seconds of load. A table that is absent was
	// not used, unless Usage is empty: then the counters were not read.
	Usage   map[string]record.TableUsage
	Seconds float64
}

// Statement is a costly statement. A figure that is not known is 0.
type Statement struct {
	ID    record.StatementID
	Text  string // without literals
	Shape sqltext.Shape
	Cut   bool
	// CallMS is the mean time of one call when little else runs, without lock waits.
	CallMS float64
	// CallsPerSecond, and its Share of the server's running time, are at the top load.
	CallsPerSecond, Share float64
	// RowsPerCall and BytesPerCall are what it returns, or the rows that it writes.
	RowsPerCall, BytesPerCall float64
	// Role runs it.
	Role string
	Plan *record.Plan
}

// root is the top of its plan, or nil.
func (s Statement) root() *record.PlanNode {
	if s.Plan == nil {
		return nil
	}
	return s.Plan.Root
}

// refusal is why it has no plan, or nil.
func (s Statement) refusal() *record.Refusal {
	switch {
	case s.Plan != nil:
		return s.Plan.Refusal
	case s.Cut:
		return &record.Refusal{Reason: record.RefusedCut}
	}
	return nil
}
