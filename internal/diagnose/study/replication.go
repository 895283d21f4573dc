package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Lag is a standby that was behind at the top level.
type Lag struct {
	facts.Lag
	// BehindMS is how old its data was at the step's end.
	BehindMS float64
	// BytesPerSecond is the growth of what it has yet to replay, and Share that
	// as a part of the WAL that was written; both are 0 when it keeps its distance.
	BytesPerSecond, Share float64
}

// Lags lists this server's standbys that fell behind. A standby speaks for itself
// only when its primary is not watched, as it knows only what it has received.
func (s *Study) Lags() []Lag {
	var all []Lag
	walPerSecond := facts.Ratio(float64(s.Top.Counters.WALBytes), s.Top.Counters.Span.Seconds())
	for _, seen := range s.Top.Lags {
		if seen.Archiver || seen.Readings < marks.FewRequests || seen.PID == 0 && s.Follows() != nil {
			continue
		}
		l := Lag{Lag: seen, BehindMS: facts.MS(seen.ReplayLag)}
		growth := facts.Ratio(float64(seen.BehindBytes-seen.FirstBytes), seen.Over.Length().Seconds())
		// The counters are published late, but no backlog grows faster than it is written.
		if written := max(walPerSecond, growth); walPerSecond >= marks.WALPageBytes {
			// Its own figure is that of the last record that it replayed, which stands still when replay does.
			l.BehindMS = max(l.BehindMS, min(1000*float64(seen.LeastLateBytes)/written, facts.MS(seen.Over.To)))
		}
		if share := facts.Ratio(growth, walPerSecond); seen.LeastLateBytes > seen.FirstBytes && (share >= marks.Minor || walPerSecond == 0) {
			l.BytesPerSecond, l.Share = growth, min(share, 1)
		}
		if seen.LeastLateBytes > 0 && l.BehindMS >= marks.LagMS {
			all = append(all, l)
		}
	}
	slices.SortStableFunc(all, func(a, b Lag) int { return int(b.BehindMS - a.BehindMS) })
	return all
}

// SynchronousStandbys names those that this server's commits wait for, as far as they have names.
func (s *Study) SynchronousStandbys() (names []string) {
	for _, b := range s.Run.Standbys {
		if b.Synchronous && b.Node != "" {
			names = append(names, b.Node)
		}
	}
	return names
}

// WaitsForStandby reports whether the top level's commits wait mostly for a standby.
// Neon's storage answers as one too, but is not the user's to move.
func (s *Study) WaitsForStandby() bool {
	db := s.Top.DB
	return db.Waits["IPC:syncrep"] > marks.Half*db.Parts[result.PartCommit] && (s.Run.Server == nil || s.Run.Server.Provider != "neon")
}
