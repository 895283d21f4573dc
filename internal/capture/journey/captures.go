package journey

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// source is an offer with the exchange that made it.
type source struct {
	*offer
	from *Exchange
}

// claim is a value as one thing, or as anything if it is distinctive.
type claim struct{ text, thing string }

// linker follows values from replies to later requests.
type linker struct {
	draft *draft.Draft
	// first has who said each value first: a reply, or the client if it has no offer.
	first map[claim]source
	names map[string]int
	past  []*Exchange
}

// link replaces each value that an earlier reply gave by a capture from that reply.
func (s *session) link() {
	l := &linker{draft: s.draft, first: map[claim]source{}, names: map[string]int{}}
	for _, builtin := range draft.Builtins {
		l.names[builtin] = 1
	}
	jar := map[string]bool{}
	for _, e := range s.exchanges {
		sent.Edit(&e.Request, l.edit)
		s.leaveCookiesToJar(e, jar, l.edit)
		l.learn(e)
	}
	if s.sanitised && s.login != nil {
		l.restoreBearer(s.login, s.exchanges[slices.Index(s.exchanges, s.login)+1:])
	}
}

func (l *linker) note(c claim, s source) {
	if _, said := l.first[c]; !said {
		l.first[c] = s
	}
}

func (l *linker) learn(e *Exchange) {
	l.past = append(l.past, e)
	for i := range e.Reply.offers {
		o := &e.Reply.offers[i]
		if o.thing != "" {
			l.note(claim{o.text, o.thing}, source{o, e})
		}
		if o.thing == "" || isDistinctive(o.key, o.text) {
			l.note(claim{o.text, ""}, source{o, e})
		}
		if decoded, err := url.PathUnescape(o.text); err == nil && o.capture.From == "cookie" {
			l.note(claim{decoded, ""}, source{o, e})
		}
	}
}

var uuidShape = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

func (l *linker) edit(v sent.Value) string {
	if l.draft.HasMark(v.Text) {
		return v.Text
	}
	claims := []claim{{v.Text, ""}}
	for _, thing := range thingsOf(v) {
		claims = append(claims, claim{v.Text, thing})
	}
	for _, c := range claims {
		if s, said := l.first[c]; said && s.offer != nil {
			return l.capture(s)
		} else if said && c.thing == "" && isDistinctive(v.Key, v.Text) {
			break
		}
	}
	for _, c := range claims {
		l.note(c, source{})
	}
	if strings.Contains(secret.Words(v.Key), "idempotency") && uuidShape.MatchString(v.Text) {
		return l.draft.Template("uuid") // or the service would do the work only once
	}
	if s, ok := l.guess(v); ok {
		return l.capture(s)
	}
	return v.Text
}

// capture returns the template of a source, and has its request capture it.
func (l *linker) capture(s source) string {
	for _, c := range s.from.Captures {
		if c.From == s.capture.From && c.Expression == s.capture.Expression && c.Pattern == s.capture.Pattern {
			return l.draft.Template(c.Name)
		}
	}
	name := cmp.Or(secret.Words(s.key), "value")
	if name == "id" {
		name = secret.Words(s.owner + "_id")
	}
	if l.names[name]++; l.names[name] > 1 {
		name = fmt.Sprintf("%s_%d", name, l.names[name])
	}
	s.capture.Name = name
	s.from.Captures = append(s.from.Captures, s.capture)
	return l.draft.Template(name)
}

var (
	csrfField = regexp.MustCompile(`(?i)csrf|xsrf|^(authenticity)?_token$|RequestVerificationToken`)
	// csrfCookies are those that Django, and Angular and Axios, have a page copy into a header.
	csrfCookies = map[string]string{"x-csrftoken": "csrftoken", "x-xsrf-token": "XSRF-TOKEN"}
)

// guess finds the source of a CSRF token that the capture does not show: Chrome
// leaves out cookies, and the content of pages that the tab has left.
func (l *linker) guess(v sent.Value) (source, bool) {
	if len(l.past) == 0 || !csrfField.MatchString(v.Key) || !plainName.MatchString(v.Key) {
		return source{}, false
	}
	if cookie := csrfCookies[strings.ToLower(v.Key)]; cookie != "" && v.Place == sent.Header {
		l.draft.Warnf("no reply in the capture shows where %s came from, so it is taken from the cookie %s", v.Key, cookie)
		return source{&offer{key: cookie, capture: draft.Capture{From: "cookie", Expression: cookie}}, l.past[len(l.past)-1]}, true
	}
	wanted := &offer{key: v.Key, capture: field("input", v.Key)}
	if v.Place == sent.Header {
		wanted = &offer{key: "csrf-token", capture: field("meta", "csrf-token")}
	}
	const maxLookBack = 200
	for _, e := range slices.Backward(l.past[max(0, len(l.past)-maxLookBack):]) {
		has := slices.ContainsFunc(e.Reply.offers, func(o offer) bool { return o.capture.Expression == wanted.capture.Expression })
		if has || e.Reply.isPage && e.Reply.lacksBody && e.Reply.succeeded() {
			l.draft.Warnf("no reply in the capture shows where %s came from, so it is taken from %s of the page before", v.Key, wanted.capture.Expression)
			return source{wanted, e}, true
		}
	}
	return source{}, false
}

// restoreBearer puts back the header that Chrome leaves out, if the login gave a
// token that no request is seen to send.
func (l *linker) restoreBearer(login *Exchange, later []*Exchange) {
	for _, name := range []string{"access_token", "token", "auth_token", "jwt", "access", "id_token"} {
		i := slices.IndexFunc(login.Reply.offers, func(o offer) bool { return o.capture.From == "json" && secret.Words(o.key) == name })
		if i < 0 {
			continue
		}
		if token := &login.Reply.offers[i]; token.capture.Name == "" && len(later) > 0 {
			bearer := scenario.Header{Name: "Authorization", Value: "Bearer " + l.capture(source{token, login})}
			for _, e := range later {
				e.Headers = append(e.Headers, bearer)
			}
			l.draft.Warnf("Chrome leaves Authorization out of a HAR file, so the login's %s is sent as a bearer token: change that if the service takes it otherwise", token.key)
		}
		return
	}
}
