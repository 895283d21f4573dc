package explain

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

func (c Case) confidence(limit result.Limit) result.Confidence {
	if limit == result.Unknown || c.Withdrawn != nil {
		return result.Low
	}
	confidence := result.High
	if r := c.limit(); r != nil {
		if confidence = c.Judgement.Confidence(); c.Proof != nil && c.Proof.Outcome == proof.Confirmed {
			// A delay that holds a connection holds its worker too, so it cannot tell lookalikes apart.
			if confidence = result.High; len(r.Lookalikes) > 0 {
				confidence = result.Medium
			}
		}
		if c.unclearUser(*r) {
			confidence = lower(confidence)
		}
	} else if c.PressureAt(c.Top) != study.Slack || c.System.Any(func(s *study.Study) bool { return s.ForeignQueue() != nil }) || c.Top.Users == 1 {
		confidence = result.Medium
	}
	if r := c.limit(); c.mayBeElsewhere() || r != nil && r.Is(model.Doubtful) && len(r.Lookalikes) > 0 && c.Unwatched().Pooler && r.Is(model.Gate) {
		return result.Low
	}
	if c.Disturbed() || len(c.blindSpots()) > 0 {
		confidence = lower(confidence)
	}
	return confidence
}

func lower(confidence result.Confidence) result.Confidence {
	if confidence == result.High {
		return result.Medium
	}
	return confidence
}

// unclearUser reports whether another class, or the background, uses nearly as
// much of a rung as the one that is named.
func (c Case) unclearUser(r model.Rung) bool {
	if r.Is(model.Guard) {
		return false
	}
	uses := r.Uses().Times(c.Judgement.Top.Rate / 1000)
	most, background := uses[uses.Top()], r.Background[r.Background.Top()]
	if c.culprit(r) != "" {
		return background < marks.Grown*most
	}
	delete(uses, uses.Top())
	return c.user(r) == nil || most < marks.Grown*max(uses[uses.Top()], background)
}

// alternatives lists the runners-up, and what would look the same as the limit.
func (c Case) alternatives() []result.Alternative {
	if c.Judgement == nil || c.Judgement.Short == model.None && c.limit() == nil {
		return nil
	}
	var all []result.Alternative
	add := func(limit result.Limit, object string) {
		same := func(a result.Alternative) bool { return a.Limit == limit && a.Object == object }
		if r := c.limit(); !slices.ContainsFunc(all, same) && (r == nil || r.Limit != limit || r.Object != object) {
			all = append(all, result.Alternative{Limit: limit, Object: object, Test: c.testOf(limit)})
		}
	}
	if r := c.Judgement.Unnamed; r != nil && r.Limit != result.Unknown {
		add(r.Limit, "")
	}
	if c.mayBeElsewhere() {
		add(result.DBCPU, "")
	}
	for _, other := range c.Judgement.Others {
		add(other.Limit, other.Object)
	}
	if r := c.limit(); r != nil {
		for _, limit := range r.Lookalikes {
			add(limit, "")
		}
		// To the server, a pooler's connections look just like the service's own.
		if r.Kind == resource.Pool && !r.Is(model.Guard) && len(c.Poolers()) == 0 {
			add(result.Pooler, "")
		}
	}
	return all
}

// testOf says how to tell whether a limit is the one.
func (c Case) testOf(limit result.Limit) string {
	if limit == result.DBCPU && c.serversUnseen() {
		return "watch the other server too, with --also-db"
	}
	switch limit {
	case result.Pooler:
		if len(c.Poolers()) > 0 {
			return "raise only the pooler's size: if throughput follows, it is the pooler"
		}
		return "if a pooler stands in front, give its console with --pooler: clients that wait there make it the limit"
	case result.RowLock, result.AdvisoryLock, result.TableLock:
		return "spread the requests over many keys, or run with --tap --prove: if this lock is the limit, a delay inside its hold costs throughput"
	case result.Pool:
		return "raise only the pool's size: if throughput follows, it is the pool"
	case result.Service, result.ServiceSerial:
		return "raise only the workers, or add a replica with the pools halved: if throughput follows, it is the service"
	case result.Connecting:
		return "keep connections open, or put PgBouncer beside the service"
	case result.DBCPU:
		return "move the service and the generator off the database's cores, and see whether it fills them alone"
	case result.HostCPU, result.LoadGenerator:
		return "give the generator, the service and the database cores of their own"
	case result.WALFlush:
		return "try synchronous_commit = off in an experiment"
	}
	return "apply its fix as a variant of an experiment"
}
