package page

import (
	"slices"
	"strings"
)

// gatherMissing replaces the sections without data by one card at the end, which
// gives each way to get some once.
func gatherMissing(sections []Section) (kept []Section) {
	var hints []string
	titles := map[string][]string{}
	for _, s := range sections {
		switch {
		case len(s.Blocks) > 0:
			kept = append(kept, s)
		case s.Missing != "":
			if !slices.Contains(hints, s.Missing) {
				hints = append(hints, s.Missing)
			}
			titles[s.Missing] = append(titles[s.Missing], s.Title)
		}
	}
	var absent []entry
	for _, hint := range hints {
		absent = append(absent, entry{Tag: strings.Join(titles[hint], " · "), Text: hint})
	}
	if len(absent) > 0 {
		kept = append(kept, Section{ID: "absent", Link: "Not shown", Title: "Not shown", Blocks: []Block{block{"absent", absent}}})
	}
	return kept
}
