package script

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

var (
	passwordField = regexp.MustCompile(`(?i)<input\s[^>]*type\s*=\s*["']?password`)
	loginPath     = regexp.MustCompile(`(?i)[/_-](log|sign)[_-]?(in|on)(\.\w+)?$`)
	logoutPath    = regexp.MustCompile(`(?i)[/_-](log|sign)[_-]?(out|off)(\.\w+)?$`)
)

// expiry tells the replies which say that a login is no longer good.
type expiry struct {
	statuses []int
	// forms has the paths at which the setup gets the form that it then sends.
	// Its other paths, such as a home page, are where ordinary redirects lead.
	forms []string
}

func newExpiry(sc *scenario.Scenario) *expiry {
	e := &expiry{statuses: sc.SetupAgainOn}
	if len(e.statuses) == 0 {
		e.statuses = []int{http.StatusUnauthorized}
	}
	if first := slices.IndexFunc(sc.Setup, writes); first > 0 {
		action := barePath(sc.Setup[first].Path)
		for _, r := range sc.Setup[:first] {
			if page := barePath(r.Path); action != "" && strings.HasPrefix(page+"/", action+"/") {
				e.forms = append(e.forms, page)
			}
		}
	}
	return e
}

// watchSetup has a login fail that was turned down with a status of success: by
// a redirect to the login page, which on the way in is no refusal, or by the form
// shown again, unless the request says what it expects.
func (s *Script) watchSetup(specs []scenario.Request) {
	var lastWrite *Request
	for i, r := range s.Setup {
		if writes(specs[i]) {
			lastWrite = r
		}
		r.needsLogin = i == len(specs)-1 && lastWrite != nil
	}
	if r := lastWrite; r != nil && len(r.statuses)+len(r.contains) == 0 {
		r.sendsForm, r.shape.KeepBody, r.rendered = true, true, nil
	}
}

func writes(r scenario.Request) bool {
	return r.Method != "" && r.Method != http.MethodGet && r.Method != http.MethodHead
}

func barePath(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return strings.TrimRight(path, "/")
}

func (e *expiry) isLoginPage(path string) bool {
	return loginPath.MatchString(path) || slices.Contains(e.forms, path)
}

// needsLogin reports whether the request can be refused for want of one: logging in and out cannot.
func (e *expiry) needsLogin(r scenario.Request) bool {
	path := barePath(r.Path)
	return !e.isLoginPage(path) && !logoutPath.MatchString(path)
}

// sentToLogin reports whether the reply turns the request away to the login page.
func (s *Script) sentToLogin(r *Request, resp *wire.Response) bool {
	if !r.needsLogin || resp.Status/100 != 3 {
		return false
	}
	field, _ := resp.Field("location")
	location, err := url.Parse(string(field))
	if err != nil {
		return false
	}
	path := "/" + strings.TrimPrefix(barePath(location.EscapedPath()), "/")
	return s.expiry.isLoginPage(path) || s.expiry.isLoginPage(strings.TrimPrefix(path, s.targets[0].basePath))
}

// hasExpiryStatus is false for a status that the request expects.
func (s *Script) hasExpiryStatus(r *Request, resp *wire.Response) bool {
	return slices.Contains(s.expiry.statuses, resp.Status) && !slices.Contains(r.statuses, resp.Status)
}

// Refused reports whether a reply says that the user's login has expired.
func (s *Script) Refused(r *Request, resp *wire.Response) bool {
	return r.needsLogin && s.hasExpiryStatus(r, resp) || s.sentToLogin(r, resp)
}
