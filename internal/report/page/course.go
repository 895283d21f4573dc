package page

import (
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Course shows the drift and the worst moments of long steps.
func Course(r *result.Result) Section {
	s := Section{ID: "course", Link: "Worst moments", Title: "Drift and worst moments"}
	var entries []entry
	for _, line := range view.Drift(r) {
		entries = append(entries, entry{Tag: "drift", Tone: caution, Text: line})
	}
	for _, line := range view.WorstMoments(r) {
		entries = append(entries, entry{Tag: "moment", Text: line})
	}
	s.addEntries(entries)
	return s
}
