// Package proof owns the delay experiment: what it should be for a verdict, and
// what its rounds show. It runs nothing and writes no sentence.
package proof

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The outcomes of a proof.
const (
	Confirmed     = "confirmed"
	Refuted       = "refuted"
	Inconclusive  = "inconclusive"
	NotApplicable = "not-applicable"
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

// Plan is the delay experiment for a verdict. If a resource with k slots,
// each held for H, is the limit, then a delay d inside the hold turns k/H into
// k/(H+d), and the same delay outside it changes nothing.
type Plan struct {
	Users           int
	Statement       record.StatementID
	Inside, Outside Place
	// Delay is for each run of Statement, and Pause for each request.
	Delay, Pause     time.Duration
	Warmup, Duration time.Duration // of one round
}

// Reason says why a proof does not apply, or showed nothing.
type Reason int

// The reasons.
const (
	NoLimit Reason = iota + 1
	Polled
	NoHold
	NoTap
	NoSteadyState
	HeldByOthers
	WithinCommit
	WithinOneTrip
	NoStatement
	Unfinished
	TooLittleDelay
	OutsideSerialPart
)

// For returns the experiment for a limit, or why none applies.
func For(s *study.Study, limit *model.Rung) (*Plan, Reason) {
	switch {
	case limit == nil:
		return nil, NoLimit
	case limit.Sign == resource.Polled:
		return nil, Polled
	case limit.Sign != resource.Queued && limit.Kind != resource.Pool && limit.Kind != resource.Serial:
		return nil, NoHold
	case !s.Tapped():
		return nil, NoTap
	case s.BareMS == 0 || s.Top.Rate == 0 || limit.Is(model.Guard):
		return nil, NoSteadyState
	case limit.Background.Sum() >= marks.Much*limit.Capacity:
		return nil, HeldByOthers
	case limit.Limit == result.NotifyLock:
		return nil, WithinCommit
	}
	plan, class := &Plan{Inside: AfterStatement, Outside: BetweenRequests}, limit.Uses().Top()
	sites := slices.DeleteFunc(s.Sites(func(g study.Stage) bool { return s.Statement(g.ID).Verb != "BEGIN" }),
		func(site study.Site) bool { return site.Runs[class] == 0 })
	switch {
	case limit.Sign == resource.Queued:
		if sites = s.SitesOf(s.Queue(limit.Limit, limit.Object)); len(sites) == 0 || !sites[0].Bare.Open {
			return nil, WithinOneTrip
		}
		plan.Outside = AfterTransaction
	case len(sites) == 0:
		return nil, NoStatement
	case limit.Kind == resource.Pool:
		plan.Inside = AfterTransaction
	}
	delayMS := marks.ProofDelay * limit.MeanMS(limit.Mix)
	plan.Statement, plan.Pause = sites[0].ID, millis(delayMS)
	plan.Delay = millis(delayMS / max(sites[0].PerRequest, marks.Trace))
	// Enough users to saturate even with the delay outside, and few enough to drain
	// quickly. A mix needs all it had, as its users come to the limit at random.
	plan.Users = int(math.Ceil(marks.Grown*s.Top.Rate*(s.BareMS+delayMS+s.Top.ThinkMS)/1000)) + 1
	if s.Mixed() {
		plan.Users = max(plan.Users, s.Top.Users)
	}
	plan.Warmup = millis(marks.Minor*marks.ProofLeastMS + marks.Grown*(s.Class(class).BareMS+facts.MS(plan.Delay)))
	plan.Duration = millis(min(max(marks.ProofLeastMS, marks.ProofHolds*limit.DemandMS[class]), marks.ProofMostMS))
	return plan, 0
}

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// Outcome is what the experiment showed. Its Summary is left to the words.
type Outcome struct {
	result.Proof
	Reason Reason
	// The losses of throughput: predicted inside the hold, and measured inside and outside it.
	Expected, Inside, Outside float64
}

// Judge weighs the rounds; it returns nil if no proof was asked for.
func Judge(s *study.Study, limit *model.Rung) *Outcome {
	if !slices.ContainsFunc(s.Run.Notices, func(n record.Notice) bool {
		return n.Source == record.SourceProof && n.Kind == record.NoticeRequested
	}) {
		return nil
	}
	o := &Outcome{}
	if _, o.Reason = For(s, limit); o.Reason != 0 {
		o.Outcome = NotApplicable
		return o
	}
	o.Outcome = Inconclusive
	control, inside, outside := arm(s, limit, record.ArmControl), arm(s, limit, record.ArmInside), arm(s, limit, record.ArmOutside)
	if min(len(control.Rounds), len(inside.Rounds), len(outside.Rounds)) < marks.FewRequests || control.Measured == 0 {
		o.Reason = Unfinished
		return o
	}
	control.Predicted = limit.PerSecond()
	inside.Predicted = limit.Free() / (limit.Free()/control.Measured + inside.DelayMS/1000)
	outside.Predicted = control.Measured
	o.Arms = []result.ProofArm{control, inside, outside}

	loss := func(perSecond float64) float64 { return 1 - perSecond/control.Measured }
	o.Expected, o.Inside, o.Outside = loss(inside.Predicted), loss(inside.Measured), loss(outside.Measured)
	switch {
	case o.Expected < marks.Minor:
		o.Reason = TooLittleDelay
	case o.Inside >= marks.Confirmed*o.Expected && o.Inside-o.Outside >= marks.Half*o.Expected:
		o.Outcome = Confirmed
	case limit.Kind == resource.Serial && o.Inside < marks.Confirmed*o.Expected:
		o.Reason = OutsideSerialPart
	case o.Inside < marks.Refuted*o.Expected || o.Outside >= marks.AsMuch*o.Inside:
		o.Outcome = Refuted
	}
	return o
}

// arm sums up one arm's rounds, with the delay achieved on each request.
func arm(s *study.Study, limit *model.Rung, name record.Arm) result.ProofArm {
	arm := result.ProofArm{Name: string(name)}
	var delayed time.Duration
	var requests float64
	for _, step := range s.Run.Of(record.PurposeProof) {
		if step.Proof == nil || step.Proof.Arm != name || step.Gap || len(step.Pauses) > 0 || step.Seconds() < marks.MostRequests*step.Duration.Seconds() {
			continue
		}
		// A round counts as many requests of the verdict's mix as would have used the limit as much.
		ended, drawn := float64(step.Ended.EndedOK+step.Ended.EndedFailed), 1.0
		if counts := step.EndedByName; counts.Sum() > 0 {
			drawn = facts.Ratio(limit.MeanMS(counts.Times(1/counts.Sum())), limit.MeanMS(limit.Mix))
		}
		arm.Rounds, requests = append(arm.Rounds, step.Pace()*drawn), requests+ended*drawn
		if delayed += step.Tap.Injected; name == record.ArmOutside && step.Tap.Injections == 0 {
			delayed += step.Ended.Paused - millis(s.Top.ThinkMS*ended)
		}
	}
	if sorted := slices.Sorted(slices.Values(arm.Rounds)); len(sorted) > 0 {
		arm.Measured = sorted[len(sorted)/2]
	}
	arm.DelayMS = facts.Ratio(facts.MS(delayed), requests)
	return arm
}
