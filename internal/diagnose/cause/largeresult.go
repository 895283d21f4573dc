package cause

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Service is what the service did at the load of the statements' CallsPerSecond.
type Service struct {
	// CPUMS is its CPU for one request, in the mean of the mix.
	CPUMS             float64
	RequestsPerSecond float64
}

// LargeResults finds the statements whose results can explain the service's CPU,
// the likeliest first. Here a Slowed's Part is of that CPU, and the statements
// need not be costly to the server.
func LargeResults(e Evidence, service Service) []Cause {
	var causes []Cause
	for _, s := range e.Statements {
		if c, found := e.largeResult(s, service); found {
			causes = append(causes, c)
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Slows[0].Part.Value, a.Slows[0].Part.Value) })
	return causes
}

func (e Evidence) largeResult(s Statement, service Service) (Cause, bool) {
	if s.Shape.Verb != "SELECT" || service.CPUMS <= 0 {
		return Cause{}, false
	}
	c := Cause{Kind: result.LargeResult, Variant: ManyRows}
	rows, bytes := s.RowsPerCall, s.BytesPerCall
	if root := s.root(); root != nil {
		// A generic plan takes a LIMIT for a tenth of the rows, which says nothing.
		if rows == 0 && bytes == 0 && (!s.Plan.Generic || !s.Shape.Limit) {
			rows, c.Suspected = root.Rows, s.Plan.Generic
		}
		bytes = cmp.Or(bytes, rows*float64(root.WidthBytes))
	}
	// The server cannot have sent more rows than it had time to read.
	if rows < marks.LargeResultRows && bytes < marks.LargeResultBytes || s.RowsPerCall == 0 && s.CallMS > 0 && rows*marks.RowMS.Low > s.CallMS {
		return Cause{}, false
	}
	if rows < marks.LargeResultRows {
		c.Variant = WideRows
	}
	calls := 1.0
	if s.CallsPerSecond > 0 && service.RequestsPerSecond > 0 {
		calls = s.CallsPerSecond / service.RequestsPerSecond
	}
	ofRows, ofBytes := scaled(marks.FetchedRowMS, rows*calls), scaled(marks.FetchedByteMS, bytes*calls)
	spent := marks.Range{Low: ofRows.Low + ofBytes.Low, Value: ofRows.Value + ofBytes.Value, High: ofRows.High + ofBytes.High}
	if spent.High < marks.Half*service.CPUMS {
		return Cause{}, false
	}
	// What a row costs varies a hundredfold with the stack, so a result that can explain the CPU likely explains half.
	spent.Value = max(spent.Value, marks.Half*service.CPUMS)
	c.Suspected = c.Suspected || spent.High < service.CPUMS
	c.Object, c.Slows = e.tableNamed(s, s.Shape.Schema, s.Shape.Table), s.slowed(partOf(spent, service.CPUMS))
	c.ResultRows, c.ResultBytes, c.ServiceCPUMS = rows, bytes, service.CPUMS
	return c, true
}
