// Package journey owns what makes a browser's recorded session repeatable: the
// values that replies gave and requests sent back, its cookies, its login, its
// pauses and the statuses to expect. It knows no file format.
package journey

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Exchange is a request with its reply.
type Exchange struct {
	draft.Request
	Span
	Reply *Reply
}

// Recording is what one browser sent to the draft's Origin, in order.
type Recording struct {
	Exchanges []*Exchange
	// Assets has the times of the images, scripts and the like that are not replayed.
	Assets []Span
	// KeepCredentials leaves the login's body as it is.
	KeepCredentials bool
}

type session struct {
	draft     *draft.Draft
	exchanges []*Exchange
	login     *Exchange // nil if there is none
	// sanitised is set if no request has a Cookie or an Authorization header.
	sanitised bool
	// oldCookies are those from before the recording, which a login makes needless.
	oldCookies map[string]bool
}

// Fill gives the draft its setup and its flow.
func Fill(d *draft.Draft, recording Recording) {
	s := &session{draft: d, exchanges: recording.Exchanges, oldCookies: map[string]bool{}}
	s.sanitised = !slices.ContainsFunc(s.exchanges, func(e *Exchange) bool {
		return sent.HeaderOf(&e.Request, "Cookie")+sent.HeaderOf(&e.Request, "Authorization") != ""
	})
	setThinkTimes(s.exchanges, recording.Assets)
	s.findLogin()
	inSetup := s.divide()
	if s.login != nil && !recording.KeepCredentials {
		s.hideCredentials()
	}
	s.link()
	s.exchanges[len(s.exchanges)-1].Think = 0
	for i, e := range s.exchanges {
		s.expect(e)
		s.followTarget(e)
		if i < inSetup {
			e.Think = 0
			d.Setup = append(d.Setup, e.Request)
		} else {
			d.Flow = append(d.Flow, e.Request)
		}
	}
	s.explain()
}

func (s *session) explain() {
	d := s.draft
	if s.sanitised && s.login == nil && !slices.ContainsFunc(s.exchanges, func(e *Exchange) bool { return slices.ContainsFunc(e.Headers, draft.IsSecretHeader) }) {
		d.Warnf(`no request has a Cookie or Authorization header, which Chrome leaves out of a HAR file: ` +
			`if the service needs one, record the login too, add auth to the scenario or export "with sensitive data"`)
	}
	if names := slices.Sorted(maps.Keys(s.oldCookies)); len(names) > 0 {
		d.Warnf("left out cookies that no reply set, since each user logs in afresh: %.300s", strings.Join(names, ", "))
	}
	d.NoteCaptures()
	if slices.ContainsFunc(d.Flow, func(r draft.Request) bool { return r.Think > 0 }) {
		d.Notes = append(d.Notes, "The pauses became think times. Delete them to reach the service's limit with fewer users.")
	}
}

// leaveCookiesToJar takes out the cookies that earlier replies set, whose names jar gathers.
func (s *session) leaveCookiesToJar(e *Exchange, jar map[string]bool, edit sent.Editor) {
	var kept []string
	e.Headers = slices.DeleteFunc(e.Headers, func(h scenario.Header) bool {
		if !strings.EqualFold(h.Name, "Cookie") {
			return false
		}
		for pair := range strings.SplitSeq(h.Value, ";") {
			name, text, _ := strings.Cut(strings.TrimSpace(pair), "=")
			if jar[name] || name == "" {
				continue
			}
			// A page's script may have made a cookie of a reply's token.
			if isDistinctive(name, text) && !csrfField.MatchString(name) {
				text = edit(sent.Value{Place: sent.Header, Key: name, Text: text})
			}
			if s.login == nil || s.draft.HasMark(text) {
				kept = append(kept, name+"="+text)
			} else if plainName.MatchString(name) {
				s.oldCookies[name] = true
			} else {
				s.oldCookies["others"] = true
			}
		}
		return true
	})
	if len(kept) > 0 {
		e.Headers = append(e.Headers, scenario.Header{Name: "Cookie", Value: strings.Join(kept, "; ")})
	}
	for _, name := range e.Reply.cookies {
		jar[name] = true
	}
}

// expect states the status wherever the default, any 2xx or 3xx, would mislead.
// A form that is refused comes back as 200, and a page without a session as 302.
func (s *session) expect(e *Exchange) {
	switch status := e.Reply.status; {
	case status/100 == 4:
		e.Expect.Status = []string{strconv.Itoa(status)}
		s.draft.Warnf("a request got %d when it was recorded, and now expects that: delete it if it was a mistake", status)
	case e.Reply.redirects() && e.Method != http.MethodGet:
		e.Expect.Status = []string{strconv.Itoa(status)}
	case e.Reply.succeeded() && (s.login != nil || e.Reply.isPage):
		e.Expect.Status = []string{"2xx"}
	}
}

// followTarget serves the services that compare these headers with their own address.
func (s *session) followTarget(e *Exchange) {
	for i, h := range e.Headers {
		rest, own := strings.CutPrefix(h.Value, s.draft.Origin)
		if name := strings.ToLower(h.Name); own && cmp.Or(rest, "/")[0] == '/' && (name == "origin" || name == "referer") {
			e.Headers[i].Value = s.draft.Target() + rest
		}
	}
}
