// Package cause owns the question why a statement is costly, and the SQL that
// mends it. It judges plans, catalogues and counters; it does no I/O, has no
// English, and leaves it to the model to say what a fix is worth.
package cause

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Cause is one reason why statements are costly, with one fix.
type Cause struct {
	Kind    result.FindingKind
	Variant Variant
	// Object is the table, as "schema.table", or "".
	Object string
	// Slows is never empty, and has the statement that gains most first.
	Slows []Slowed
	// Suspected is set when the evidence fits but does not show it. Refusal is
	// then why there was no plan, if that is what is missing.
	Suspected bool
	Refusal   *record.Refusal
	// SQL mends it: statements to run one by one, each ending in a semicolon.
	SQL []string
	// Trial is set when the fix is an index, a setting or an option that can be
	// tried as it is. Its Node is left to the caller.
	Trial *result.Trial
	Figures

	// needs are the indexes of Object that it takes, until they are written as SQL.
	needs []index.Need
}

// Slowed is a statement that a cause slows.
type Slowed struct {
	Statement record.StatementID
	// Part is how much of its time the fix should remove, from 0 to 1. Of a large
	// result, it is the part of the service's CPU. The parts of two causes of one
	// statement may overlap.
	Part marks.Range
	// CallMS and Share are the statement's, as given.
	CallMS, Share float64
}

// Gain is the likely part of the server's running time that the fix removes.
func (c Cause) Gain() (share float64) {
	for _, s := range c.Slows {
		share += s.Share * s.Part.Value
	}
	return share
}

// Variant is one of a kind's situations.
type Variant string

// The variants of seq-scan. The first four are mended by a new index.
const (
	MissingIndex  Variant = "missing-index"
	PoorIndex     Variant = "poor-index"     // the one in use leaves much to filter
	SortForLimit  Variant = "sort-for-limit" // all rows are sorted to return the first
	JoinColumn    Variant = "join-column"
	HiddenKey     Variant = "hidden-key"     // the index needs a literal, which is not recorded
	WrappedColumn Variant = "wrapped-column" // in an expression that cannot be indexed
	InvalidIndex  Variant = "invalid-index"
	UnusedIndex   Variant = "unused-index"
	Count         Variant = "count"
	MostOfTable   Variant = "most-of-table"
	DeepOffset    Variant = "deep-offset"
	Scanned       Variant = "scanned" // and its conditions suggest no index, or were not seen
)

// The variants of the other kinds, in the order dead-rows, planning, row-security,
// trigger, stale-statistics and large-result. A kind with one situation has none.
const (
	HeldBack      Variant = "held-back"
	VacuumOff     Variant = "vacuum-off"
	VacuumBehind  Variant = "vacuum-behind"
	Unpruned      Variant = "unpruned"
	ManyJoins     Variant = "many-joins"
	LongPlanning  Variant = "long-planning"
	PolicyPerRow  Variant = "policy-per-row"
	PolicyColumn  Variant = "policy-column" // which has no index
	PolicyBarrier Variant = "policy-barrier"
	TriggerScans  Variant = "trigger-scans"
	TriggerWrites Variant = "trigger-writes"
	TriggerRuns   Variant = "trigger-runs"
	NeverAnalyzed Variant = "never-analyzed"
	Changed       Variant = "changed"
	ManyRows      Variant = "many-rows"
	WideRows      Variant = "wide-rows"
)

// Figures are what a cause's words need. One that does not apply, or is not known, is zero.
type Figures struct {
	// Of the table: its rows, and how often it was read from end to end.
	Rows, DeadRows, ChangedRows float64
	ScansPerSecond              float64
	AutovacuumIsOff             bool
	// WantedRows are those that a call keeps, and SkippedRows its OFFSET.
	WantedRows, SkippedRows float64
	// DependsOnValue is set when an index would help if the values sent are rare ones.
	DependsOnValue bool

	// Index is the one to make.
	Index *NewIndex
	// Existing names an index that is there, and Expression is what the statement
	// has in place of its bare Column. Cast is set when that is only a cast.
	Existing, Expression, Column string
	Cast                         bool

	// Name is the policy's, the foreign key's or the trigger's, and Function what it calls.
	Name, Function string
	// Other is the foreign key's parent, or the table that the trigger works on:
	// OtherRows a scan, or written in a call.
	Other     string
	OtherRows float64
	Holder    *record.SnapshotHolder

	// PlanningMS is measured. Tables counts the partitions, or the joined tables.
	PlanningMS   float64
	Tables       int
	PartitionKey string
	// Functions are compiled at each call, for Role.
	Functions int
	Optimized bool
	Role      string

	PendingBytes, PendingLimitBytes float64
	// ResultRows and ResultBytes are a call's, and ServiceCPUMS a request's.
	ResultRows, ResultBytes, ServiceCPUMS float64
}

// NewIndex describes the index, or the indexes for the arms of an OR, that a fix makes.
type NewIndex struct {
	// Definitions are what follows the table's name: "(a, b DESC)", "USING gin (tags)".
	Definitions []string
	// Templates stand in place of SQL when a ? in them must be filled in.
	Templates []string
	// Extension must be installed first. Unavailable is set when the server lacks its files.
	Extension   string
	Unavailable bool
	// Partitions are indexed one by one. Unlisted ones are not known by name, so
	// the statement on their parent builds theirs, and blocks writes meanwhile.
	Partitions, Unlisted int
	// WaitsFor is an old snapshot, if there is one.
	WaitsFor *record.SnapshotHolder
	// WritesPerSecond would have to maintain it. HOTPerSecond are the updates that
	// touch no index now; LosesHOT is set when one is known to set a column of this one.
	WritesPerSecond, HOTPerSecond float64
	LosesHOT                      bool
}
