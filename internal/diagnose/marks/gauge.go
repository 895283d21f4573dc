package marks

import "time"

// What a gauge's source is taken to do between two refreshes of its figure.
const (
	// LiveGauge is the time between two changes that shows a figure to be fresh at each poll.
	LiveGauge = 1250 * time.Millisecond
	// SlowestGauge is assumed of a gauge that shows no quicker pace: Prometheus's usual interval.
	SlowestGauge = 15 * time.Second
	// GaugePoll is the most by which a change is seen late.
	GaugePoll = 500 * time.Millisecond
	// GaugePoints are the fresh values that tell a climb from a jump.
	GaugePoints = 3
	// GaugeLoad is the least time under load after which a value says anything of it.
	GaugeLoad = 2 * time.Second
)
