package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The outcomes of a proof.
const (
	confirmed     = "confirmed"
	refuted       = "refuted"
	inconclusive  = "inconclusive"
	notApplicable = "not-applicable"
)

// Place says where a proof's delay goes.
type Place int

// The places of a delay.
const (
	// AfterStatement holds back the reply to the plan's statement.
	AfterStatement Place = iota
	// AfterTransaction holds back the reply that ends its transaction: the locks
	// are free by then, and the connection is not.
	AfterTransaction
	// BetweenRequests makes each user pause, with nothing held.
	BetweenRequests
)

// ProofPlan is the delay experiment for a verdict. If a resource with k slots,
// each held for H, is the limit, then a delay d inside the hold turns k/H into
// k/(H+d), and the same delay outside it changes nothing.
type ProofPlan struct {
	Users           int
	Statement       record.StatementID
	Inside, Outside Place
	// Delay is for each run of Statement, and Pause for each request.
	Delay, Pause     time.Duration
	Warmup, Duration time.Duration // of one round
}

// ProofPlan returns the experiment for the verdict so far, or nil if none applies.
func (d *Diagnosis) ProofPlan() *ProofPlan {
	s := newStudy(&d.run)
	plan, _ := s.planProof(s.answer())
	return plan
}

func (s *study) planProof(a *answer) (plan *ProofPlan, whyNot string) {
	var site lockSite
	plan = &ProofPlan{Inside: AfterStatement, Outside: BetweenRequests}
	switch {
	case !a.named():
		return nil, "there is no limit to prove"
	case a.polled:
		return nil, "a delay after the try would hold up those who failed it too"
	case a.queue == nil && a.resource != result.Pool && a.resource != result.ServiceSerial:
		return nil, "only a lock, the pool or a serial service has a hold that a delay can lengthen"
	case !s.tapped():
		return nil, "the delay is added by the tap, and the service's traffic did not pass through one; use --tap"
	case s.bareMS == 0 || s.top.rate == 0 || s.poolStuck():
		return nil, "there is no steady throughput for a delay to lower"
	case a.queue != nil && a.queue.foreign >= 0.5:
		return nil, "another client holds the lock, and the tap delays only the service"
	case a.resource == result.NotifyLock:
		return nil, "the lock is taken and released within COMMIT, so it has no inside"
	case a.queue != nil:
		var found bool
		if site, found = s.tappedLock(a.queue); !found || !site.open {
			return nil, "the lock is taken and released within one round trip, so it has no inside"
		}
		plan.Outside = AfterTransaction
	default:
		sites := s.lockSites(func(g stage) bool { return s.run.Statements[g.id].Verb != "BEGIN" })
		if len(sites) == 0 {
			return nil, "the tap saw no statement to delay"
		}
		if site = sites[0]; a.resource == result.Pool {
			plan.Inside = AfterTransaction
		}
	}
	// Half the hold is plain to see. Much more makes a bottleneck of its own.
	delayMS := a.demandMS / 2
	plan.Statement = site.stages[site.at].id
	plan.Pause = millis(delayMS)
	plan.Delay = millis(delayMS / max(site.perRequest, 0.01))
	// Enough users to saturate even with the delay outside, and few enough to drain quickly.
	plan.Users = int(math.Ceil(1.5*s.top.rate*(s.bareMS+delayMS+s.top.thinkMS)/1000)) + 1
	plan.Warmup = millis(100 + 1.5*(s.bareMS+delayMS))
	plan.Duration = millis(min(max(1000, 12*a.demandMS), 10_000))
	return plan, ""
}

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// prove judges the experiment; it returns nil if none was asked for.
func (s *study) prove(a *answer) *result.Proof {
	if !slices.ContainsFunc(s.run.Notices, func(n record.Notice) bool {
		return n.Source == record.SourceProof && n.Kind == record.NoticeRequested
	}) {
		return nil
	}
	proof := &result.Proof{Limit: a.resource, Object: a.object, Outcome: inconclusive}
	plan, whyNot := s.planProof(a)
	if plan == nil {
		proof.Outcome, proof.Summary = notApplicable, "No proof applies: "+whyNot+"."
		return proof
	}
	control, inside, outside := s.arm(record.ArmControl), s.arm(record.ArmInside), s.arm(record.ArmOutside)
	if min(len(control.Rounds), len(inside.Rounds), len(outside.Rounds)) < 3 || control.Measured == 0 {
		proof.Summary = "The proof did not run to its end."
		return proof
	}
	control.Predicted = a.perSecond()
	inside.Predicted = a.capacity / (a.capacity/control.Measured + inside.DelayMS/1000)
	outside.Predicted = control.Measured
	proof.Arms = []result.ProofArm{control, inside, outside}

	drop := func(perSecond float64) float64 { return 1 - perSecond/control.Measured }
	expected, within, without := drop(inside.Predicted), drop(inside.Measured), drop(outside.Measured)
	proof.Summary = fmt.Sprintf("A delay of %s inside the hold changed throughput by %s (predicted %s); outside it, by %s.",
		units.Millis(inside.DelayMS), units.Change(-within), units.Change(-expected), units.Change(-without))
	switch {
	case expected < 0.1:
		proof.Summary += " Too little of the delay was achieved to tell."
	case within >= 0.6*expected && within-without >= 0.5*expected:
		proof.Outcome = confirmed
	case a.resource == result.ServiceSerial && within < 0.6*expected:
		proof.Summary += " The serial part may not include the statement that was delayed."
	case within < 0.35*expected || without >= 0.8*within:
		proof.Outcome = refuted
	}
	return proof
}

// arm sums up one arm's rounds, with the delay achieved on each request.
func (s *study) arm(name record.Arm) result.ProofArm {
	arm := result.ProofArm{Name: string(name)}
	var delayed time.Duration
	var ended int64
	for _, step := range s.run.Of(record.PurposeProof) {
		if step.Proof == nil || step.Proof.Arm != name || step.Gap || step.Seconds() < 0.9*step.Duration.Seconds() {
			continue
		}
		arm.Rounds = append(arm.Rounds, step.Pace())
		ended += step.Ended.EndedOK + step.Ended.EndedFailed
		if delayed += step.Tap.Injected; name == record.ArmOutside && step.Tap.Injections == 0 {
			delayed += step.Ended.Paused - millis(s.top.thinkMS*float64(step.Ended.EndedOK+step.Ended.EndedFailed))
		}
	}
	if sorted := slices.Sorted(slices.Values(arm.Rounds)); len(sorted) > 0 {
		arm.Measured = sorted[len(sorted)/2]
	}
	arm.DelayMS = facts.Ratio(ms(delayed), float64(ended))
	return arm
}

// withdrawn replaces a verdict that its proof refuted.
func withdrawn(a *answer, proof *result.Proof) *answer {
	return unknown(fmt.Sprintf("The evidence pointed to %s, but the proof failed, so that verdict is withdrawn.", a.cause), proof.Summary)
}
