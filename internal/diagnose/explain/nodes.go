package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// on returns the case as one server's study has it.
func (c Case) on(server string) Case {
	c.Study = c.System.Of(server)
	return c
}

// eachServer returns the case as each server's study has it, the limit's first.
func (c Case) eachServer() []Case {
	all := []Case{c}
	for _, s := range c.Others() {
		all = append(all, c.on(s.Run.Node))
	}
	return all
}

// where names the server, if there are others: " on standby-1".
func (c Case) where() string {
	if len(c.System) == 1 {
		return ""
	}
	return " on " + c.Run.Node
}

// serverName is what a sentence calls the server.
func (c Case) serverName() string {
	if c.Run.Node == record.NodeDatabase {
		return "the database"
	}
	return c.Run.Node
}

// NodeOf is a server's name for a row of a table, which has none if there is one server.
func NodeOf(s *study.Study) string {
	if len(s.System) == 1 {
		return ""
	}
	return s.Run.Node
}

// nodes lists the parts of the system.
func (c Case) nodes() []result.Node {
	if c.Top == nil {
		return nil
	}
	nodes := []result.Node{{Name: model.Service, Kind: result.NodeService, Watched: true}}
	if c.Top.ServiceUse() == nil {
		nodes[0].Add = "--cpu service=URL"
	}
	for _, name := range c.Poolers() {
		nodes = append(nodes, result.Node{Name: name, Kind: result.NodePooler, Watched: true, What: strings.TrimSpace("PgBouncer " + strings.TrimPrefix(c.Run.Poolers[name].Version, "PgBouncer "))})
		if c.PoolerUse(c.Top, name) == nil {
			nodes[len(nodes)-1].Add = "--cpu " + name + "=URL"
		}
	}
	for _, s := range c.System {
		if s.Run.Server != nil {
			nodes = append(nodes, serverNode(s))
		}
	}
	for _, spot := range c.blindSpots() {
		if spot.kind != "" {
			nodes = append(nodes, result.Node{Name: spot.name, Kind: spot.kind, Add: spot.add + " DSN"})
		}
	}
	c.link(nodes)
	if slices.ContainsFunc(nodes, func(n result.Node) bool { return n.Host != "" }) || c.is(result.LoadGenerator, result.HostCPU) && c.Top.CPU != nil {
		nodes = append(nodes, result.Node{Name: model.Host, Kind: result.NodeHost, Watched: true, What: "this host"})
	}
	for i := range nodes {
		c.fill(&nodes[i])
	}
	return nodes
}

func serverNode(s *study.Study) result.Node {
	server := s.Run.Server
	n := result.Node{Name: s.Run.Node, Kind: result.NodePrimary, Watched: true, What: fmt.Sprintf("%s on PostgreSQL %s", server.Database, server.Version)}
	if server.Standby {
		n.Kind = result.NodeStandby
	}
	if primary := s.Follows(); primary != nil {
		n.Follows = primary.Run.Node
	}
	if n.Gap = slices.ContainsFunc(s.Run.Steps, func(step *facts.Step) bool { return step.Gap }); s.Top.DatabaseUse() == nil {
		n.Add = "--cpu " + n.Name + "=URL"
	}
	return n
}

// link says who sends statements to whom, and who runs on this host.
func (c Case) link(nodes []result.Node) {
	use := func(from, to string) {
		if i := slices.IndexFunc(nodes, func(n result.Node) bool { return n.Name == from }); i >= 0 && !slices.Contains(nodes[i].Uses, to) {
			nodes[i].Uses = append(nodes[i].Uses, to)
		}
	}
	for _, s := range c.System {
		via := model.Service
		if pools := s.Pools(s.Top); len(pools) > 0 {
			via = pools[0].Node
			for _, twin := range pools[0].Twins {
				use(model.Service, twin)
				use(twin, s.Run.Node)
			}
		} else if s.Unwatched().Pooler && s.UsesDatabase() {
			via = resource.UnwatchedPooler
		}
		if via == resource.UnwatchedPooler && len(c.Poolers()) > 0 && slices.Contains(c.Top.Lost, c.Poolers()[0]) {
			via = c.Poolers()[0]
		}
		if s.Run.Server != nil && (s.UsesDatabase() || via != model.Service) {
			if use(via, s.Run.Node); via != model.Service {
				use(model.Service, via)
			}
		}
	}
	main := c.System[0]
	for i, n := range nodes {
		if !n.Watched && n.Kind == result.NodeStandby {
			nodes[i].Follows = main.Run.Node
		}
		if books := main.Top.CPU; books != nil && (books.Nodes[n.Name] != nil || n.Name == main.Run.Node && books.Database != nil || i == 0 && books.Service != nil) {
			nodes[i].Host = model.Host
		}
		nodes[i].Gap = n.Gap || slices.ContainsFunc(c.Run.Steps, func(step *facts.Step) bool { return slices.Contains(step.Lost, n.Name) })
	}
}

// fill gives a node its fullest resource: the limit if it has that, or else one that was measured.
func (c Case) fill(n *result.Node) {
	if c.Judgement == nil {
		return
	}
	take := func(r model.Rung) {
		n.Full, n.Fullest = new(r.Full), c.words(r).label
	}
	if r := c.limit(); r != nil && (r.Node == n.Name || r.Node == model.Generator && n.Kind == result.NodeHost) {
		take(*r)
		n.Limit = true
		return
	}
	for _, r := range c.Judgement.Resources {
		node := r.Node
		if r.Kind == resource.HostCores {
			node = model.Host
		}
		if node == n.Name && !r.Is(model.Hidden|model.Suspected|model.Unsized|model.Guard) && (n.Full == nil || r.Full > *n.Full) {
			take(model.Rung{Resource: r, Mix: c.Judgement.Weights})
		}
	}
	if books := c.Top.CPU; n.Full == nil && n.Kind == result.NodeService && books != nil && books.Service != nil {
		n.Full, n.Fullest = new(min(books.Service.Used/cmp.Or(books.Service.Cores, books.Cores), 1)), "the service's "+count(books.Service.Cores, "core")
	}
}
