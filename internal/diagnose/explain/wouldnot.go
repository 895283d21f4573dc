package explain

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// replicasHelp is nil where that depends on a lock that is only suspected, or on what was not watched.
func (c Case) replicasHelp() *bool {
	if c.mayBeElsewhere() || slices.Contains(c.limit().Lookalikes, result.Pooler) {
		return nil
	}
	likeliest, atWorst := c.Judgement.Gain(model.Change{Grows: model.WithReplicas, Factor: 2})
	if likeliest >= marks.Helps && atWorst < marks.Helps {
		return nil
	}
	return new(likeliest >= marks.Helps)
}

// wouldNotHelp asks the predictor about the changes that people make anyway.
// One that would help a runner-up is left out.
func (c Case) wouldNotHelp() []string {
	out := []string{}
	r := c.limit()
	if r == nil {
		return out
	}
	if r.Limit == result.LoadGenerator {
		return append(out, "any change to the service or the database")
	}
	usual := resource.UsualChanges(c.Study)
	usual.LargerPool.Grows, usual.LargerPool.Factor = model.WithPool, 2
	// Whatever reconnects cost, they may be inside the hold.
	reconnecting := c.System.Any(func(s *study.Study) bool {
		return s.Reconnects().LoadedMS >= marks.Negligible*s.BareMS && s.Churn(s.Top) > 0
	})
	mayBe := func(limits ...result.Limit) bool {
		return slices.ContainsFunc(c.alternatives(), func(a result.Alternative) bool { return slices.Contains(limits, a.Limit) })
	}
	replicas := "more replicas"
	if c.System.Any(func(s *study.Study) bool { return s.Run.Server != nil && s.Run.Server.Standby }) {
		replicas += " of the service" // another standby may well help
	}
	for _, change := range []struct {
		name string
		model.Change
		doubtful bool
	}{
		{replicas, model.Change{Grows: model.WithReplicas, Factor: 2}, mayBe(result.Pool, result.Service, result.ServiceSerial) || r.Kind == resource.RateLimit},
		{"a larger pool", usual.LargerPool, mayBe(result.Pool) || reconnecting},
		{"PgBouncer", usual.Pooler, mayBe(result.Connecting) || reconnecting || r.Limit == result.ConnectionLimit || c.Pooled() || c.serversUnseen()},
		{"a larger database server", model.Change{Grows: model.WithDatabaseServer, Factor: 2},
			mayBe(result.DBCPU, result.HostCPU) || c.serversUnseen() || r.Owes[model.DatabaseCores.On(r.Server)] >= marks.Much || r.Limit == result.WALFlush},
	} {
		if gain, _ := c.Judgement.Gain(change.Change); gain < marks.Helps && !change.doubtful {
			out = append(out, change.name)
		}
	}
	if r.Sign == resource.Polled || r.Kind == resource.Conflicts {
		out = append(out, "more retries")
	}
	return out
}
