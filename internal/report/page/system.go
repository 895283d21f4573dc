package page

import (
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// maxNodes bounds the drawing. The JSON has them all.
const maxNodes = 24

// drawing is the system in tiers, from the service to the standbys, above its
// hosts. The cells of a tier are equally high, so a wire's ends are percentages.
type drawing struct {
	Tiers []tier
	Hosts []nodeCard
}

// tier is a column of cells, and the wires from it to the next.
type tier struct {
	Cells []cell
	Wires []wire
}

// cell holds a node or, without one, lets a link pass on its way to a later tier.
type cell struct {
	Node    *nodeCard
	Follows bool
}

// wire joins two cells of neighbouring tiers. Last is set where it ends at a node.
type wire struct {
	From, To      string
	Follows, Last bool
	from, to      int
}

// nodeCard says in words all that the wires and the meter show.
type nodeCard struct {
	result.Node
	Role, Meter, Fullness, Links, Lost, Advice string
}

// link leads from one node to another, by their indexes.
type link struct {
	from, to int
	follows  bool
}

// System draws the nodes, their links, and how full each is.
func System(r *result.Result) Section {
	s := Section{ID: "system", Link: "System", Title: "The system", Lead: view.Join(" ", "Each part with its fullest resource", view.AtTop(r)) + "."}
	if len(r.Nodes) == 0 {
		return s
	}
	var d drawing
	var nodes []result.Node
	for _, n := range view.First(r.Nodes, maxNodes) {
		if n.Kind == result.NodeHost {
			d.Hosts = append(d.Hosts, cardOf(r, n))
		} else {
			nodes = append(nodes, n)
		}
	}
	links := linksOf(nodes)
	depths := depthsOf(nodes, links)
	rows := make([]int, len(nodes))
	for i, n := range nodes {
		rows[i] = d.place(depths[i], cell{Node: new(cardOf(r, n))})
	}
	for _, l := range links {
		for depth, row := depths[l.from], rows[l.from]; depth < depths[l.to]; depth++ {
			w := wire{Follows: l.follows, Last: depth+1 == depths[l.to], from: row, to: rows[l.to]}
			if !w.Last {
				w.to = d.place(depth+1, cell{Follows: l.follows})
			}
			d.Tiers[depth].Wires, row = append(d.Tiers[depth].Wires, w), w.to
		}
	}
	for depth, t := range d.Tiers {
		for i, w := range t.Wires {
			t.Wires[i].From, t.Wires[i].To = t.middleOf(w.from), d.Tiers[depth+1].middleOf(w.to)
		}
	}
	s.add(block{"system", d})
	if more := len(r.Nodes) - maxNodes; more > 0 {
		s.add(hint(fmt.Sprintf("`result.json` has %d more.", more)))
	}
	return s
}

func cardOf(r *result.Result, n result.Node) nodeCard {
	c := nodeCard{Node: n, Fullness: view.Fullness(r, n), Links: view.Links(r, n), Lost: view.Gap(n), Advice: view.Add(n)}
	if string(n.Kind) != n.Name {
		c.Role = string(n.Kind)
	}
	if n.Watched && n.Full != nil && *n.Full >= 0 {
		c.Meter = percent(min(*n.Full, 1))
	}
	return c
}

func linksOf(nodes []result.Node) (links []link) {
	for to, target := range nodes {
		for from, source := range nodes {
			if slices.Contains(source.Uses, target.Name) {
				links = append(links, link{from, to, false})
			}
			if target.Follows == source.Name {
				links = append(links, link{from, to, true})
			}
		}
	}
	return links
}

// depthsOf gives each node its tier: by its kind, and after whatever leads to
// it. A link within a cycle may be left pointing back, and is then not drawn.
func depthsOf(nodes []result.Node, links []link) []int {
	order := []result.NodeKind{result.NodeService, result.NodePooler, result.NodePrimary, result.NodeStandby}
	depths := make([]int, len(nodes))
	for i, n := range nodes {
		depths[i] = slices.Index(order, n.Kind)
	}
	for range nodes {
		for _, l := range links {
			depths[l.to] = max(depths[l.to], depths[l.from]+1)
		}
	}
	used := slices.Compact(slices.Sorted(slices.Values(depths)))
	for i, depth := range depths {
		depths[i] = slices.Index(used, depth)
	}
	return depths
}

// place adds a cell to a tier, and returns its row.
func (d *drawing) place(depth int, c cell) int {
	for len(d.Tiers) <= depth {
		d.Tiers = append(d.Tiers, tier{})
	}
	d.Tiers[depth].Cells = append(d.Tiers[depth].Cells, c)
	return len(d.Tiers[depth].Cells) - 1
}

func (t tier) middleOf(row int) string { return percent((float64(row) + 0.5) / float64(len(t.Cells))) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
