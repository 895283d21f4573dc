package script

import (
	"bytes"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
)

// cookies is one user's jar, made when the first cookie comes.
type cookies struct{ jar *cookiejar.Jar }

func (c cookies) empty() bool { return c.jar == nil }

// jarURL files every cookie under one secure host. All requests go to one
// service, which under test is often reached by another name and scheme than
// those that its cookies state.
func jarURL(message []byte) *url.URL {
	path, _, _ := strings.Cut(requestTarget(message), "?")
	return &url.URL{Scheme: "https", Host: "target", Path: path}
}

// requestTarget returns the path and query of a rendered request.
func requestTarget(message []byte) string {
	_, rest, _ := bytes.Cut(message, []byte{' '})
	target, _, _ := bytes.Cut(rest, []byte{' '})
	return string(target)
}

func (c *cookies) keep(from *url.URL, cookie *http.Cookie) {
	if c.empty() {
		c.jar, _ = cookiejar.New(nil) // never fails
	}
	cookie.Domain = ""
	c.jar.SetCookies(from, []*http.Cookie{cookie})
}

// setCookies returns those that a reply sets.
func setCookies(resp *wire.Response) (set []*http.Cookie) {
	for name, value := range resp.Fields() {
		if !wire.Named(name, "set-cookie") {
			continue
		}
		if cookie, err := http.ParseSetCookie(string(value)); err == nil {
			set = append(set, cookie)
		}
	}
	return set
}

func (u *User) keepCookies(resp *wire.Response) {
	for _, cookie := range setCookies(resp) {
		if from := jarURL(u.last.Message); u.login != nil {
			u.cookies = u.login.keepCookie(from, cookie, u.settingUp)
		} else {
			u.cookies.keep(from, cookie)
		}
	}
}

// cookie returns the value that the reply sets, or else the one that the user has.
func (u *User) cookie(name string, resp *wire.Response) (value string, found bool) {
	all := setCookies(resp)
	if slices.Reverse(all); !u.cookies.empty() {
		all = append(all, u.cookies.jar.Cookies(jarURL(u.last.Message))...)
	}
	for _, c := range all {
		if c.Name == name && c.Value != "" {
			return c.Value, true
		}
	}
	return "", false
}

// appendCookies adds one Cookie header, in which what the service has set
// replaces the scenario's cookies of the same name.
func (u *User) appendCookies(message []byte, r *Request) []byte {
	var kept []*http.Cookie
	if !u.cookies.empty() {
		kept = u.cookies.jar.Cookies(jarURL(message))
	}
	if len(kept) == 0 {
		if r.cookie == nil {
			return message
		}
		return r.cookie.Append(appendName(message, "Cookie"), &u.values)
	}
	var pairs []string
	if r.cookie != nil {
		for pair := range strings.SplitSeq(string(r.cookie.Append(nil, &u.values)), ";") {
			pair = strings.TrimSpace(pair)
			name, _, _ := strings.Cut(pair, "=")
			if pair != "" && !slices.ContainsFunc(kept, func(c *http.Cookie) bool { return c.Name == name }) {
				pairs = append(pairs, pair)
			}
		}
	}
	for _, c := range kept {
		pairs = append(pairs, c.String())
	}
	return append(appendName(message, "Cookie"), strings.Join(pairs, "; ")...)
}
