package page

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// partColors gives each part of a request's time the same colour in every chart.
var partColors = map[string]chart.Color{
	result.PartWorking:   chart.Blue,
	result.PartRowLock:   chart.Vermilion,
	result.PartTableLock: chart.Wine,
	result.PartOtherLock: chart.Pink,
	result.PartCPU:       chart.Green,
	result.PartIO:        chart.Sky,
	result.PartCommit:    chart.Indigo,
	result.PartInternal:  chart.Olive,
	result.PartSleep:     chart.Sand,
	result.PartIdleTx:    chart.Orange,
	result.PartUnknown:   chart.Brown,
	result.PartPooler:    chart.Purple,
	result.PartService:   chart.Grey,
	result.PartQueued:    chart.Grey,
	result.PartGenerator: chart.Slate,
}

func partColor(name string) chart.Color {
	return cmp.Or(partColors[name], chart.Slate)
}

// TimeSplit draws where a request's time goes at each step.
func TimeSplit(r *result.Result) Section {
	s := Section{
		ID: "time", Link: "Time", Title: "Where a " + view.Work(r) + "'s time goes",
		Lead:    "Each bar is the mean " + view.Work(r) + " of one step. The part that grows with the load is the queue.",
		Missing: needs(r, "Splitting the time takes requests that succeed."),
	}
	bars := chart.Bars{Max: 1, Format: units.Percent}
	for i, step := range r.Steps {
		total := view.Total(step.Time)
		if total <= 0 {
			continue
		}
		row := chart.Row{Label: view.Load(r, i), Value: units.Millis(total)}
		for _, part := range step.Time {
			row.Stack(part.MS/total, partColor(part.Name), tip(row.Label, part.Name+": "+units.Millis(part.MS)+", "+units.Percent(part.MS/total)))
			addKey(&bars, part.Name, partColor(part.Name))
		}
		largest := slices.MaxFunc(step.Time, func(a, b result.TimePart) int { return cmp.Compare(a.MS, b.MS) })
		row.Detail = units.Percent(largest.MS/total) + " " + largest.Name
		bars.Rows = append(bars.Rows, row)
	}
	if len(bars.Rows) > 0 {
		s.add(bars)
	}
	return s
}

// addKey puts a name in the legend, once.
func addKey(bars *chart.Bars, name string, color chart.Color) {
	if key := (chart.Key{Name: name, Color: color}); !slices.Contains(bars.Legend, key) {
		bars.Legend = append(bars.Legend, key)
	}
}
