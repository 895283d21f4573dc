package k6

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	maxNames     = 30
	maxNameRunes = 100
	// otherName stands for every name after the first maxNames.
	otherName = "other"
)

var (
	// urlParts captures a URL's scheme, its host without user info, and its path.
	urlParts = regexp.MustCompile(`([a-zA-Z]+://)(?:[^/?#]*@)?([^/?#]*)([^?#]*)`)
	// identifier matches a path segment that is a value, not a word: a number, a
	// longer mix with digits, an address, a session parameter or a long token.
	identifier = regexp.MustCompile(`^\d+$|\d.{7}|.{7}\d|\d{3}|[@;=%]|.{32}`)
)

// names counts requests by a bounded set of names.
type names map[string]record.RequestInfo

func isFixture(group string) bool {
	outermost, _, _ := strings.Cut(strings.TrimPrefix(group, "::"), "::")
	return outermost == "setup" || outermost == "teardown"
}

// requestName returns the script's own name for a request, or else its method
// and path. By default k6's name is the whole URL, which may hold credentials
// and differ every time.
func requestName(e event) string {
	name := cmp.Or(e.name, e.url, "request")
	if parts := urlParts.FindStringSubmatch(name); parts != nil {
		segments := strings.Split(cmp.Or(parts[3], "/"), "/")
		for i, segment := range segments {
			if segment == "${}" || identifier.MatchString(segment) {
				segments[i] = "{id}"
			}
		}
		name = strings.TrimSpace(e.method + " " + strings.Join(segments, "/"))
	}
	name, _, _ = strings.Cut(name, "?")
	if runes := []rune(name); len(runes) > maxNameRunes {
		name = string(runes[:maxNameRunes]) + "…"
	}
	return name
}

// originOf returns a URL's scheme and host, or "".
func originOf(url string) string {
	if parts := urlParts.FindStringSubmatch(url); parts != nil {
		return parts[1] + parts[2]
	}
	return ""
}

func (n names) count(e event) {
	name, method := requestName(e), e.method
	if _, known := n[name]; !known && len(n) >= maxNames {
		name, method = otherName, ""
	}
	// k6 records no bodies, so nothing shows that two requests were the same.
	n[name] = record.RequestInfo{Name: name, Method: method, Weight: n[name].Weight + 1, Varies: true}
}

// of returns the name under which a request was counted.
func (n names) of(e event) string {
	if info, known := n[requestName(e)]; known {
		return info.Name
	}
	return otherName
}

// describe lists the names, the most frequent first, with weights that sum to 1.
func (n names) describe() []record.RequestInfo {
	list := slices.SortedFunc(maps.Values(n), func(a, b record.RequestInfo) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name))
	})
	var total float64
	for _, info := range list {
		total += info.Weight
	}
	for i := range list {
		list[i].Weight /= total
	}
	return list
}
