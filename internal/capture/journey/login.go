package journey

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/secret"
)

func routeOf(e *Exchange) string {
	location, _, _ := strings.Cut(e.Path, "?")
	return location
}

// isLogin takes a password that goes to another route for one only if a user
// goes with it and nothing is created.
func isLogin(e *Exchange) bool {
	if !sent.HasCredentials(e.Request) {
		return false
	}
	return sent.IsAboutLogin(e.Request) || e.Reply.status != http.StatusCreated && slices.ContainsFunc(sent.Values(e.Request), sent.Value.NamesUser)
}

// findLogin drops the attempts that failed, since the variables will hold the right password.
func (s *session) findLogin() {
	var attempts []*Exchange
	for _, e := range s.exchanges {
		if len(attempts) > 0 && sent.IsLogout(e.Request) {
			break
		}
		if !isLogin(e) {
			continue
		}
		if len(attempts) > 0 && !sent.IsAboutLogin(attempts[0].Request) && sent.IsAboutLogin(e.Request) {
			attempts = nil // that was the account's creation
		}
		if len(attempts) == 0 || routeOf(e) == routeOf(attempts[0]) {
			attempts = append(attempts, e)
		}
	}
	if len(attempts) == 0 {
		return
	}
	s.login = attempts[len(attempts)-1]
	if s.login.Reply.status >= http.StatusBadRequest {
		s.draft.Warnf("the login got %d when it was recorded: record one that succeeds", s.login.Reply.status)
	}
	if failed := attempts[:len(attempts)-1]; len(failed) > 0 {
		s.exchanges = slices.DeleteFunc(s.exchanges, func(e *Exchange) bool { return slices.Contains(failed, e) })
		s.draft.Warnf("left out %s to log in before the last", draft.Plural(len(failed), "attempt"))
	}
}

// divide returns how many exchanges each user makes only once. People log in
// far less often than they click, and a password's hash is slow by design: a
// login in every pass would be the bottleneck of nearly any service.
func (s *session) divide() (inSetup int) {
	at := slices.Index(s.exchanges, s.login)
	if at < 0 {
		return 0
	}
	inSetup = at + 1
	for inSetup < len(s.exchanges) && s.exchanges[inSetup-1].Reply.redirects() && s.exchanges[inSetup].Reply.redirects() {
		inSetup++
	}
	rest := s.exchanges[inSetup:]
	logout := slices.IndexFunc(rest, func(e *Exchange) bool { return sent.IsLogout(e.Request) })
	switch {
	case len(rest) == 0, logout == 0:
		return 0
	case slices.ContainsFunc(s.exchanges[:at], func(e *Exchange) bool {
		return e.Method != http.MethodGet && !sent.IsAboutLogin(e.Request) && !e.isQuery()
	}),
		logout > 0 && slices.ContainsFunc(rest[logout:], isLogin):
		s.draft.Warnf("the login is part of a longer journey, so every pass logs in: move it to setup to measure the rest alone")
		return 0
	case logout > 0:
		s.draft.Warnf("left out the logout and what follows it (%s), since each user logs in only once", draft.Plural(len(rest)-logout, "request"))
		s.exchanges = s.exchanges[:inSetup+logout]
	}
	s.draft.Notes = append(s.draft.Notes, "The login is in setup: each user makes it once, outside the figures. To load logins too, move it to the flow.")
	return inSetup
}

var readingQuery = regexp.MustCompile(`"query"\s*:\s*"\s*(query|\{)`)

// isQuery reports whether a POST only reads, as one of GraphQL may.
func (e *Exchange) isQuery() bool { return readingQuery.Match(e.Body) }

// hideCredentials makes variables of the login's, there and wherever they come again.
func (s *session) hideCredentials() {
	var user, password string
	for _, v := range sent.Values(s.login.Request) {
		if v.IsPassword() {
			password = v.Text
		} else if v.NamesUser() && user == "" {
			user = v.Text
		}
	}
	for _, e := range s.exchanges {
		sent.Edit(&e.Request, func(v sent.Value) string {
			switch key := secret.Words(v.Key); {
			case v.Text == password && v.IsPassword():
				return s.draft.EscapedVariable("LOGIN_PASSWORD", "that user's password", v.Place.Escape())
			case v.Text == user && (v.NamesUser() || v.Place == sent.Path && people.MatchString(v.Owner) || strings.Contains(user, "@")):
				return s.draft.EscapedVariable("LOGIN_USER", "the user who logs in", v.Place.Escape())
			case e == s.login && v.Place != sent.Header && otherCredential.MatchString(key):
				return s.draft.EscapedVariable(key, "the login's field "+key, v.Place.Escape())
			}
			return v.Text
		})
	}
}

var (
	people          = regexp.MustCompile(`(?i)^(u|(user|profile|member|account)s?)$`)
	otherCredential = regexp.MustCompile(`^(client_(id|secret)|api_?key|t?otp(_code|_token)?)$`)
)
