package journey

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
)

var (
	linkSegment   = regexp.MustCompile(`/([A-Za-z_-]{1,40})/([\w-]*\d[\w-]*)`)
	linkParameter = regexp.MustCompile(`[?&]([A-Za-z_-]{1,40})=([\w.~-]+)(%?)`)
	apiVersion    = regexp.MustCompile(`^(v|oauth)\d+$`)
)

// readLink offers the ids and the parameters of a link that capture yields.
func (r *Reader) readLink(link string, capture draft.Capture) {
	for _, match := range linkSegment.FindAllStringSubmatch(link, -1) {
		if start := "/" + match[1] + "/"; !apiVersion.MatchString(match[2]) && strings.Index(link, start) == strings.Index(link, match[0]) {
			capture.Pattern = start + `([\w-]+)`
			r.keep(offer{match[2], "id", match[1], stem(match[1]), capture})
		}
	}
	for _, match := range linkParameter.FindAllStringSubmatch(link, -1) {
		if thing := identified(match[1], sent.LastWord(link)); match[3] == "" && (thing != "" || isDistinctive(match[1], match[2])) {
			capture.Pattern = `[?&]` + match[1] + `=([^&#]+)`
			r.keep(offer{match[2], match[1], sent.LastWord(link), thing, capture})
		}
	}
}

const (
	number = `(\d+)\b`
	uuid   = `([0-9a-f-]{36})`
)

var (
	pageLink    = regexp.MustCompile(`(/([A-Za-z_-]{1,40})/)(?:` + uuid + `|` + number + `)`)
	scriptToken = regexp.MustCompile(`(?i)(\b[a-z_-]{0,30}(?:csrf|xsrf|token|nonce)[a-z_-]{0,20}["']?\s{0,2}[:=]\s{0,2}["'])([\w.+/=-]{8,})["']`)
)

// readPage offers only the first of each name, since that is what a capture finds.
func (r *Reader) readPage(page string) {
	seen := map[string]bool{}
	first := func(o offer) {
		if !seen[o.capture.Expression] {
			seen[o.capture.Expression] = true
			r.keep(o)
		}
	}
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		tag, more := tokens.TagName()
		if !more || string(tag) != "input" && string(tag) != "meta" {
			continue
		}
		attributes := map[string]string{}
		for more {
			var key, value []byte
			key, value, more = tokens.TagAttr()
			attributes[string(key)] = string(value)
		}
		name, text := attributes["name"], attributes["value"]+attributes["content"]
		if !plainName.MatchString(name) {
			continue
		}
		capture := field(string(tag), name)
		switch kind := strings.ToLower(attributes["type"]); {
		case string(tag) == "input" && kind != "checkbox" && kind != "radio": // whose value the user picks
			first(offer{text, name, "", formField(name), capture})
		case string(tag) == "meta" && isDistinctive(name, text):
			first(offer{text: text, key: name, capture: capture})
		}
		seen[capture.Expression] = true
	}
	for _, match := range pageLink.FindAllStringSubmatch(page, maxOffersOfReply) {
		shape := number
		if match[3] != "" {
			shape = uuid
		}
		first(offer{match[3] + match[4], "id", match[2], stem(match[2]), draft.Capture{From: "pattern", Expression: match[1] + shape}})
	}
	for _, match := range scriptToken.FindAllStringSubmatch(page, maxOffersOfReply) {
		first(offer{text: match[2], key: match[1], capture: draft.Capture{From: "pattern", Expression: regexp.QuoteMeta(match[1]) + `([^"']+)`}})
	}
}

func field(tag, name string) draft.Capture {
	if strings.ContainsAny(name, ".[]") {
		name = `"` + name + `"`
	}
	return draft.Capture{From: "html", Expression: tag + "[name=" + name + "]"}
}
