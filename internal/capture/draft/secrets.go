package draft

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

var (
	parameter = regexp.MustCompile(`([?&#])([^=&;?#/]+)=([^&#]+)|(;)([^=&;?#/]+)=([^&#;/?]+)`)
	userInfo  = regexp.MustCompile(`^(https?://)[^/@]*@`)
)

// IsSecretHeader reports whether a header's value is a credential.
func IsSecretHeader(h scenario.Header) bool {
	return h.Value != "" && (secret.IsName(h.Name) || secret.Scheme.MatchString(h.Value))
}

// hide takes personal data and credentials out of the requests, whose paths,
// headers and text bodies are in the scenario's spelling from then on.
func (d *Draft) hide(requests []*Request, anonymizer *anonymize.Anonymizer) {
	if anonymizer != nil {
		anonymizer.Spare(d.marks.pattern)
		anonymizer.Study(func() {
			for _, r := range requests {
				r.anonymized(anonymizer)
			}
		})
		if _, host, found := strings.Cut(d.Origin, "://"); found {
			anonymizer.Header("Host", host) // a comment names it
		}
	}
	for _, r := range requests {
		needed := len(d.variables)
		r.Headers = slices.Clone(r.Headers)
		for i, h := range r.Headers {
			r.Headers[i].Value = string(textfile.Decode([]byte(h.Value)))
		}
		if anonymizer != nil {
			*r = r.anonymized(anonymizer)
		} else if !r.Public && d.holdsCredentials(r.Body) {
			d.Warnf("a body seems to hold a password or a token, and --keep-data keeps it: do not share the scenario")
		}
		r.Path = d.spell(d.hideTokens(scenario.PercentEncode(r.Path)))
		for i, h := range r.Headers {
			r.Headers[i].Value = d.spell(d.hideHeader(h))
		}
		// HTTP/2 sends a header for each cookie, and one variable stands for them all.
		r.Headers = slices.CompactFunc(r.Headers, func(a, b scenario.Header) bool { return a == b && IsSecretHeader(a) })
		if !isBinary(r.Body) {
			r.Body = []byte(d.spell(string(r.Body)))
		}
		if r.Off != "" {
			d.variables = d.variables[:needed] // a run asks for the others once it is switched on
		}
	}
}

func isBinary(body []byte) bool { return textfile.IsBinary(body) || !utf8.Valid(body) }

// anonymized leaves the credentials in headers alone, for variables to take their place.
func (r Request) anonymized(anonymizer *anonymize.Anonymizer) Request {
	if r.Public {
		return r
	}
	contentType := ""
	if i := slices.IndexFunc(r.Headers, func(h scenario.Header) bool { return strings.EqualFold(h.Name, "Content-Type") }); i >= 0 {
		contentType = r.Headers[i].Value
	}
	if r.Path != "" {
		r.Path = anonymizer.URL(r.Path)
	}
	if r.PublicBeyondPath {
		return r
	}
	r.Body, r.Headers = anonymizer.Body(r.Body, contentType), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		if IsSecretHeader(h) {
			anonymizer.Header(h.Name, "")
		} else {
			r.Headers[i].Value = anonymizer.Header(h.Name, h.Value)
		}
	}
	return r
}

func (d *Draft) hideHeader(h scenario.Header) string {
	if !IsSecretHeader(h) {
		return d.hideTokens(userInfo.ReplaceAllString(h.Value, "$1"))
	}
	scheme := secret.Scheme.FindString(h.Value)
	if d.onlyMarks(h.Value[len(scheme):]) || strings.EqualFold(h.Name, "Cookie") && d.onlyMarks(cookieName.ReplaceAllString(h.Value, "")) {
		return h.Value
	}
	name, meaning := h.Name, "the "+h.Name+" header"
	if scheme != "" {
		meaning += ", after " + strings.TrimSpace(scheme)
	}
	if strings.EqualFold(name, "Authorization") && strings.EqualFold(scheme, "Bearer ") {
		name = "TOKEN"
	}
	return scheme + d.Variable(name, meaning)
}

var cookieName = regexp.MustCompile(`(^|;)[^=;]*=`)

// hideTokens hides those in a URL, or in a header that may hold one.
func (d *Draft) hideTokens(text string) string {
	text = parameter.ReplaceAllStringFunc(text, func(match string) string {
		groups := parameter.FindStringSubmatch(match)
		separator, name, value := groups[1]+groups[4], groups[2]+groups[5], groups[3]+groups[6]
		if (secret.IsName(name) || HoldsSecret(value)) && !d.onlyMarks(value) {
			return separator + name + "=" + d.Variable(name, "the parameter "+name+", percent-encoded")
		}
		return match
	})
	return secret.JWT.ReplaceAllStringFunc(text, func(string) string { return d.Variable("JWT", "the web token in a URL or a header") })
}

var innerName = regexp.MustCompile(`[?&;#]([^=&;?#/]+)=[^&#]`)

// HoldsSecret looks into a parameter that is itself a link, as in ?next=….
func HoldsSecret(value string) bool {
	if decoded, err := url.QueryUnescape(value); err == nil {
		value = decoded
	}
	return len(secret.Passwords(value)) > 0 || slices.ContainsFunc(innerName.FindAllStringSubmatch(value, -1), func(groups []string) bool {
		return secret.IsName(groups[1])
	})
}

func (d *Draft) holdsCredentials(body []byte) bool {
	var found secret.Found
	found.Text(string(body))
	return slices.ContainsFunc(found, func(value string) bool { return !d.onlyMarks(value) }) || secret.JWT.Match(body)
}
