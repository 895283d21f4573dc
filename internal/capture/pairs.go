package capture

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

// mergeQuery adds the pairs of an entry's queryString that its URL lacks. Where
// the two give a parameter different values, the URL is what was sent.
func (t *traffic) mergeQuery(r *request, listed []harPair) {
	location, query, _ := strings.Cut(r.path, "?")
	missing, differing := comparePairs(query, listed)
	if query == "" && len(missing) > 0 {
		r.path = location
	}
	r.addQuery(encodePairs(missing))
	if query != "" && len(missing) > 0 {
		t.warnf("added %s that an entry's queryString has and its URL lacks", draft.Plural(len(missing), "parameter"))
	}
	if differing > 0 {
		t.warnf("an entry's queryString and its URL give a parameter different values: the URL's is sent")
	}
}

func (t *traffic) warnOfParams(text, contentType string, params []harPair) {
	if missing, differing := comparePairs(text, params); len(missing)+differing > 0 && !strings.HasPrefix(strings.ToLower(contentType), "multipart/") {
		t.warnf("an entry's postData has params that its text lacks: the text is sent")
	}
}

// comparePairs returns the listed pairs that an encoded form has no place for,
// and counts those whose place holds another value.
func comparePairs(form string, listed []harPair) (missing []harPair, differing int) {
	pairs, names := map[[2]string]int{}, map[string]int{}
	for pair := range strings.SplitSeq(form, "&") {
		name, value, _ := strings.Cut(pair, "=")
		pairs[[2]string{decoded(name), decoded(value)}]++
		names[decoded(name)]++
	}
	var unmatched []harPair
	for _, p := range listed {
		if pair := [2]string{decoded(p.Name), decoded(string(p.Value))}; pairs[pair] > 0 {
			pairs[pair]--
			names[pair[0]]--
		} else if p.Name != "" || p.Value != "" {
			unmatched = append(unmatched, p)
		}
	}
	for _, p := range unmatched {
		if name := decoded(p.Name); names[name] > 0 {
			names[name]--
			differing++
		} else {
			missing = append(missing, p)
		}
	}
	return missing, differing
}

// decoded gives the same text for a name or value, however far its recorder decoded it.
func decoded(text string) string {
	for {
		next, err := url.QueryUnescape(text)
		if err != nil || next == text {
			return strings.ReplaceAll(text, "+", " ")
		}
		text = next
	}
}

var percentEncoded = regexp.MustCompile(`^([\w.~*+!'()-]|%[0-9A-Fa-f]{2})*$`)

// encodePairs leaves alone what is already encoded: Chrome stores parameters
// as they were sent, and Firefox decoded.
func encodePairs(pairs []harPair) string {
	encode := func(text string) string {
		if percentEncoded.MatchString(text) {
			return text
		}
		return url.QueryEscape(text)
	}
	encoded := make([]string, len(pairs))
	for i, p := range pairs {
		encoded[i] = encode(p.Name) + "=" + encode(string(p.Value))
	}
	return strings.Join(encoded, "&")
}
