package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/units"
)

// poolOf returns the watched pool that a rung is; zero if its pooler was not watched.
func (c Case) poolOf(r model.Rung) facts.PoolUse {
	pools := c.Pools(c.Top)
	if i := slices.IndexFunc(pools, func(p facts.PoolUse) bool { return r.Object == "" || study.PoolName(p) == r.Object }); i >= 0 {
		return pools[i]
	}
	return facts.PoolUse{}
}

func (c Case) poolerWords(r model.Rung) words {
	size := whole(r.Capacity, "connection")
	w := words{label: "the pooler's " + size, cause: "the pooler: all " + size + " that it has to " + c.serverName() + " are in use", uses: "holds one for %s"}
	if len(c.Poolers()) > 1 && c.poolOf(r).Twins == nil {
		w.label, w.cause = r.Node+"'s "+size, r.Node+w.cause[len("the pooler"):]
	}
	if r.Object != "" {
		w.label += " for " + r.Object
	}
	if c.poolOf(r).Mode == "session" {
		w.notes = []string{"It pools by session, so a client keeps one for as long as it stays connected."}
	}
	return w
}

func (c Case) poolerEvidence(r model.Rung) string {
	switch p := c.poolOf(r); r.Sign {
	case resource.ClientsWait:
		return fmt.Sprintf("At %s, %s of its %s waited for one on average, in the pool %s, and at least one did %s of the time.",
			load(c.Top), units.Number(p.Waiting), whole(p.Clients, "client"), study.PoolName(p), units.Percent(p.Contended))
	case resource.WaitsAtTap:
		return fmt.Sprintf("At %s, the tap had %s waiting for an answer on which no backend was working.", load(c.Top), count(c.PoolerQueue(c.Top), "request"))
	}
	return "The service has more connections to the pooler than the pooler has to the server, and those are all busy."
}

func (c Case) poolerAdvice(step model.Step) string {
	switch step.Remedy {
	case resource.MorePoolers:
		if step.Hardware {
			return "raise the pooler's CPU quota to a whole core"
		}
		return "run several PgBouncer processes on one port (so_reuseport), sharing the pool's size among them"
	case resource.RaisePoolerClients:
		return fmt.Sprintf("raise the pooler's max_client_conn from %s, or keep the service's pools under it", units.Number(step.Count))
	case resource.RaisePooler:
	default:
		return ""
	}
	p := c.poolOf(step.Of)
	size, poolers := step.Count, float64(1+len(p.Twins))
	if p.Mode == "session" {
		size = max(size, p.Clients)
	}
	advice := fmt.Sprintf("raise the pooler's %s from %s to %s", cmp.Or(p.Setting, "pool size"), units.Number(cmp.Or(p.Set, step.Of.Capacity)), units.Number(math.Ceil(size/poolers)))
	if poolers > 1 {
		advice += " on each of the " + units.Number(poolers)
	}
	if p.Mode == "session" {
		advice += ", or pool by transaction"
	}
	if len(step.Of.Lookalikes) > 0 {
		advice = "once --pooler has shown that clients wait there, " + advice
	}
	return advice + c.roomAdvice(step)
}
