package anonymize

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// URL edits a request's path and query.
func (a *Anonymizer) URL(address string) string {
	location, query, hasQuery := strings.Cut(address, "?")
	if location = a.route(location, field{path: "(path)"}); !hasQuery {
		return location
	}
	return location + "?" + a.form(query, field{path: "(query)"})
}

// Keeps reports whether URL would leave an address as it is. It learns and lists nothing.
func (a *Anonymizer) Keeps(address string) bool {
	scratch := New(Options{})
	scratch.rules = a.rules
	return scratch.URL(address) == address
}

// IsToldToKeep reports whether the user named this very text, as in --keep =TEXT.
func (a *Anonymizer) IsToldToKeep(text string) bool { return a.ruleForText(text) == keepIt }

var (
	linkShape = lazy(`^([a-z][a-z\d+.:-]*://|/[a-z])\S*$`)
	linkParts = lazy(`^(?s)(?:([^/]*://)(?:([^/?#]*)@)?([^/?#]*))?([^?#]*)(?:(\?)([^#]*))?(?:(#)(.*))?$`)
)

// link edits a link or a connection string. Its host stays, since a service may
// check it, and would call a stranger at a made-up one.
func (a *Anonymizer) link(text string, f field) string {
	parts := linkParts().FindStringSubmatch(text)
	scheme, userInfo, host, location, query, fragment := parts[1], parts[2], parts[3], parts[4], parts[6], parts[8]
	f.key = ""
	if userInfo != "" {
		user, password, found := strings.Cut(userInfo, ":")
		if userInfo = a.value(f.child("user"), user); found {
			userInfo += ":" + a.value(f.child("password"), password)
		}
		userInfo += "@"
	}
	bare := (&url.URL{Host: host}).Hostname()
	if address, err := netip.ParseAddr(bare); err == nil && !address.IsLoopback() || a.ruleForText(bare) == replaceIt {
		host = strings.Replace(host, bare, a.value(f, bare), 1)
	} else {
		a.keep(f, scheme+host)
	}
	edit := a.route
	if strings.Contains(fragment, "=") {
		edit = a.form
	}
	return scheme + userInfo + host + a.route(location, f) + parts[5] + a.form(query, f) + parts[7] + edit(fragment, f)
}

var (
	// segmentPart parts /Orders(5), /orders/5:cancel and /a;version=2.
	segmentPart = lazy(`'[^']*'|[^():,;=']+`)
	extension   = lazy(`\.(json|xml|html?|php|aspx?|jsp|csv|txt|pdf|png|jpe?g|gif|svg|webp|zip|gz|docx?|xlsx?|js|css)$`)
	// Routes are written in ASCII, and neither /@ann nor /aB3xK9 is one.
	notRoute = lazy(`[^ -}]|@`)
	codeLike = lazy(`[A-Z].*\d.|\d.*[A-Z]`)
	syllable = lazy(`[a-z]{3}`)
	people   = lazy(`(?i)^(u|(user|profile|member|customer|author|account|patient|employee|person)s?|people)$`)
)

// route edits a path. A segment stands below the word before it, so that
// --keep orders keeps the id in /orders/81723.
func (a *Anonymizer) route(location string, f field) string {
	segments := strings.Split(location, "/")
	below := f
	for i, segment := range segments {
		text := unescape(segment, url.PathUnescape)
		edited := a.segment(below, text)
		if edited != text {
			segments[i] = segmentPart().ReplaceAllStringFunc(edited, url.PathEscape)
		} else if text != "" && isName(text) {
			// The word says what follows only as a collection: /users/42 is no name.
			below = f.child(text)
			if a.roleOf(below) != tenantKey {
				below.key, below.parent = "", text
			}
		}
	}
	return strings.Join(segments, "/")
}

func (a *Anonymizer) segment(f field, text string) string {
	afterPeople := people().MatchString(f.parent)
	if f.key == "" {
		f.parent = ""
	}
	if suffix := extension().FindString(text); suffix != "" && suffix != text {
		return a.segment(f, strings.TrimSuffix(text, suffix)) + a.keep(field{path: routeList}, suffix)
	}
	if a.isSpared(text) {
		return a.aroundSpared(text, func(piece string) string { return a.segment(f, piece) })
	}
	if kindOfShape(text) != "" || strings.Contains(text, " ") {
		return a.value(f, text)
	}
	return segmentPart().ReplaceAllStringFunc(text, func(part string) string {
		switch {
		case part[0] == '\'':
			return "'" + a.value(f, strings.Trim(part, "'")) + "'"
		case !isName(part), notRoute().MatchString(part), codeLike().MatchString(part) && !syllable().MatchString(part), afterPeople && a.isSlug(part):
			return a.value(f, part)
		}
		return a.name(f, routeList, part)
	})
}

// isSlug matches ann.roe, and ann-roe where "Ann Roe" is replaced elsewhere.
func (a *Anonymizer) isSlug(text string) bool {
	spaced := strings.ReplaceAll(secret.Words(text), "_", " ")
	return strings.Contains(text, ".") || strings.Contains(spaced, " ") && a.fakes.taken[spaced]
}

var namePart = lazy(`[^\[\]]+`)

// formName edits a name such as customer[address][0][city], and returns the
// place of its value.
func (a *Anonymizer) formName(f field, name string) (edited string, below field) {
	below = f
	edited = namePart().ReplaceAllStringFunc(name, func(part string) string {
		edited, next := a.key(below, part)
		if dot := strings.LastIndexByte(part, '.'); dot >= 0 {
			next.parent, next.key = part[:dot], part[dot+1:]
		}
		if strings.Trim(part, "0123456789") != "" && next.depth < MaxDepth {
			below = next
		}
		return edited
	})
	return edited, below
}

// form leaves the pairs that do not change in their own encoding.
func (a *Anonymizer) form(form string, f field) string {
	trimmed := strings.TrimRight(form, "\r\n")
	pairs := strings.Split(trimmed, "&")
	for i, pair := range pairs {
		rawName, rawValue, hasValue := strings.Cut(pair, "=")
		name, text := unescape(rawName, url.QueryUnescape), unescape(rawValue, url.QueryUnescape)
		edited, below := a.formName(f, name)
		if pairs[i] = rawName; edited != name {
			pairs[i] = url.QueryEscape(edited)
		}
		if edited = a.value(below, text); edited != text {
			rawValue = url.QueryEscape(edited)
		}
		if hasValue {
			pairs[i] += "=" + rawValue
		}
	}
	return strings.Join(pairs, "&") + form[len(trimmed):]
}

func unescape(text string, decode func(string) (string, error)) string {
	if decoded, err := decode(text); err == nil {
		text = decoded
	}
	return string(textfile.Decode([]byte(text)))
}

// protocolHeader matches those that describe the client or the message, and no person.
var protocolHeader = lazy(`(?i)^(accept(-.*)?|content-(type|encoding|language|range|transfer-encoding)|cache-control|pragma|priority|` +
	`range|prefer|host|user-agent|sec-(ch|fetch)-.*|x-requested-with|x-forwarded-proto|x-http-method-override|soapaction|access-control-.*)$`)

// Header edits a header's value. Its name stays.
func (a *Anonymizer) Header(name, value string) string {
	f := field{path: "(header)"}.child(name)
	a.keep(field{path: keyList}, name)
	if protocolHeader().MatchString(name) && a.ruleFor(f.path, value) != replaceIt && !anyEmail().MatchString(value) {
		return a.keep(f, value)
	}
	return a.value(f, value)
}
