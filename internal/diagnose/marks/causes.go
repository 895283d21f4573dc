package marks

// What the server's work takes, in milliseconds. Each range spans a quick core
// with the data in its cache and a slow, shared one.
var (
	// RowMS is to read one row and test it with a plain comparison.
	RowMS = Range{0.00002, 0.0001, 0.002}
	// CompileMS is to compile one function of a plan, and OptimizeMS to inline and optimize it too.
	CompileMS  = Range{0.2, 0.7, 2}
	OptimizeMS = Range{3, 12, 30}
	// PendingMegabyteMS is to search a megabyte of a GIN index's pending list.
	PendingMegabyteMS = Range{0.3, 1.5, 6}
	// FetchedRowMS and FetchedByteMS are the service's CPU for what it fetched: from
	// a compiled driver that drops it to an interpreted ORM that makes objects and JSON of it.
	FetchedRowMS  = Range{0.0005, 0.005, 0.05}
	FetchedByteMS = Range{0.000001, 0.000005, 0.00003}
)

// The part of a cause's time that its fix removes.
var (
	// Mended is for a fix that leaves a lookup. The model keeps the cost of that, so
	// this is short of all only by the rows that are wanted.
	Mended = Range{0.85, 0.99, 1}
	// Eased is for a fix whose worth depends on values or code that were not seen.
	Eased = Range{0.3, 0.75, 0.97}
	// Guessed is for a suspected cause, which may be none.
	Guessed = Range{0, 0.7, 1}
)

// When a statement's time needs a cause.
const (
	// LookupMS is what a lookup by key may take, and WriteMS a write of one row with its indexes.
	LookupMS = 0.25
	WriteMS  = 1
	// SlowCommitMS is about the most that a flush to network storage adds to a write.
	SlowCommitMS = 3
	// ScanEvidence is the part of its calls that the counters must show as scans, to bear a cause out.
	// It is low since CallsPerSecond is the top load's, and the counters are the whole run's.
	ScanEvidence = 0.02
	// RowsPerCost turns the cost of an index scan into rows read in sequence, at about 0.02 each.
	RowsPerCost = 50
	// LoopedTableRows is the least table whose scans in a loop an index would shorten.
	LoopedTableRows = 500
	// BytesPerRow sizes a table that was never counted.
	BytesPerRow = 100
)

// What an index can do.
const (
	// MostOfTable is the part from which the wanted rows are on nearly every page,
	// so that an index saves too little.
	MostOfTable = 0.2
	// FewMatches are filtered or sorted in less time than a lookup takes, so no further key pays.
	FewMatches = 100
	// MostEqualKeys is as many equalities as narrow a search in practice.
	MostEqualKeys = 3
	// EqualShare and RangeShare are the planner's own guesses at the rows that an
	// equality and a one-sided range keep. CategoryShare is for a status or a flag.
	EqualShare    = 0.005
	RangeShare    = 1.0 / 3
	CategoryShare = 1.0 / 3
	// Skewed is the factor over an even share from which a column's top value leaves the others rare.
	Skewed = 1.5
	// ParallelProcesses turns a parallel scan's rows into the whole's: the planner
	// counts the default two workers and 0.4 of their leader.
	ParallelProcesses = 2.4
)

// The causes that are no missing index.
const (
	// MostlyDead is the part of a table's rows from which vacuum gains about as much as an index.
	MostlyDead = 0.8
	// OldSnapshotSeconds or OldSnapshotTransactions is longer than a request holds a snapshot.
	OldSnapshotSeconds      = 3
	OldSnapshotTransactions = 1000
	// ManyPartitions, and ManyJoins, take about a millisecond to plan.
	ManyPartitions = 16
	ManyJoins      = 6
	// CachedPlan is the factor by which planning must exceed a call to show that calls do not plan.
	CachedPlan = 3
	// DearRowMS is a time for each row read that a plain comparison does not explain.
	DearRowMS = 0.0004
	// LongPendingBytes take as long to search as the rest of a lookup.
	LongPendingBytes = 256 << 10
	// PricedPendingBytes are more than a search's own pages can add to its price in a plan.
	PricedPendingBytes = 1 << 20
	// StaleShare of a table's rows have changed: five times what makes autovacuum analyze it.
	StaleShare = 0.5
	// ManyTriggerWrites for each call are more than an audit row and a counter.
	ManyTriggerWrites = 10
	// LargeResultRows are more than a page shows, and LargeResultBytes more than a reply usually holds.
	LargeResultRows  = 300
	LargeResultBytes = 128 << 10
)
