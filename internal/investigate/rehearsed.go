package investigate

import (
	"context"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/tried"
)

// measureRehearsed is measure with the scenario's own rehearsals in force. It
// fails if one of them did not act out its change.
func (v *investigation) measureRehearsed(ctx context.Context) error {
	list := v.Scenario.Rehearsals
	if len(list) == 0 {
		return v.measure(ctx)
	}
	if err := v.session.Rehearse(list); err != nil {
		return err
	}
	if err := v.measure(ctx); err != nil {
		return err
	}
	for _, r := range list {
		account, err := v.session.Rehearsed(r)
		if err != nil {
			return err
		}
		if why := tried.Unrehearsed(account); why != "" {
			return fmt.Errorf("its %s rehearsal is void: %s", r.Kind, why)
		}
	}
	return nil
}
