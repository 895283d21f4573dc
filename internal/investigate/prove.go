package investigate

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/record"
)

// proofRounds is how often each arm runs. The arms are shuffled in each round,
// so that a drift in the machine falls on all alike.
const proofRounds = 5

// prove runs the delay experiment that the diagnosis asks for, if any.
func (v *investigation) prove(ctx context.Context) error {
	plan := consult(v, (*diagnose.Diagnosis).ProofPlan)
	if plan == nil {
		return nil
	}
	random := rand.New(rand.NewPCG(v.Scenario.Seed, 0))
	arms := []record.Arm{record.ArmControl, record.ArmInside, record.ArmOutside}
	for range proofRounds {
		random.Shuffle(len(arms), func(i, j int) { arms[i], arms[j] = arms[j], arms[i] })
		for _, arm := range arms {
			if err := v.runArm(ctx, plan, arm); errors.Is(err, load.ErrDataExhausted) {
				return nil // the proof says that it did not finish
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *investigation) runArm(ctx context.Context, plan *proof.Plan, arm record.Arm) error {
	step := load.Step{Users: plan.Users, Warmup: plan.Warmup, Duration: plan.Duration, Timeout: v.Scenario.Load.Timeout}
	var injection tap.Injection
	if arm != record.ArmControl {
		place := plan.Inside
		if arm == record.ArmOutside {
			place = plan.Outside
		}
		switch place {
		case proof.AfterStatement:
			injection = tap.Injection{Statement: plan.Statement, At: tap.AtReply, Delay: plan.Delay}
		case proof.AfterTransaction:
			injection = tap.Injection{Statement: plan.Statement, At: tap.AtEnd, Delay: plan.Delay}
		case proof.BetweenRequests:
			step.Pause = plan.Pause
		}
	}
	if err := v.session.Inject(injection); err != nil {
		return err
	}
	return v.session.Load(ctx, record.PurposeProof, step, &record.ProofArm{Arm: arm, Delay: injection.Delay + step.Pause})
}
