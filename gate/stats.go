package gate

import "time"

// Stats is the state of a gate, and its totals since it was made. Every call of
// Acquire that has returned is in exactly one of the three counts.
type Stats struct {
	Limit int
	// InUse may be above Limit for a while after SetLimit has lowered it.
	InUse   int
	Waiting int

	Admitted, Refused, Canceled int64
	// The time waited in total, by how the wait ended. Under overload the waits
	// that failed are the longest, so a mean without them flatters.
	AdmittedWait, RefusedWait, CanceledWait time.Duration

	// MeanHold is a moving average over about the last 16 holds that were timed.
	MeanHold time.Duration
}

// ExpectedWait is Little's law for a caller that arrives now and finds no free
// permit: (Waiting + 1) × MeanHold ÷ Limit.
func (s Stats) ExpectedWait() time.Duration {
	return time.Duration(s.Waiting+1) * s.MeanHold / time.Duration(max(s.Limit, 1))
}

const (
	// meanWindow is the number of holds over which the mean forgets.
	meanWindow = 16
	// alertHolds is how many holds are all timed, after any sign of contention.
	alertHolds = 64
	// calmInterval is one in how many holds is timed otherwise.
	calmInterval = 16
)

// holdTimer chooses the holds to time. Reading the clock costs more than the
// rest of an acquire and release, and the mean matters only near saturation.
type holdTimer struct {
	alert   int
	skipped int
	timed   time.Duration // a count, up to meanWindow
}

func (h *holdTimer) timesNext() bool {
	if h.alert > 0 {
		h.alert--
		return true
	}
	h.skipped = (h.skipped + 1) % calmInterval
	return h.skipped == 0
}

// average returns mean with one more hold in it. The first holds weigh equally,
// so the mean does not have to climb from zero.
func (h *holdTimer) average(mean, hold time.Duration) time.Duration {
	h.timed = min(h.timed+1, meanWindow)
	return mean + (hold-mean)/h.timed
}
