package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/secret"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

const maxPostmanMB = 256

// collections gathers Postman's files. Of two environments, the later one wins.
type collections struct {
	postman.Collection
	environment []postman.Pair
}

func (in *inputs) readPostman(_ string, text io.Reader) error {
	content, err := io.ReadAll(textfile.Limit(text, maxPostmanMB))
	if err != nil {
		return err
	}
	collection, environment, err := postman.Read(textfile.Unfence(textfile.Decode(content)))
	all := &in.postman
	all.Requests, all.Scripts = append(all.Requests, collection.Requests...), append(all.Scripts, collection.Scripts...)
	all.Disabled, all.environment = all.Disabled+collection.Disabled, append(all.environment, environment...)
	return err
}

// step is a collection's request on its way into the draft.
type step struct {
	postman.Request
	origin, path string
	basic        bool // a user is in its URL
	inSetup      bool
	// needs has the steps whose replies it takes values from.
	needs []*step
	out   draft.Request
}

var notInCapture = regexp.MustCompile(`[^\pL\pN]+`)

// capture is called only for a value that is used, since one that is missing fails the request.
func (st *step) capture(set postman.Set) (name string) {
	name = strings.ToLower(notInCapture.ReplaceAllString(wordStart.ReplaceAllString(set.Variable, "${1}_${2}"), "_"))
	if name == "" || name[0] <= '9' || slices.Contains(draft.Builtins, name) {
		name = "the_" + name
	}
	c := draft.Capture{Name: name, From: "json", Expression: set.Path()}
	if set.Header != "" {
		c.From, c.Expression = "header", set.Header
	} else if set.Cookie != "" {
		c.From, c.Expression = "cookie", set.Cookie
	}
	if !slices.ContainsFunc(st.out.Captures, func(known draft.Capture) bool { return known.Name == name }) {
		st.out.Captures = append(st.out.Captures, c)
	}
	return name
}

func (c *collections) fill(d *draft.Draft, options Options) error {
	if len(c.Requests) == 0 {
		return errors.New("there is no request to import: give a collection with its environment, as in `chokepoint import collection.json environment.json`")
	}
	s := newScope(d, c)
	steps, err := s.locateAll(c.Requests, options.Host)
	if err != nil {
		return err
	}
	for _, script := range c.Scripts {
		s.run(script, nil)
	}
	steps = s.loginsFirst(steps)
	for _, st := range steps {
		if err := s.convert(st, steps[0].inSetup); err != nil {
			return fmt.Errorf("request %s: %w", st.label(s), err)
		}
	}
	s.arrange(steps, options)
	s.listScripts(c.Scripts, steps)
	if c.Disabled > 0 {
		d.Warnf("left out %s that the collection marks as disabled", draft.Plural(c.Disabled, "request"))
	}
	d.NoteCaptures()
	return nil
}

// locateAll keeps the steps of one origin.
func (s *scope) locateAll(requests []postman.Request, host string) ([]*step, error) {
	var steps []*step
	all := &traffic{draft: s.draft}
	for _, r := range requests {
		st := &step{Request: r}
		if s.locate(st); st.origin == "" || strings.Contains(st.origin, "://") && !strings.HasPrefix(st.origin, "http") {
			s.draft.Warnf("skipped request %s, which has no HTTP address", st.label(s))
			continue
		}
		steps, all.requests = append(steps, st), append(all.requests, request{origin: st.origin})
	}
	if len(steps) == 0 {
		return nil, errors.New("no request of the collection has an HTTP address")
	}
	if err := all.keepOneOrigin(host); err != nil {
		return nil, err
	}
	s.draft.Origin = all.requests[0].origin
	return slices.DeleteFunc(steps, func(st *step) bool { return st.origin != s.draft.Origin }), nil
}

// loginsFirst finds the setup, wherever the collection has it: for each token the
// first login that gives it, and else the first login, for its cookies.
func (s *scope) loginsFirst(steps []*step) []*step {
	var setup []*step
	var first *step
	given := map[string]bool{}
	for _, wantsCredentials := range []bool{true, false} {
		for _, st := range steps {
			r := s.preview(st)
			credentials := sent.HasCredentials(r)
			if credentials != wantsCredentials || !credentials && !sent.IsAboutLogin(r) || r.Method == "DELETE" {
				continue
			}
			if first == nil && credentials && sent.IsAboutLogin(r) {
				first = st
			}
			for _, set := range st.After.Sets {
				if set.FromReply() && secret.IsName(set.Variable) && !given[set.Variable] && (sent.IsAboutLogin(r) || len(steps) == 1 || !slices.ContainsFunc(steps, s.logsInAs(set.Variable))) {
					given[set.Variable], st.inSetup = true, true
				}
			}
		}
	}
	if len(given) == 0 && first != nil {
		first.inSetup = true
	}
	rest := slices.DeleteFunc(slices.Clone(steps), func(st *step) bool {
		if st.inSetup {
			setup = append(setup, st)
		}
		return st.inSetup
	})
	return append(setup, rest...)
}

// logsInAs tests for a login that gives the variable, which is to be preferred to a registration that does.
func (s *scope) logsInAs(variable string) func(*step) bool {
	return func(st *step) bool {
		return slices.ContainsFunc(st.After.Sets, func(set postman.Set) bool { return set.Variable == variable }) &&
			sent.IsAboutLogin(s.preview(st)) && sent.HasCredentials(s.preview(st))
	}
}

// preview builds a request without a trace in the draft or in other steps.
func (s *scope) preview(st *step) draft.Request {
	scratch := scope{draft: &draft.Draft{}, environment: s.environment, values: map[string][]string{}, expandedBytes: s.expandedBytes}
	r := scratch.build(&step{Request: st.Request, path: st.path})
	return draft.Request{Method: r.method, Path: r.path, Headers: r.headers, Body: r.body}
}

func (s *scope) convert(st *step, hasSetup bool) error {
	s.run(st.Before, nil)
	cleaned := &traffic{draft: s.draft}
	built := s.build(st)
	built.origin = st.origin
	if err := cmp.Or(s.err, cleaned.add(built)); err != nil {
		return err
	}
	r, out := cleaned.requests[0], &st.out
	out.Method, out.Path, out.Headers, out.Body = r.method, r.path, r.headers, r.body
	s.hideSecrets(out, sent.HasCredentials(*out) && (st.inSetup || sent.IsAboutLogin(*out)))
	if st.After.Status != 0 {
		out.Expect.Status = []string{strconv.Itoa(st.After.Status)}
	}
	switch {
	case hasSetup && sent.IsLogout(*out):
		out.Off = "it would end the session that setup began"
	case out.Method == "DELETE":
		out.Off = "a DELETE destroys data: remove this line to send it"
	case hasSetup && !st.inSetup && sent.IsAboutLogin(*out) && sent.HasCredentials(*out):
		out.Off = "users log in once, in setup: remove this line to load logins too"
	}
	if out.Off == "" {
		s.run(st.After, st)
	}
	return nil
}
