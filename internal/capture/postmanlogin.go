package capture

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// loginsFirst finds the setup, wherever the collection has it: for each token the
// likeliest login that gives it, and else the first login, for its cookies.
func (s *scope) loginsFirst(steps []*step) []*step {
	// A login has credentials and the route of one. Failing that, either will do.
	var ranks [3][]*step
	for _, st := range steps {
		r := s.preview(st)
		switch credentials, route := sent.HasCredentials(r), sent.IsAboutLogin(r); {
		case credentials && route:
			ranks[0] = append(ranks[0], st)
		case route && r.Method != "DELETE":
			ranks[1] = append(ranks[1], st)
		case credentials:
			ranks[2] = append(ranks[2], st)
		}
	}
	given := map[string]bool{}
	for _, st := range slices.Concat(ranks[:]...) {
		for _, set := range st.After.Sets {
			if set.FromReply() && secret.IsName(set.Variable) && !given[set.Variable] {
				given[set.Variable], st.inSetup = true, true
			}
		}
	}
	if len(ranks[0]) > 0 && !slices.ContainsFunc(ranks[0], func(st *step) bool { return st.inSetup }) {
		ranks[0][0].inSetup = true
	}
	var setup, rest []*step
	for _, st := range steps {
		if st.inSetup {
			setup = append(setup, st)
		} else {
			rest = append(rest, st)
		}
	}
	return append(setup, rest...)
}

// preview builds a request without a trace in the draft or in other steps.
func (s *scope) preview(st *step) draft.Request {
	scratch := scope{draft: &draft.Draft{}, environment: s.environment, values: map[string][]string{}, expandedBytes: s.expandedBytes}
	r := scratch.build(&step{Request: st.Request, path: st.path})
	s.expandedBytes = scratch.expandedBytes
	return draft.Request{Method: r.method, Path: r.path, Headers: r.headers, Body: r.body}
}
