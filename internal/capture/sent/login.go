package sent

import (
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/secret"
)

var (
	passwordKey = regexp.MustCompile(`(^|_)(pass_?(word|wd|phrase|code)?|pwd|pw|kennwort|passwort)(_confirm(ation)?)?$`)
	userKey     = regexp.MustCompile(`(^|_)(user_?(name|id)?|e_?mail(_address)?|login(_id|_name)?|log|account|identifier|identity|phone|mobile|name)$`)
	loginWord   = regexp.MustCompile(`(^|_)((log|sign)_?(in|on)|auth|authenticate|oauth|sessions?|tokens?|jwt|sso|csrf)(_|$)`)
	notLogin    = regexp.MustCompile(`(^|_)(regist[a-z]+|sign_?up|reset|change|forgot|add|new)(_|$)`)
	logoutWord  = regexp.MustCompile(`(^|_)((log|sign)_?(out|off)|revoke)(_|$)`)
)

func routeWords(r draft.Request) string {
	location, _, _ := strings.Cut(r.Path, "?")
	return secret.Words(location)
}

// IsPassword reports whether the value is a field for one.
func (v Value) IsPassword() bool {
	return v.Place != Path && v.Place != Header && passwordKey.MatchString(secret.Words(v.Key))
}

// NamesUser reports whether the value is a field of the kind that a login has for the account.
func (v Value) NamesUser() bool { return v.Place != Header && userKey.MatchString(secret.Words(v.Key)) }

// IsAboutLogin reports whether the route is one that hands out sessions or tokens.
func IsAboutLogin(r draft.Request) bool {
	route := routeWords(r)
	return loginWord.MatchString(route) && !notLogin.MatchString(route) && !IsLogout(r)
}

// HasCredentials reports whether the request posts one password or a client's
// secret, and not so as to open an account or change its password.
func HasCredentials(r draft.Request) bool {
	if r.Method != "POST" || notLogin.MatchString(routeWords(r)) {
		return false
	}
	passwords, client := 0, false
	for _, v := range Values(r) {
		if v.IsPassword() {
			passwords++
		}
		client = client || v.Place != Header && secret.Words(v.Key) == "client_secret"
	}
	return passwords == 1 || passwords == 0 && client
}

// IsLogout reports whether the request ends a session.
func IsLogout(r draft.Request) bool {
	route := routeWords(r)
	return logoutWord.MatchString(route) || r.Method == "DELETE" && loginWord.MatchString(secret.Words(LastWord(r.Path)))
}
