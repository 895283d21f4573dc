// Package sent owns the values within a request: where each stands, how one is
// swapped in place, and which of them make the request a login.
package sent

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// Place is the part of a request that holds a value.
type Place int

// A link within another value has a Path and a Query too.
const (
	Path Place = iota
	Query
	Header
	Form
	Multipart
	JSON
)

// Escape names the encoding that a variable needs there, if any.
func (p Place) Escape() string {
	return map[Place]string{Path: "url", Query: "url", Form: "url", JSON: "json"}[p]
}

// Value is one segment, parameter, header or field, decoded.
type Value struct {
	Place Place
	// Key is empty in a path. Owner is the word above: "orders" for both values
	// of /orders/7?id=7, and "order" in {"order": {"id": 7}}.
	Key, Owner, Text string
}

// Editor returns what is to stand for a value, which is its Text to leave it.
type Editor func(Value) string

var (
	// Cookies have rules of their own, and the rest describe the client or the message.
	plainHeader   = regexp.MustCompile(`(?i)^(cookie|accept(-.*)?|content-.*|cache-control|pragma|priority|host|origin|user-agent|sec-.*)$`)
	multipartText = regexp.MustCompile(`(; name="([^"]*)"\r\n(?:Content-Type:[^\r]*\r\n)?\r\n)([^\r]+)(\r\n--)`)
	formShape     = regexp.MustCompile(`^[^\s=&<{"]+=\S*$`)
	link          = regexp.MustCompile(`^(https?://[^/?#\s]+)?(/\S*)$`)
	word          = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]*$`)
)

// Edit shows each value of the request to edit. What it leaves stays byte for byte.
func Edit(r *draft.Request, edit Editor) {
	owner := LastWord(r.Path)
	r.Path = edit.path(r.Path)
	r.Headers = slices.Clone(r.Headers)
	for i, h := range r.Headers {
		if scheme := secret.Scheme.FindString(h.Value); !plainHeader.MatchString(h.Name) {
			r.Headers[i].Value = scheme + edit.value(Value{Header, h.Name, owner, h.Value[len(scheme):]})
		}
	}
	switch body := string(r.Body); {
	case body == "":
	case strings.HasPrefix(strings.ToLower(HeaderOf(r, "Content-Type")), "multipart/"):
		r.Body = []byte(multipartText.ReplaceAllStringFunc(body, func(part string) string {
			match := multipartText.FindStringSubmatch(part)
			return match[1] + edit.value(Value{Multipart, match[2], owner, match[3]}) + match[4]
		}))
	case json.Valid(r.Body):
		r.Body = []byte(edit.json(body, owner))
	case formShape.MatchString(body):
		r.Body = []byte(edit.form(body, Form, owner))
	}
}

// Values lists those of a request.
func Values(r draft.Request) (values []Value) {
	Edit(&r, func(v Value) string {
		values = append(values, v)
		return v.Text
	})
	return values
}

// HeaderOf returns the first header of that name.
func HeaderOf(r *draft.Request, name string) string {
	for _, h := range r.Headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value
		}
	}
	return ""
}

// LastWord returns the "orders" of /api/orders/7.
func LastWord(path string) (last string) {
	path, _, _ = strings.Cut(path, "?")
	for segment := range strings.SplitSeq(path, "/") {
		if segment = strings.TrimSuffix(segment, ".json"); word.MatchString(segment) {
			last = segment
		}
	}
	return last
}

func (edit Editor) value(v Value) string {
	if v.Text == "" {
		return ""
	}
	if edited := edit(v); edited != v.Text {
		return edited
	}
	const maxLinkBytes = 8 << 10 // which bounds the nesting of links too
	if len(v.Text) <= maxLinkBytes && v.Place != Path {
		if match := link.FindStringSubmatch(v.Text); match != nil {
			return match[1] + edit.path(match[2])
		}
	}
	return v.Text
}

func (edit Editor) path(path string) string {
	location, query, hasQuery := strings.Cut(path, "?")
	segments, owner := strings.Split(location, "/"), ""
	for i, segment := range segments {
		stem := strings.TrimSuffix(segment, ".json")
		if text, err := url.PathUnescape(stem); err == nil {
			if edited := edit.value(Value{Path, "", owner, text}); edited != text {
				segments[i] = url.PathEscape(edited) + segment[len(stem):]
			}
		}
		owner = stem
	}
	if !hasQuery {
		return strings.Join(segments, "/")
	}
	return strings.Join(segments, "/") + "?" + edit.form(query, Query, LastWord(location))
}

func (edit Editor) form(form string, place Place, owner string) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		rawKey, rawText, _ := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(rawKey)
		if text, err := url.QueryUnescape(rawText); cmp.Or(keyErr, err) == nil {
			if edited := edit.value(Value{place, key, owner, text}); edited != text {
				pairs[i] = rawKey + "=" + url.QueryEscape(edited)
			}
		}
	}
	return strings.Join(pairs, "&")
}

func (edit Editor) json(body, owner string) string {
	var out strings.Builder
	copied := 0
	WalkJSON(body, owner, func(leaf Leaf) {
		edited := edit.value(Value{JSON, leaf.Key, leaf.Owner, leaf.Text})
		if edited == leaf.Text {
			return
		}
		if leaf.value.Type == gjson.String {
			edited = string(gjson.AppendJSONString(nil, edited))
		}
		out.WriteString(body[copied:leaf.value.Index] + edited)
		copied = leaf.value.Index + len(leaf.value.Raw)
	})
	return out.String() + body[copied:]
}
