package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	// maxMembers bounds the children kept of an Append, which has one a partition.
	maxMembers = 4
	maxNodes   = 400
)

// explained is the output of EXPLAIN. It holds literals.
type explained struct {
	Plan       *node
	PlanningMS float64 `json:"Planning Time"`
	JIT        struct {
		Functions int
		Options   struct{ Inlining, Optimization bool }
	}
}

type node struct {
	Type          string `json:"Node Type"`
	Relationship  string `json:"Parent Relationship"`
	Strategy      string
	JoinType      string `json:"Join Type"`
	Operation     string
	Parallel      bool `json:"Parallel Aware"`
	Schema, Alias string
	Relation      string  `json:"Relation Name"`
	Index         string  `json:"Index Name"`
	Rows          float64 `json:"Plan Rows"`
	Width         int     `json:"Plan Width"`
	StartupCost   float64 `json:"Startup Cost"`
	Cost          float64 `json:"Total Cost"`
	Filter        string
	IndexCond     string   `json:"Index Cond"`
	RecheckCond   string   `json:"Recheck Cond"`
	HashCond      string   `json:"Hash Cond"`
	MergeCond     string   `json:"Merge Cond"`
	JoinFilter    string   `json:"Join Filter"`
	SortKeys      []string `json:"Sort Key"`
	Output        []string
	Removed       int `json:"Subplans Removed"`
	Plans         []*node
}

func readExplained(output []byte) (*explained, error) {
	var list []explained
	if err := json.Unmarshal(output, &list); err != nil {
		return nil, err
	}
	// Rules can make several plans of one statement, or none.
	list = slices.DeleteFunc(list, func(e explained) bool { return e.Plan == nil })
	if len(list) == 0 {
		return nil, errors.New("the statement has no plan")
	}
	costliest := slices.MaxFunc(list, func(a, b explained) int { return cmp.Compare(a.Plan.Cost, b.Plan.Cost) })
	return &costliest, nil
}

func (e *explained) planning() time.Duration {
	return time.Duration(e.PlanningMS * float64(time.Millisecond))
}

func (e *explained) record(aggregates []string) *record.Plan {
	c := converter{aggregates: aggregates}
	root := c.convert(e.Plan)
	return &record.Plan{
		Root: root, Tables: c.tables, Planning: e.planning(),
		JITFunctions: e.JIT.Functions, JITOptimized: e.JIT.Options.Inlining || e.JIT.Options.Optimization,
	}
}

// emptied reports whether an Append has lost all its partitions.
func (n *node) emptied() bool {
	return n.Removed > 0 && len(n.members()) == 0 || slices.ContainsFunc(n.Plans, (*node).emptied)
}

func (n *node) members() []*node {
	return slices.DeleteFunc(slices.Clone(n.Plans), func(child *node) bool { return child.Relationship != "Member" })
}

func (n *node) appends() (found []*node) {
	if n.Type == "Append" || n.Type == "Merge Append" {
		found = append(found, n)
	}
	for _, child := range n.Plans {
		found = append(found, child.appends()...)
	}
	return found
}

// pruneLike gives each Append the partitions that it kept in the other plan, or
// one to stand for them where it kept none. The two are matched by their counts.
func (n *node) pruneLike(other *node) {
	for _, whole := range n.appends() {
		for _, pruned := range other.appends() {
			if pruned.Removed == 0 || pruned.Removed+len(pruned.Plans) != len(whole.Plans) {
				continue
			}
			if whole.Removed = pruned.Removed; len(pruned.members()) > 0 {
				whole.Plans = pruned.Plans
			} else {
				whole.Plans = whole.costliestMembers(1)
			}
			break
		}
	}
}

// costliestMembers keeps the order, and every child that is no member of an Append.
func (n *node) costliestMembers(keep int) []*node {
	members := n.members()
	slices.SortStableFunc(members, func(a, b *node) int { return cmp.Compare(b.Cost, a.Cost) })
	members = members[:min(keep, len(members))]
	return slices.DeleteFunc(slices.Clone(n.Plans), func(child *node) bool { return child.Relationship == "Member" && !slices.Contains(members, child) })
}

// converter makes records of nodes. Every expression goes through Normalize.
type converter struct {
	aggregates []string
	tables     []string
	nodes      int
}

func (c *converter) convert(n *node) *record.PlanNode {
	c.nodes++
	conditions := slices.DeleteFunc([]string{n.HashCond, n.MergeCond, n.JoinFilter}, func(s string) bool { return s == "" })
	out := &record.PlanNode{
		Type: n.Type, Relationship: n.Relationship, Operation: cmp.Or(n.Strategy, n.JoinType, n.Operation), Parallel: n.Parallel,
		Alias: n.Alias, Index: n.Index, Rows: n.Rows, WidthBytes: n.Width, StartupCost: n.StartupCost, Cost: n.Cost,
		Filter: sqltext.Normalize(n.Filter), IndexCond: sqltext.Normalize(cmp.Or(n.IndexCond, n.RecheckCond)),
		JoinCond: sqltext.Normalize(strings.Join(conditions, " AND ")), Pruned: n.Removed > 0,
	}
	out.Unanchored, out.Anchored = sqltext.Patterns(n.Filter)
	if n.Relation != "" {
		if out.Table = n.Schema + "." + n.Relation; !slices.Contains(c.tables, out.Table) {
			c.tables = append(c.tables, out.Table)
		}
	}
	for _, key := range n.SortKeys {
		out.SortKeys = append(out.SortKeys, sqltext.Normalize(key))
	}
	if n.Type == "Aggregate" || n.Type == "WindowAgg" {
		calls := sqltext.Calls(strings.Join(n.Output, ", ") + ", " + n.Filter)
		out.Aggregates = slices.DeleteFunc(calls, func(name string) bool { return !slices.Contains(c.aggregates, name) })
	}
	children := n.Plans
	if !strings.HasPrefix(n.Type, "Bitmap") {
		children = n.costliestMembers(maxMembers)
	}
	for _, child := range children {
		if c.nodes < maxNodes {
			out.Children = append(out.Children, c.convert(child))
		}
	}
	out.Omitted = len(n.Plans) - len(out.Children)
	return out
}
