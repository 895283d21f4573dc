package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Scan is a table that requests read from end to end.
type Scan struct {
	record.TableUsage
	// Statement reads it longest, and Class runs that; either may be unknown.
	Statement record.StatementID
	Class     *Class
}

// Scans lists them, the worst first.
func (s *Study) Scans() []Scan {
	if !s.UsesDatabase() && s.Others().Any((*Study).UsesDatabase) {
		return nil // its counters are others'
	}
	rows := facts.Tally[string]{}
	for name, t := range s.Run.Tables {
		if t.SeqScans >= marks.FewRequests && t.SeqRows >= marks.TinyTableRows*t.SeqScans {
			rows[name] = float64(t.SeqRows)
		}
	}
	var scans []Scan
	for _, name := range rows.Ranked() {
		scan := Scan{TableUsage: s.Run.Tables[name]}
		ours, others := s.readers(name)
		if scan.Statement = ours.Top(); len(ours) > 0 {
			scan.Class = s.ClassOf(scan.Statement)
		}
		// The counters are everyone's. Beside a background reader, ours must be slow too.
		slow := scan.Class != nil && scan.Class.DB.CallMS[scan.Statement] >= marks.ScanMS
		if slow || !others && facts.Ratio(rows[name], s.RequestsEver()) >= marks.TinyTableRows*marks.Broken {
			scans = append(scans, scan)
		}
	}
	return scans
}

// readers returns the requests' statements on a table, by their time at the top
// level, and whether the background has one too.
func (s *Study) readers(table string) (ours facts.Tally[record.StatementID], others bool) {
	ours = facts.Tally[record.StatementID]{}
	s.eachBackend(s.Top, func(b record.Backend) {
		switch {
		case s.Run.Clients[b.Client].Type != "" || !s.Reads(b.Statement, table):
		case s.Ours(b):
			ours[b.Statement] = s.Top.DB.OnCore[b.Statement]
		default:
			others = true
		}
	})
	return ours, others
}

// Reads reports whether a statement names a table, given as "schema.table".
func (s *Study) Reads(id record.StatementID, table string) bool {
	return slices.ContainsFunc(s.Statement(id).Tables, func(name string) bool {
		return len(table) > len(name) && table[len(table)-len(name)-1:] == "."+name
	})
}
