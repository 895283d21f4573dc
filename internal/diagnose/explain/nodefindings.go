package explain

import (
	"cmp"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

func (c Case) replicationLag() (findings []result.Finding) {
	for _, lag := range c.Lags() {
		name := cmp.Or(lag.Node, lag.Application, "a standby")
		evidence := []string{fmt.Sprintf("At the end of the step at %s, %s was %s behind, with %s of WAL yet to replay.",
			load(c.Top), name, units.Millis(lag.BehindMS), units.Bytes(float64(lag.BehindBytes)))}
		advice := "What is read there is that old. Read a user's own writes from the primary."
		if lag.BytesPerSecond > 0 {
			growth := fmt.Sprintf("That grew by %s a second", units.Bytes(lag.BytesPerSecond))
			if lag.Share > 0 {
				growth += fmt.Sprintf(", or %s of what was written", units.Percent(lag.Share))
			}
			evidence = append(evidence, growth+".")
			advice = "It replays more slowly than the load writes, so what is read there gets ever older. Write less, give it faster disks or cores, " +
				"or keep its statements from holding replay up, as with hot_standby_feedback."
		}
		if standby := c.System.Of(lag.Node); standby.Run.Node == lag.Node && standby.Setting("recovery_min_apply_delay") > 0 {
			evidence = append(evidence, "Its recovery_min_apply_delay is "+units.Millis(standby.Setting("recovery_min_apply_delay"))+".")
			advice = "It is delayed on purpose. Do not read from it what must be fresh."
		}
		f := finding(result.ReplicationLag, name, advice, evidence...)
		f[0].Node = lag.Node
		findings = append(findings, f...)
	}
	return findings
}

// throttled names each node whose cgroup often used up its CPU quota.
func (c Case) throttled() (findings []result.Finding) {
	add := func(node string, use *facts.Use) {
		if use == nil || use.Throttled < marks.Throttling.From {
			return
		}
		f := finding(result.Throttled, node, "Raise its CPU limit, or remove it and keep the request. Each time, all its threads stand still until the period ends.",
			fmt.Sprintf("The container of %s used up its CPU quota of %s in %s of the periods at %s.", nodeName(node), quota(use.Cores), units.Percent(use.Throttled), load(c.Top)))
		f[0].Node = node
		findings = append(findings, f...)
	}
	add(model.Service, c.Top.ServiceUse())
	for _, node := range c.Poolers() {
		add(node, c.PoolerUse(c.Top, node))
	}
	for _, s := range c.System {
		add(s.Run.Node, s.Top.DatabaseUse())
	}
	return findings
}

// quota writes cores that may be a small fraction of one.
func quota(cores float64) string { return units.Count(cores, "core") }

func nodeName(node string) string {
	if node == record.NodeService || node == record.NodeDatabase || node == "pooler" {
		return "the " + node
	}
	return node
}

// unknownWait is the commonest wait event that has no class.
func unknownWait(db study.Occupancy) string {
	for _, wait := range db.Waits.Ranked() {
		if facts.Part(record.Backend{State: record.StateActive, Wait: wait}) == result.PartUnknown {
			return wait
		}
	}
	return "a wait"
}
