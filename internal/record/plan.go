package record

import "time"

// Plan is how the server would run a statement, read after the load. Its
// expressions have no literals: each stands as "?".
type Plan struct {
	Statement StatementID `json:"statement"`
	// Role is the one that it was planned for. AsService is set when that is a role
	// that runs the statement, so that row security applies as it does there.
	Role      string `json:"role,omitempty"`
	AsService bool   `json:"as_service,omitempty"`
	// Generic is set when the values of its parameters were not known.
	Generic bool `json:"generic,omitempty"`
	// Reading is set when the role may only read, so that this is the plan of the
	// SELECT that finds the same rows.
	Reading bool `json:"reading,omitempty"`
	// Root is nil when there is a Refusal.
	Root    *PlanNode `json:"root,omitempty"`
	Refusal *Refusal  `json:"refusal,omitempty"`
	// Planning is the least time that planning took, over a few tries. It is
	// 0 where unknown parameters pick the partitions: a real plan is made much sooner.
	Planning time.Duration `json:"planning_ns,omitempty"`
	// JITFunctions is how many functions would be compiled at each run, and
	// JITOptimized is set when they would be inlined or optimized too.
	JITFunctions int  `json:"jit_functions,omitempty"`
	JITOptimized bool `json:"jit_optimized,omitempty"`
	// Tables are the Table records that it reads or writes, with or without a Root.
	Tables []string `json:"tables,omitempty"`
}

// RefusalReason says why a statement has no plan.
type RefusalReason string

// The reasons.
const (
	RefusedPrivilege RefusalReason = "privilege"
	RefusedCut       RefusalReason = "cut"     // its whole text is not known
	RefusedSeveral   RefusalReason = "several" // the text holds several statements
	RefusedKind      RefusalReason = "kind"    // EXPLAIN does not take its kind
	RefusedTimeout   RefusalReason = "timeout"
	RefusedError     RefusalReason = "error"
)

// Refusal is why a statement has no plan. It has none of the server's message,
// which may quote a literal.
type Refusal struct {
	Reason   RefusalReason `json:"reason"`
	SQLState string        `json:"sqlstate,omitempty"`
	// Grant is the statement that would give the missing privilege.
	Grant string `json:"grant,omitempty"`
}

// PlanNode is a node of EXPLAIN (VERBOSE), whose columns are qualified by Alias.
type PlanNode struct {
	Type string `json:"type"` // "Seq Scan"
	// Relationship is to its parent: "Outer", "Inner", "SubPlan", "InitPlan", "Member".
	Relationship string `json:"relationship,omitempty"`
	// Operation is an aggregate's strategy, a join's type or a write's verb.
	Operation string `json:"operation,omitempty"`
	Parallel  bool   `json:"parallel,omitempty"`
	Table     string `json:"table,omitempty"` // "schema.table"
	Alias     string `json:"alias,omitempty"`
	Index     string `json:"index,omitempty"`

	Rows        float64 `json:"rows"`
	WidthBytes  int     `json:"width_bytes,omitempty"`
	StartupCost float64 `json:"startup_cost,omitempty"`
	Cost        float64 `json:"cost"`

	Filter    string `json:"filter,omitempty"`
	IndexCond string `json:"index_cond,omitempty"` // or a bitmap's recheck
	JoinCond  string `json:"join_cond,omitempty"`  // hash, merge or join filter
	// Unanchored is set when a LIKE pattern in Filter starts with a wildcard, and
	// Anchored when one is known not to.
	Unanchored bool     `json:"unanchored,omitempty"`
	Anchored   bool     `json:"anchored,omitempty"`
	SortKeys   []string `json:"sort_keys,omitempty"`
	// Aggregates names those that it computes: "count".
	Aggregates []string    `json:"aggregates,omitempty"`
	Children   []*PlanNode `json:"children,omitempty"`
	// Omitted counts the children that are left out: only the costliest are kept.
	Omitted int `json:"omitted,omitempty"`
	// Pruned is set when values pick among its partitions as it starts to run. If they
	// are unknown, its one child stands for those, and the costs above are too high.
	Pruned bool `json:"pruned,omitempty"`
}
