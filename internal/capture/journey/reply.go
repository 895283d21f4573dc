package journey

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// What is remembered of replies is bounded. Past a bound only tokens are added,
// up to twice as much.
const (
	maxOffersOfReply = 5000
	maxOfferedMB     = 32
	maxValueBytes    = 8 << 10
	offerBytes       = 200 // without its texts
)

// Reply is what a later request may have taken from one. Its body is not kept.
type Reply struct {
	status int // 0 if none came
	// isPage is set for HTML, and lacksBody if the recorder left the content out.
	isPage, lacksBody bool
	cookies           []string // the names that it sets
	offers            []offer
}

// offer is a value of a reply, with the way to capture it.
type offer struct {
	text, key, owner string // as in a sent.Value
	// thing is what the value identifies, if its place says so.
	thing   string
	capture draft.Capture
}

// Reader reads the replies of one import. Its zero value is ready.
type Reader struct {
	offeredBytes int
	// Overflowed is set once a value was left out for the bounds.
	Overflowed bool

	reply *Reply
}

// ReadsBody reports whether Read has a use for content of that type.
func ReadsBody(mediaType string) bool {
	return mediaType == "" || strings.Contains(mediaType, "json") || strings.Contains(mediaType, "html") || strings.HasPrefix(mediaType, "text/plain")
}

// Read takes the reply to a request for path.
func (r *Reader) Read(path string, status int, headers []scenario.Header, mediaType, body string) *Reply {
	r.reply = &Reply{status: status, isPage: strings.Contains(mediaType, "html"), lacksBody: body == ""}
	if start := strings.TrimSpace(body); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		r.readJSON(body, sent.LastWord(path))
	} else if r.reply.isPage {
		r.readPage(body)
	}
	for _, h := range headers {
		switch capture := (draft.Capture{From: "header", Expression: http.CanonicalHeaderKey(h.Name)}); capture.Expression {
		case "Set-Cookie":
			r.readCookies(h.Value)
		case "Location":
			r.readLink(h.Value, capture)
		default:
			if scheme := secret.Scheme.FindString(h.Value); scheme != "" {
				h.Value, capture.Pattern = h.Value[len(scheme):], `\S+$`
			}
			if plainName.MatchString(h.Name) && (isDistinctive(h.Name, h.Value) || capture.Expression == "Etag") {
				r.keep(offer{text: h.Value, key: h.Name, capture: capture})
			}
		}
	}
	return r.reply
}

func (r *Reader) keep(o offer) {
	if o.text == "" || len(o.text) > maxValueBytes {
		return
	}
	if used := r.boundsUsed(); used > 1 || used == 1 && !secret.IsName(o.key) {
		r.Overflowed = true
		return
	}
	// The texts are cut from a body, which they would keep alive.
	for _, text := range []*string{&o.text, &o.key, &o.owner, &o.thing, &o.capture.Expression} {
		*text = strings.Clone(*text)
		r.offeredBytes += len(*text)
	}
	r.offeredBytes += offerBytes
	r.reply.offers = append(r.reply.offers, o)
}

// boundsUsed is 0 within the bounds, 1 past one of them, and more past twice that.
func (r *Reader) boundsUsed() int {
	return max(len(r.reply.offers)/maxOffersOfReply, r.offeredBytes/(maxOfferedMB<<20))
}

// readCookies takes several lines, as Firefox joins them.
func (r *Reader) readCookies(lines string) {
	for line := range strings.Lines(lines) {
		if cookie, err := http.ParseSetCookie(strings.TrimSpace(line)); err == nil {
			r.reply.cookies = append(r.reply.cookies, strings.Clone(cookie.Name))
			if isDistinctive(cookie.Name, cookie.Value) && plainName.MatchString(cookie.Name) {
				r.keep(offer{text: cookie.Value, key: cookie.Name, capture: draft.Capture{From: "cookie", Expression: cookie.Name}})
			}
		}
	}
}

// A capture's expression is printed as it is, so it has only names that do not look like data.
var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z_.\[\]-]{0,40}(\d{1,2}[A-Za-z_.\[\]-]{0,30})?$`)
	plainPath = regexp.MustCompile(`^((\d{1,4}|[A-Za-z_][A-Za-z_-]{0,40}(\d{1,2}[A-Za-z_-]{0,30})?)/)+$`)
)

func (r *Reader) readJSON(body, owner string) {
	type meaning struct {
		thing   string
		isToken bool
	}
	meanings := map[[2]string]meaning{} // keys repeat, and matching them takes most of the time
	sent.WalkJSON(body, owner, func(leaf sent.Leaf) {
		if len(leaf.Text) > maxValueBytes {
			return
		}
		m, known := meanings[[2]string{leaf.Key, leaf.Owner}]
		if !known {
			m = meaning{identified(leaf.Key, leaf.Owner), secret.IsName(leaf.Key)}
			meanings[[2]string{leaf.Key, leaf.Owner}] = m
		}
		if r.boundsUsed() > 0 && !m.isToken {
			r.Overflowed = true
			return
		}
		isLink := strings.HasPrefix(leaf.Text, "/") || strings.HasPrefix(leaf.Text, "http")
		isValue := m.thing != "" || isDistinctive(leaf.Key, leaf.Text)
		if !isLink && !isValue || !plainPath.MatchString(strings.Join(leaf.Path, "/")+"/") {
			return
		}
		capture := draft.Capture{From: "json", Expression: strings.Join(leaf.Path, ".")}
		if isValue {
			r.keep(offer{leaf.Text, leaf.Key, leaf.Owner, m.thing, capture})
		}
		if isLink {
			r.readLink(leaf.Text, capture)
		}
	})
}

func (r *Reply) succeeded() bool { return r.status/100 == 2 || r.status == http.StatusNotModified }

func (r *Reply) redirects() bool { return r.status/100 == 3 && r.status != http.StatusNotModified }
