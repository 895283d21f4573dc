package template

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Place says where a template's text is sent, which decides how values are escaped.
type Place int

// The places of a template.
const (
	Plain  Place = iota // text and multipart bodies: values go as they are
	URL                 // a path with its query
	Header              // a header's value
	JSON
	Form
	XML
)

// BodyPlace returns the place of a body with the given Content-Type.
func BodyPlace(contentType string) Place {
	media, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch media = strings.TrimSpace(media); {
	case strings.Contains(media, "json"):
		return JSON
	case media == "application/x-www-form-urlencoded":
		return Form
	case strings.HasSuffix(media, "xml"), media == "text/html":
		return XML
	}
	return Plain
}

type escaper func(dst, value []byte) []byte

// position follows the literal text, to know what surrounds each placeholder.
type position struct {
	place             Place
	inQuery, inString bool
}

// pass moves over literal text and returns it as it is to be sent.
func (p *position) pass(literal string) string {
	switch p.place {
	case URL:
		p.inQuery = p.inQuery || strings.Contains(literal, "?")
		return string(appendPercent(nil, []byte(literal), requestLineSafe))
	case JSON:
		for i := 0; i < len(literal); i++ {
			switch literal[i] {
			case '\\':
				i++
			case '"':
				p.inString = !p.inString
			}
		}
	}
	return literal
}

func (p *position) escaper() escaper {
	switch {
	case p.place == URL && !p.inQuery:
		return percentEscaper(segmentSafe)
	case p.place == URL, p.place == Form:
		return percentEscaper(unreserved)
	case p.place == Header:
		return percentEscaper(headerSafe)
	case p.place == JSON && p.inString:
		return appendJSONText
	case p.place == JSON:
		return appendJSONValue
	case p.place == XML:
		return appendXMLText
	}
	return func(dst, value []byte) []byte { return append(dst, value...) }
}

type byteSet [256]bool

func setOf(has func(c byte) bool) *byteSet {
	var set byteSet
	for c := range set {
		set[c] = has(byte(c))
	}
	return &set
}

var (
	unreserved = setOf(func(c byte) bool {
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
	})
	segmentSafe     = setOf(func(c byte) bool { return unreserved[c] || c == ':' || c == '@' })
	requestLineSafe = setOf(func(c byte) bool { return ' ' < c && c < 0x7f && c != '#' })
	// Headers have no escape of their own. Percent signs keep a line break
	// readable without letting it start another header.
	headerSafe = setOf(func(c byte) bool { return c >= ' ' && c != 0x7f || c == '\t' })
)

const hexDigits = "0123456789ABCDEF"

func percentEscaper(safe *byteSet) escaper {
	return func(dst, value []byte) []byte { return appendPercent(dst, value, safe) }
}

func appendPercent(dst, value []byte, safe *byteSet) []byte {
	for _, c := range value {
		if safe[c] {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return dst
}

func appendJSONText(dst, value []byte) []byte {
	for _, c := range value {
		switch {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// appendJSONValue fills a place outside any string. One whole number, literal,
// object or array goes as it is; anything else becomes a string, so that no
// value can change the structure around it.
func appendJSONValue(dst, value []byte) []byte {
	if len(value) > 0 && value[0] != '"' && value[0] > ' ' && gjson.ValidBytes(value) {
		return append(dst, value...)
	}
	return append(appendJSONText(append(dst, '"'), value), '"')
}

func appendXMLText(dst, value []byte) []byte {
	for _, c := range value {
		switch c {
		case '<', '>', '&', '"', '\'', '\n', '\r':
			dst = append(dst, '&', '#', 'x', hexDigits[c>>4], hexDigits[c&15], ';')
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
