package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// blindSpot is a part of the system that the run shows to be there, but did not look into.
type blindSpot struct {
	kind result.NodeKind // "" for a program that is neither a server nor a pooler
	// name is its node's, is says that it is there, and hides what it may hide.
	name, is, hides, add string
}

func (c Case) blindSpots() (spots []blindSpot) {
	if c.Top == nil {
		return nil
	}
	u := c.Unwatched()
	const server = "its CPU, locks and statements"
	switch n := len(u.Standbys); {
	case n == 1:
		is := "a standby is attached"
		if b := u.Standbys[0]; b.Address != "" || b.Application != "" {
			is = "a standby (" + cmp.Or(b.Address, b.Application) + ") is attached"
		}
		spots = append(spots, blindSpot{result.NodeStandby, "standby", is, server, "--also-db"})
	case n > 1:
		spots = append(spots, blindSpot{result.NodeStandby, "standbys", units.Count(float64(n), "standby") + " are attached", "their CPU, locks and statements", "--also-db"})
	case u.Primary:
		spots = append(spots, blindSpot{result.NodePrimary, "primary", "this standby's primary is there too", server, "--also-db"})
	case u.Server || slices.ContainsFunc(u.Programs, func(p facts.Program) bool { return p.Server }):
		spots = append(spots, blindSpot{result.NodePrimary, "another server", "another PostgreSQL server is in use", server, "--also-db"})
	}
	lost := slices.ContainsFunc(c.Poolers(), func(node string) bool { return slices.Contains(c.Top.Lost, node) })
	if !lost && c.System.Any(func(s *study.Study) bool { return s.Unwatched().Pooler }) {
		spots = append(spots, blindSpot{result.NodePooler, resource.UnwatchedPooler, "a pooler is in front", "its pools and its core", "--pooler"})
	}
	for _, p := range u.Programs {
		if !p.Server && !p.Pooler {
			spots = append(spots, blindSpot{"", p.Name, fmt.Sprintf("the program %s works with the load, on %s", p.Name, count(p.Used, "core")), "what it does", ""})
		}
	}
	return spots
}

// unwatchedLines say in the verdict what was not looked into.
func (c Case) unwatchedLines() (lines []string) {
	for _, spot := range c.blindSpots() {
		if spot.add == "" {
			lines = append(lines, sentence(spot.is+", and a limit may lie in it"))
		} else {
			lines = append(lines, sentence(spot.is+", but not watched, so a limit may lie there: give "+spot.add))
		}
	}
	return lines
}

func (c Case) unwatchedNotChecked() (out []string) {
	for _, spot := range c.blindSpots() {
		if spot.add == "" {
			out = append(out, spot.is+": "+spot.hides+" (if it is a part of the service, profile it)")
		} else {
			out = append(out, spot.is+": "+spot.hides+" (give "+spot.add+")")
		}
	}
	return out
}

// serversUnseen reports whether requests may spend time in a server that was not watched.
func (c Case) serversUnseen() bool {
	return slices.ContainsFunc(c.blindSpots(), func(spot blindSpot) bool { return spot.add == "--also-db" })
}

// mayBeElsewhere reports whether the limit is known only by a queue outside the
// watched servers, which one that was not watched would leave too.
func (c Case) mayBeElsewhere() bool {
	r := c.limit()
	return r != nil && (r.Is(model.Hidden) && !r.Is(model.Cores) || r.Sign == resource.HeldIdle) && c.serversUnseen()
}

// direct reports whether the service is seen to connect to the server itself.
func (c Case) direct() bool {
	books := c.Top.CPU
	return !c.Pooled() && (c.Tapped() || books != nil && books.Service != nil && books.Database != nil && c.Top.Remote(c.Run.Node) == nil)
}

// unnamed says why the best case is against something that has no name.
func (c Case) unnamed(r model.Resource) []string {
	first := fmt.Sprintf("Saturated at %s, but no limit is named.", c.rate(c.Best.Peak()))
	if r.Limit == result.Unknown {
		db := c.on(r.Server).Top.DB
		return []string{first, fmt.Sprintf("%s of the requests' time in the database%s goes to %s, a wait that chokepoint does not know. Look it up in your server's documentation.",
			units.Percent(facts.Ratio(db.Parts[result.PartUnknown], db.Busy)), c.on(r.Server).where(), unknownWait(db))}
	}
	if r.Kind == resource.Pooler {
		next := "Watch that server with --also-db."
		if server := c.on(r.Server); server.Run.Server != nil && !server.Run.Server.Monitor {
			next = "The role cannot see other roles' activity. " + server.grantAdvice()
		}
		return []string{first, "The pooler is full, but only as its connections wait ever longer in a server whose work was not seen, so a larger one may do harm.", next}
	}
	lines := []string{first, "Requests queue outside all that was watched."}
	for _, p := range c.Unwatched().Programs {
		if p.Server || p.Pooler {
			lines = append(lines, fmt.Sprintf("The program %s takes %s of the %s that it may use.", p.Name, units.Number(p.Used), count(p.Cores, "core")))
		}
	}
	return lines
}
