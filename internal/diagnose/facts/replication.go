package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Lag is how far one standby was behind during a step's measure phase.
type Lag struct {
	// Standby is its latest reading. On a standby, the Lag of its own replay has a PID of 0.
	record.Standby
	// FirstBytes, and the least in the second half, tell a climb from bursts.
	FirstBytes, LeastLateBytes int64
	Over                       Period
	Readings                   int
}

func (r *Run) addReplication(at time.Duration, now *record.Replication, step *Step) {
	standbys := now.Standbys
	if len(standbys) >= len(r.Standbys) {
		r.Standbys = standbys
	}
	if r.Server != nil && r.Server.Standby {
		standbys = append(slices.Clip(standbys), record.Standby{Node: r.Node, BehindBytes: now.UnreplayedBytes, ReplayLag: now.ReplayDelay})
	}
	if !step.Measuring() {
		return
	}
	for _, standby := range standbys {
		i := slices.IndexFunc(step.Lags, func(l Lag) bool { return l.PID == standby.PID })
		if i < 0 {
			if i = len(step.Lags); i == maxNodes {
				return
			}
			step.Lags = append(step.Lags, Lag{FirstBytes: standby.BehindBytes, Over: Period{From: at}})
		}
		l := &step.Lags[i]
		if early := l.Over.To-step.Measured.From < step.Duration/2 || step.Duration == 0; early || standby.BehindBytes < l.LeastLateBytes {
			l.LeastLateBytes = standby.BehindBytes
		}
		l.Standby, l.Over.To = standby, at
		l.Readings++
	}
}
