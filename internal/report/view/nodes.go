package view

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// hasFurtherNodes says whether a pooler or a second server was watched, so that a place is worth naming.
func hasFurtherNodes(r *result.Result) bool {
	servers := 0
	for _, n := range r.Nodes {
		switch {
		case !n.Watched:
		case n.Kind == result.NodePooler:
			return true
		case n.Kind == result.NodePrimary, n.Kind == result.NodeStandby:
			servers++
		}
	}
	return servers > 1
}

// On is like "on standby-1"; it is empty without a node.
func On(node string) string { return when(node != "", "on "+node) }

// From is like "from shop.py:41"; it is empty without a place in the code.
func From(code string) string { return when(code != "", "from "+code) }

// Fullness is like "96% full: 4 cores", or says why there is no such figure.
func Fullness(r *result.Result, n result.Node) string {
	switch {
	case !n.Watched:
		return "not watched"
	case n.Full == nil:
		return "how full is not known"
	}
	const looksFull = 0.9
	elsewhere := !n.Limit && *n.Full >= looksFull && n.Kind != result.NodeHost && slices.ContainsFunc(r.Nodes, func(n result.Node) bool { return n.Limit })
	return Join(": ", units.Percent(*n.Full)+" full", n.Fullest) + when(elsewhere, ", but not the limit")
}

// Links says what a node uses and follows and, for a host, what runs on it.
func Links(r *result.Result, n result.Node) string {
	var guests []string
	for _, other := range r.Nodes {
		if other.Host == n.Name && n.Name != "" {
			guests = append(guests, other.Name)
		}
	}
	return Join("; ", when(len(n.Uses) > 0, "uses "+strings.Join(n.Uses, ", ")), when(n.Follows != "", "follows "+n.Follows),
		when(len(guests) > 0, "runs "+strings.Join(guests, ", ")))
}

// Gap marks a node that was lost.
func Gap(n result.Node) string { return when(n.Gap, "lost for a part of the run") }

// Add says how to see a node, or more of it.
func Add(n result.Node) string {
	if n.Watched {
		return when(n.Add != "", "to see more: "+n.Add)
	}
	return when(n.Add != "", "to watch it: "+n.Add)
}

// NodeLine is a node in a line, and what else there is to say of it.
type NodeLine struct {
	Text, Detail string
	Limit        bool
}

// System has a line for each node. It has none for just a service and a
// database, both in view, of which the rest of a report says all.
func System(r *result.Result) []NodeLine {
	if !hasFurtherNodes(r) && !slices.ContainsFunc(r.Nodes, func(n result.Node) bool { return !n.Watched }) {
		return nil
	}
	var lines []NodeLine
	for _, n := range r.Nodes {
		links := Links(r, n)
		lines = append(lines, NodeLine{
			Text:   n.Name + when(links != "", " ("+links+")") + ", " + Fullness(r, n) + when(n.Limit, " ← the limit"),
			Detail: Join("; ", Gap(n), Add(n)), Limit: n.Limit,
		})
	}
	return lines
}

// Lost says what could not be sampled in a moment; it is empty if all could.
func Lost(m result.Moment) string {
	if len(m.Lost) > 0 {
		return strings.Join(m.Lost, ", ") + " could not be sampled"
	}
	return when(m.Gap, "the database could not be sampled")
}
