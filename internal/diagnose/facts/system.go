package facts

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxNodes bounds the servers, and the poolers, that a recording can make the fold keep.
const maxNodes = 32

// System folds a run once for each server: each Run has the load, the hosts and
// the poolers, and its own server's records alone. The zero value is ready to use.
type System struct {
	// Runs has the run's own database first, even if none was watched.
	Runs []*Run
}

// Main returns the run as the first server saw it.
func (s *System) Main() *Run {
	if s.Runs == nil {
		s.Runs = []*Run{{Node: record.NodeDatabase, Texts: &Texts{}}}
	}
	return s.Runs[0]
}

// Add takes the next record.
func (s *System) Add(rec record.Record) {
	main := s.Main()
	switch {
	case rec.Header != nil && len(s.Runs) == 1:
		s.begin(rec)
	case rec.On != nil:
		s.addOn(rec)
	case ofOneServer(rec):
		main.Add(rec)
	default:
		for _, r := range s.Runs {
			r.Add(rec)
		}
	}
}

func (s *System) begin(rec record.Record) {
	s.Main().Add(rec)
	for _, node := range rec.Header.Nodes {
		if node.Kind == record.KindServer && len(s.Runs) < maxNodes {
			r := &Run{Node: node.Name, Header: *rec.Header, Texts: s.Main().Texts}
			r.Header.Tap, r.Header.DBCores = node.Tap, 0
			s.Runs = append(s.Runs, r)
		}
	}
}

func (s *System) addOn(rec record.Record) {
	node, inner := rec.On.Node, rec.On.Record
	inner.At = rec.At
	if i := slices.IndexFunc(s.Runs, func(r *Run) bool { return r.Node == node }); i >= 0 {
		if ofOneServer(inner) || inner.Notice != nil {
			s.Runs[i].Add(inner)
		}
		return
	}
	for _, r := range s.Runs {
		r.addOfPooler(node, inner)
	}
}

// ofOneServer reports whether a record is of a server, or of its tap.
func ofOneServer(rec record.Record) bool {
	if n := rec.Notice; n != nil {
		return n.OfServer()
	}
	return rec.Activity != nil || rec.Counters != nil || rec.Tap != nil || rec.Usage != nil || rec.Replication != nil ||
		rec.Server != nil || rec.Client != nil || rec.Row != nil ||
		rec.Statement != nil || rec.Completion != nil || rec.Origin != nil ||
		rec.Plan != nil || rec.Table != nil || rec.Catalogue != nil
}
