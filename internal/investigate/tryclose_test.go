package investigate

import (
	"context"
	"errors"
	"testing"

	"github.com/chokepoint/chokepoint/internal/experiment"
)

func TestAFailureToCloseDoesNotHideAStuckChange(t *testing.T) {
	closing := errors.New("closing failed")
	if err := errorAfterClose(experiment.ErrStuck, closing); !errors.Is(err, experiment.ErrStuck) || !errors.Is(err, closing) {
		t.Errorf("got %v, want both errors", err)
	}
	if err := errorAfterClose(context.Canceled, closing); errors.Is(err, context.Canceled) || !errors.Is(err, closing) {
		t.Errorf("got %v, want the failure to close alone", err)
	}
}
