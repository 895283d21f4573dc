package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// arrange makes a mix of requests that stand alone. Once one needs another's
// reply, each top folder is a flow, and folders that hand values on are one.
func (s *scope) arrange(steps []*step, options Options) {
	d := s.draft
	s.nameAll(steps, options)
	isLoad := func(st *step) bool { return !st.inSetup && st.out.Off == "" }
	hasLoad := slices.ContainsFunc(steps, isLoad)
	if !slices.ContainsFunc(steps, func(st *step) bool { return st.out.Off == "" }) {
		d.Warnf("every request is switched off: see the comment beside each weight, and switch one on")
	}
	var rest []*step
	for _, st := range steps {
		if st.inSetup = st.inSetup && hasLoad && st.out.Off == ""; st.inSetup {
			d.Setup = append(d.Setup, st.out)
		} else {
			rest = append(rest, st)
		}
	}
	if len(d.Setup) > 0 {
		d.Notes = append(d.Notes, "The login is in setup: each user makes it once, outside the figures.")
	}
	if !slices.ContainsFunc(rest, func(st *step) bool { return len(st.out.Captures) > 0 }) {
		d.Requests = requestsOf(rest)
		d.Comments = append(d.Comments, "A collection has no weights, so all requests are sent equally often. Give each its real share.")
		return
	}
	groups := chains(rest)
	if len(groups) == 1 {
		d.Flow = requestsOf(rest)
		return
	}
	d.Comments = append(d.Comments, "A collection has no weights, so all flows are run equally often. Give each its real share.")
	names := map[string]int{}
	for _, group := range groups {
		name := cmp.Or(s.plain(group[0].top()), "flow")
		if options.Anonymizer != nil {
			options.Anonymizer.Label(name)
		}
		d.Flows = append(d.Flows, draft.Flow{Name: numbered(names, name), Requests: requestsOf(group)})
	}
}

func (st *step) top() string {
	if len(st.Folders) == 0 {
		return ""
	}
	return st.Folders[0]
}

// chains cuts steps between top folders, wherever no value crosses and each side sends something.
func chains(steps []*step) (groups [][]*step) {
	place := map[*step]int{}
	for i, st := range steps {
		place[st] = i
	}
	end, earliest, sends := len(steps), len(steps), false
	firstSent := slices.IndexFunc(steps, func(st *step) bool { return st.out.Off == "" })
	for i, st := range slices.Backward(steps) {
		for _, need := range st.needs {
			if !need.inSetup {
				earliest = min(earliest, place[need])
			}
		}
		if sends = sends || st.out.Off == ""; i == 0 || sends && i > firstSent && earliest >= i && steps[i-1].top() != st.top() {
			groups, end, sends = append(groups, steps[i:end]), i, false
		}
	}
	slices.Reverse(groups)
	return groups
}

func requestsOf(steps []*step) (requests []draft.Request) {
	for _, st := range steps {
		requests = append(requests, st.out)
	}
	return requests
}

func (s *scope) nameAll(steps []*step, options Options) {
	names := map[string]int{}
	for _, st := range steps {
		name := s.plain(st.Name)
		if folder := s.plain(st.top()); name != "" && names[name] > 0 && folder != "" {
			name = folder + " / " + name
		}
		if name != "" {
			st.out.Name = numbered(names, name)
		}
		if options.Anonymizer != nil {
			options.Anonymizer.Label(name)
		}
	}
}

func numbered(taken map[string]int, name string) string {
	free := name
	for n := taken[name] + 1; taken[free] > 0; n++ {
		free, taken[name] = fmt.Sprintf("%s (%d)", name, n), n
	}
	taken[free] = max(1, taken[free])
	return free
}

var (
	// Compiled when needed: it takes megabytes, which every command would pay for.
	plainTitle = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL\pM\pN _.,:'()\[\]&+/-]{1,80}$`)
	})
	dataLike = regexp.MustCompile(`\d{4}|://|[\pL\d]{25}|\d\pL+\d+\pL`)
)

// plain drops a title that may hold data or a secret: Postman's default one is the URL.
func (s *scope) plain(title string) string {
	title = strings.TrimSpace(title)
	holdsSecret := slices.ContainsFunc(s.secrets, func(v postman.Pair) bool { return strings.Contains(title, v.Value) })
	if !plainTitle().MatchString(title) || dataLike.MatchString(title) || holdsSecret || secret.JWT.MatchString(title) {
		return ""
	}
	return title
}

func (st *step) label(s *scope) string {
	return fmt.Sprintf("%q", cmp.Or(st.out.Name, s.plain(st.Name), "without a plain name"))
}

// listScripts says what was not run. It quotes no code, which may hold secrets.
func (s *scope) listScripts(shared []postman.Script, steps []*step) {
	var lines, checking []string
	list := func(owner string, script postman.Script) {
		if effects := script.Effects(); effects != "" {
			lines = append(lines, owner+": "+effects)
		} else if script.Other > 0 {
			checking = append(checking, owner)
		}
	}
	for _, script := range shared {
		owner := "the collection"
		if len(script.Folders) > 0 {
			owner = fmt.Sprintf("the folder %q", s.plain(script.Folders[len(script.Folders)-1]))
		}
		for _, set := range script.Sets {
			if set.FromReply() { // as a capture, it would fail every request whose reply lacks the value
				script.Computed = append(script.Computed, set.Variable)
			}
		}
		list(owner, script)
	}
	for _, st := range steps {
		list("before "+st.label(s), st.Before)
		list("after "+st.label(s), st.After)
	}
	if len(checking) > 0 {
		lines = append(lines, "checks and other code: "+strings.Join(checking, ", "))
	}
	if len(lines) > 0 {
		s.draft.Notes = append(s.draft.Notes, "Scripts are not run, so this is missing:\n  "+strings.Join(lines, "\n  "))
	}
}
