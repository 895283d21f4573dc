package subject

import "github.com/chokepoint/chokepoint/internal/result"

// Cause is why a statement is costly, and what mends it. Its patterns are
// regular expressions that ignore case.
type Cause struct {
	// Kinds are the findings of which any one names it. A case that has only
	// decoys has none.
	Kinds []result.FindingKind `json:"kinds,omitempty"`
	// Objects are those that the finding may have, unquoted; empty for any.
	Objects []string `json:"objects,omitempty"`
	// Holder is what holds back vacuum. The finding must say it.
	Holder string `json:"holder,omitempty"`
	// Code is a pattern for the verdict's code.
	Code string `json:"code,omitempty"`

	// Fix is a pattern for the first fix's advice and SQL.
	Fix string `json:"fix,omitempty"`
	// Index is a pattern for what follows ON in the first fix's CREATE INDEX,
	// unquoted. NoIndex is set when no fix may offer one.
	Index   string `json:"index,omitempty"`
	NoIndex bool   `json:"no_index,omitempty"`
	// LeastPromise is a gain that the first fix is predicted only if it is
	// credited with every statement that it helps.
	LeastPromise float64 `json:"least_promise,omitempty"`
	// RunsOffer makes the fixed form by running the first fix's SQL.
	RunsOffer bool `json:"runs_offer,omitempty"`

	// Unprivileged is set when the watching role can read no plan. The result must
	// then name the grant, and it is enough that it suspects the cause.
	Unprivileged bool `json:"unprivileged,omitempty"`
	// Cut is set when only the tap could complete the statement's text. Without
	// one, the result must say that the text is cut, and need name nothing.
	Cut bool `json:"cut,omitempty"`

	// Decoys are things that are there, and cost nothing.
	Decoys []Decoy `json:"decoys,omitempty"`
}

// Decoy is a finding that must not be made: of that table or, without one, at all.
type Decoy struct {
	Kind  result.FindingKind `json:"kind"`
	Table string             `json:"table,omitempty"`
}
