package study

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// findCauses sets the plans and the catalogues against what was measured of each statement.
func (s *Study) findCauses() {
	if s.Run.Server == nil || len(s.Run.Plans)+len(s.Run.Catalogued) == 0 {
		return
	}
	e := cause.Evidence{Tables: map[string]record.Table{}, Settings: s.Run.Server.Settings, VersionNum: s.Run.Server.VersionNum, Usage: s.Run.Tables}
	for name, table := range s.Run.Catalogued {
		e.Tables[name] = *table
	}
	if s.Run.Catalogue != nil {
		e.Catalogue = *s.Run.Catalogue
	}
	// The counters cover every step, so this is how long the top load would take to do as much.
	e.Seconds = facts.Ratio(s.RequestsEver(), s.Top.EndedRate)
	for _, costly := range s.Costly() {
		e.Statements = append(e.Statements, s.measured(costly))
	}
	s.Causes = cause.Find(e)
	if serviceMS := s.Top.PerRequestMS(s.Top.RequestCores().Service); serviceMS >= marks.Much*s.BareMS {
		s.Causes = append(s.Causes, cause.LargeResults(e, cause.Service{CPUMS: serviceMS, RequestsPerSecond: s.Top.EndedRate})...)
	}
}

// measured takes each figure of a statement from the sharpest source that has it.
func (s *Study) measured(costly Costly) cause.Statement {
	id, text := costly.ID, s.Statement(costly.ID)
	out := cause.Statement{ID: id, Text: text.Text, Shape: text.Shape, Cut: text.Partial, Role: costly.Client.Role, Plan: s.Run.Plans[id]}
	running, loadedMS := s.running(s.Top, id)
	out.Share, out.CallsPerSecond = running/max(s.allRunning(), running, marks.Trace), 1000*facts.Ratio(running, loadedMS)
	out.CallMS = s.loneCallMS(id)
	if used := s.Top.Statements[id]; used.Calls > 0 {
		out.RowsPerCall, out.CallsPerSecond = float64(used.Rows)/float64(used.Calls), s.Top.EndedRate*facts.Ratio(float64(used.Calls), float64(s.Top.EndedEver))
	}
	var calls, bareMS, rows, bytes float64
	for _, t := range s.Transactions {
		for i, g := range t.Loaded.Stages {
			if g.ID == id {
				calls, bareMS = calls+t.PerRequest*g.Calls, bareMS+t.PerRequest*t.Bare.Stages[i].ServerMS
				rows, bytes = rows+t.PerRequest*g.Rows, bytes+t.PerRequest*g.Bytes
			}
		}
	}
	if calls > 0 {
		out.CallMS, out.CallsPerSecond = bareMS/calls, calls*s.Top.EndedRate
		out.RowsPerCall, out.BytesPerCall = cmp.Or(rows/calls, out.RowsPerCall), bytes/calls
	}
	if out.CallMS == 0 && len(s.Lone()) == 0 {
		out.CallMS = loadedMS
	}
	return out
}

// loneCallMS is a call's length in the lightest steps that caught it often enough.
// One that they hardly caught is quick, and 0.
func (s *Study) loneCallMS(id record.StatementID) float64 {
	var caught, sumMS float64
	for _, l := range slices.Concat(s.Bare, s.Probes, []*Level{s.Rest}) {
		if l != nil {
			running, callMS := s.running(l, id)
			n := running * float64(len(l.Samples.List))
			caught, sumMS = caught+n, sumMS+n*callMS
		}
	}
	if caught >= marks.FewRequests {
		return sumMS / caught
	}
	// On full cores every call is as much slower as there are backends to a core.
	running, loadedMS := s.running(s.Top, id)
	if running < marks.AtWork {
		return 0
	}
	return loadedMS / max(s.allRunning(), 1)
}

// running is the mean number of a level's backends, anyone's, that are at work on
// a statement, and the length of a call by their mean age.
func (s *Study) running(l *Level, id record.StatementID) (backends, callMS float64) {
	var n, agesUS float64
	s.eachBackend(l, func(b record.Backend) {
		if b.Statement == id && s.works(b) {
			n, agesUS = n+1, agesUS+float64(b.StatementUS)
		}
	})
	return facts.Ratio(n, float64(len(l.Samples.List))), 2 * facts.Ratio(agesUS, n) / 1000
}

func (s *Study) allRunning() float64 {
	var n float64
	s.eachBackend(s.Top, func(b record.Backend) {
		if s.works(b) {
			n++
		}
	})
	return facts.Ratio(n, float64(len(s.Top.Samples.List)))
}

// CauseOf returns the first cause that slows a statement in the server, or nil.
func (s *Study) CauseOf(id record.StatementID) *cause.Cause {
	for i, c := range s.Causes {
		if slices.ContainsFunc(c.Slows, func(slowed cause.Slowed) bool { return slowed.Statement == id }) {
			return &s.Causes[i]
		}
	}
	return nil
}

// Planned reports whether a statement's plan was read, so that Causes has what an index would mend.
func (s *Study) Planned(id record.StatementID) bool {
	return s.Run.Plans[id] != nil && s.Run.Plans[id].Root != nil
}
