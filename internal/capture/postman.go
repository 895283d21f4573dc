package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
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

// capture is called only for a value that is used, since one that is missing fails the request.
func (st *step) capture(set postman.Set) (name string) {
	name = snakeCase(set.Variable)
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
