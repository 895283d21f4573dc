package result

// NodeKind says what a part of the system is.
type NodeKind string

// The kinds of node.
const (
	NodeService NodeKind = "service"
	NodePooler  NodeKind = "pooler"
	NodePrimary NodeKind = "primary"
	NodeStandby NodeKind = "standby"
	NodeHost    NodeKind = "host" // chokepoint's own, where other nodes share it
)

// Node is a part of the system, as it was at the top step.
type Node struct {
	// Name is what Verdict.Node and Ceiling.Node call it.
	Name string   `json:"name"`
	Kind NodeKind `json:"kind"`
	// What is like "shop on PostgreSQL 16.4" or "PgBouncer 1.18.0".
	What string `json:"what,omitempty"`
	// Watched is false for one that is only known to be there. Add then says
	// which flag would watch it; for a watched one, which would show more of it.
	Watched bool   `json:"watched"`
	Add     string `json:"add,omitempty"`
	// Full is the part in use of its fullest resource, from 0 to 1, and Fullest
	// that resource's label. Full is nil when none of them is known.
	Full    *float64 `json:"full"`
	Fullest string   `json:"fullest,omitempty"`
	// Limit is set for the node that has the verdict's resource.
	Limit bool `json:"limit,omitempty"`
	// Gap is set when it was lost for a part of the run.
	Gap bool `json:"gap,omitempty"`
	// Uses names the nodes that it sends statements to, Follows the one whose WAL
	// it replays, and Host the host node that it runs on.
	Uses    []string `json:"uses,omitempty"`
	Follows string   `json:"follows,omitempty"`
	Host    string   `json:"host,omitempty"`
}
