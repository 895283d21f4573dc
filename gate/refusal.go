package gate

import (
	"errors"
	"fmt"
	"time"
)

// ErrRefused matches every [*Refusal], with [errors.Is].
var ErrRefused = errors.New("gate: refused")

// Refusal is the error of a caller that was turned away. None of the guarded
// work was started, so trying again is safe.
type Refusal struct {
	Reason Reason
	// RetryAfter estimates when the callers now waiting will have been admitted.
	// It is 0 until a first hold has been timed.
	RetryAfter time.Duration
}

// Reason says why a caller was refused. The values are fit for metric labels.
type Reason string

// The reasons.
const (
	TimedOut  Reason = "timed-out"  // it waited as long as it may
	Predicted Reason = "predicted"  // it would have waited too long
	QueueFull Reason = "queue-full" // MaxQueue callers were waiting
	KeyLimit  Reason = "key-limit"  // any of those, behind its own key's MaxPerKey
)

func (r *Refusal) Error() string {
	if r.RetryAfter <= 0 {
		return fmt.Sprintf("%v (%s)", ErrRefused, r.Reason)
	}
	return fmt.Sprintf("%v (%s); retry in about %s", ErrRefused, r.Reason, max(r.RetryAfter.Round(time.Millisecond), time.Millisecond))
}

// Unwrap returns [ErrRefused].
func (r *Refusal) Unwrap() error { return ErrRefused }
