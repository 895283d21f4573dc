package cause

import (
	"maps"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// tableNamed resolves a name in a statement's text to "schema.table", or "".
func (e Evidence) tableNamed(s Statement, schema, name string) string {
	if schema != "" {
		if _, known := e.Tables[schema+"."+name]; known {
			return schema + "." + name
		}
		return ""
	}
	// The service's search path is not known: prefer what the collector resolved, then the default path.
	var resolved []string
	if s.Plan != nil {
		resolved = s.Plan.Tables
	}
	for _, table := range slices.Concat(resolved, []string{s.Role + "." + name, "public." + name}, slices.Sorted(maps.Keys(e.Tables))) {
		if _, known := e.Tables[table]; known && len(table) > len(name) && table[len(table)-len(name)-1:] == "."+name {
			return table
		}
	}
	return ""
}

// usageOf sums up the counters of a table, or of its partitions.
func (e Evidence) usageOf(t record.Table) (sum record.TableUsage) {
	for _, name := range append(slices.Collect(maps.Keys(t.Leaves)), t.Name) {
		u := e.Usage[name]
		// An empty partition is always scanned, and says nothing of the others.
		if name == t.Name || u.SeqRows > u.SeqScans*marks.FewMatches {
			sum.SeqScans = max(sum.SeqScans, u.SeqScans)
		}
		sum.SeqRows += u.SeqRows
		sum.Inserts += u.Inserts
		sum.Updates += u.Updates
		sum.HOTUpdates += u.HOTUpdates
		sum.Deletes += u.Deletes
	}
	return sum
}

func writesOf(u record.TableUsage) int64 { return u.Inserts + u.Updates + u.Deletes }

// counted reports whether the tables' counters were read.
func (e Evidence) counted() bool { return len(e.Usage) > 0 }

func (e Evidence) perSecond(count int64) float64 {
	if e.Seconds <= 0 {
		return 0
	}
	return float64(count) / e.Seconds
}

// scanned reports whether the counters show enough scans of a table for them to be a statement's.
func (e Evidence) scanned(t record.Table, s Statement) bool {
	return float64(e.usageOf(t).SeqScans) >= max(marks.FewRequests, marks.ScanEvidence*s.CallsPerSecond*e.Seconds)
}

// wholeReads counts the times that all of a table was read. The server counts a
// parallel scan once for each of its processes, and its rows only once.
func (e Evidence) wholeReads(t record.Table) int64 {
	u := e.usageOf(t)
	return min(u.SeqScans, int64(math.Round(float64(u.SeqRows)/max(access.Rows(t), 1))))
}

// about starts a cause whose object is a table.
func (e Evidence) about(t record.Table, kind result.FindingKind, variant Variant) Cause {
	return Cause{Kind: kind, Variant: variant, Object: t.Name, Figures: Figures{
		Rows: access.Rows(t), DeadRows: float64(t.DeadRows), ChangedRows: float64(t.ChangedRows),
		ScansPerSecond: e.perSecond(e.wholeReads(t)), AutovacuumIsOff: t.AutovacuumIsOff,
	}}
}
