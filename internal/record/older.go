package record

import "strings"

// sourceOlder marks a warning for releases that skip the records of further
// nodes, and would blame the service for those nodes' time without a word. A
// Writer adds it and a Reader drops it, so only they ever show it.
const sourceOlder Source = "older-release"

// warningForOlder returns what must follow r, if anything.
func warningForOlder(r Record) (warning Record, needed bool) {
	if r.Header == nil || len(r.Header.Nodes) == 0 {
		return Record{}, false
	}
	var names []string
	for _, node := range r.Header.Nodes {
		names = append(names, node.Name)
	}
	return Record{At: r.At, Notice: &Notice{
		Source: sourceOlder, Kind: NoticeWarning,
		Text: "THIS CHOKEPOINT IS TOO OLD to read what was recorded of " + strings.Join(names, ", ") +
			", so the verdict may blame the wrong part: upgrade it",
	}}, true
}

func isForOlder(r Record) bool { return r.Notice != nil && r.Notice.Source == sourceOlder }
