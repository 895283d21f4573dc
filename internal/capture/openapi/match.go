package openapi

import (
	"regexp"
	"strings"
)

// Routes lists the paths that a log of the service may have. A proxy may have
// taken the base path off before the log was written.
func (s *Spec) Routes() (routes []string) {
	for _, o := range s.Operations {
		routes = append(routes, o.routes()...)
	}
	return routes
}

func (o *Operation) routes() []string {
	route, _, _ := strings.Cut(o.Route, "?")
	if o.base == "" {
		return []string{route}
	}
	return []string{route, strings.TrimPrefix(route, o.base)}
}

// Match returns the operation of a path as in /orders/{id}, or nil. Of several,
// the one with the most fixed text wins: /users/me over /users/{name}.
func (s *Spec) Match(method, path string) (best *Operation) {
	bestFixed := -1
	for _, o := range s.Operations {
		if o.Method != method {
			continue
		}
		for _, route := range o.routes() {
			if fixed := matchRoute(route, path); fixed > bestFixed {
				best, bestFixed = o, fixed
			}
		}
	}
	return best
}

// matchRoute returns the length of a route's fixed text, or -1 if the path is not of it.
func matchRoute(route, path string) int {
	route, path = strings.TrimSuffix(route, "/"), strings.TrimSuffix(path, "/")
	if start, _, _ := strings.Cut(route, "{"); !strings.HasPrefix(path, start) || strings.Count(route, "/") != strings.Count(path, "/") {
		return -1
	}
	words := routeKey.Split(route, -1)
	fixed := len(strings.Join(words, ""))
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	if matches, _ := regexp.MatchString("^"+strings.Join(words, "[^/]+")+"$", path); !matches {
		return -1
	}
	return fixed
}
