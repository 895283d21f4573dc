package anonymize

import (
	"bytes"
	"errors"
	"html"
	"mime"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

const formType = "application/x-www-form-urlencoded"

var formShape = regexp.MustCompile(`^[^\s=&<{"]+=[^\n]*\s*$`)

// Payload is Body for a file, whose type is told from its content. It refuses
// what it could only replace whole.
func (a *Anonymizer) Payload(content []byte) ([]byte, error) {
	text := textfile.Unfence(textfile.Decode(content))
	start, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\r\n"))
	switch {
	case len(start) == 0:
		return nil, errors.New("it is empty: expected JSON or a form body")
	case bytes.HasPrefix(start, []byte("--")) && bytes.Contains(content, []byte("\r\n\r\n")):
		return a.Body(content, mime.FormatMediaType("multipart/form-data", map[string]string{"boundary": string(start[2:])})), nil
	case start[0] == '<':
		return a.Body(text, "text/xml"), nil
	case start[0] != '[' && formShape.Match(text):
		return a.Body(text, formType), nil
	}
	err := checkJSON(text, 0)
	if err != nil && !strings.ContainsAny(string(start[:1]), `{["`) {
		return nil, errors.New("this is neither JSON nor a form body; for a curl command, use `chokepoint import`")
	} else if err != nil {
		return nil, err
	}
	return a.Body(text, "application/json"), nil
}

func (a *Anonymizer) body(body []byte, contentType string, f field) []byte {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // a broken one says nothing
	start := bytes.TrimSpace(body)
	switch {
	case len(start) == 0:
		return body
	case strings.HasPrefix(mediaType, "multipart/") && parameters["boundary"] != "" && f.depth < MaxDepth:
		return a.multipart(body, parameters["boundary"], f)
	case textfile.IsBinary(body) || !utf8.Valid(body) && mediaType != formType:
		if a.ruleFor(f.path) == keepIt {
			return body
		}
		a.warn("binary content cannot be anonymised, so it became filler of the same size; --keep-data keeps it")
		return bytes.Repeat([]byte("x"), len(body))
	case checkJSON(body, f.depth) == nil: // curl labels JSON as a form, unless it is told
		return a.json(body, f)
	case start[0] == '<':
		return a.xml(body, f)
	case (mediaType == formType || mediaType == "" || mediaType == "text/plain") && formShape.Match(body):
		return []byte(editForm(string(body), f, a.value))
	case a.ruleFor(f.path) == keepIt:
		return body
	case graphQL.Match(body):
		return []byte(a.value(f, string(body)))
	}
	if a.studying {
		return body
	}
	a.warn("text that is not JSON, a form or XML was replaced word by word; --keep-data keeps it")
	a.note(f, freeText, "")
	return []byte(a.fakes.replace(freeText, string(body)))
}

var nameBreak = regexp.MustCompile(`[\[\].]+`)

// formField reads a name such as customer[address][0][city].
func formField(f field, name string) field {
	for _, key := range nameBreak.Split(name, MaxDepth) {
		if strings.Trim(key, "0123456789") != "" {
			f = f.child(key)
		}
	}
	return f
}

// editForm leaves the pairs that do not change in their own encoding.
func editForm(form string, f field, edit func(field, string) string) string {
	trimmed := strings.TrimRight(form, "\r\n")
	pairs := strings.Split(trimmed, "&")
	for i, pair := range pairs {
		if name, encoded, ok := strings.Cut(pair, "="); ok {
			text := unescape(encoded, url.QueryUnescape)
			if edited := edit(formField(f, unescape(name, url.QueryUnescape)), text); edited != text {
				pairs[i] = name + "=" + url.QueryEscape(edited)
			}
		}
	}
	return strings.Join(pairs, "&") + form[len(trimmed):]
}

func unescape(text string, decode func(string) (string, error)) string {
	if decoded, err := decode(text); err == nil {
		return string(textfile.Decode([]byte(decoded)))
	}
	return text
}

// URL replaces what is unmistakably personal in a path and its query, and what
// the bodies had too.
func (a *Anonymizer) URL(address string) string {
	location, query, hasQuery := strings.Cut(address, "?")
	segments := strings.Split(location, "/")
	for i, segment := range segments {
		// A route's words are no data, even if some body has the same word.
		if text := unescape(segment, url.PathUnescape); strings.ContainsAny(text, "0123456789@") && kindOfShape(text) != ipAddress {
			if edited := a.unmistakable(field{path: "(path)"}, text); edited != text {
				segments[i] = url.PathEscape(edited)
			}
		}
	}
	if location = strings.Join(segments, "/"); !hasQuery {
		return location
	}
	return location + "?" + editForm(query, field{path: "(query)"}, a.unmistakable)
}

var (
	partName     = regexp.MustCompile(`(?i)[; ]name="?([^"\r\n;]*)`)
	partFileName = regexp.MustCompile(`(?i)(filename\*?="?)([^"\r\n;]+)`)
	partType     = regexp.MustCompile(`(?im)^content-type:\s*([^\r\n]*)`)
)

// multipart edits each part in place: mime/multipart would rewrite its headers.
func (a *Anonymizer) multipart(body []byte, boundary string, f field) []byte {
	delimiter := []byte("--" + boundary)
	parts := bytes.Split(body, delimiter)
	for i, part := range parts {
		head, content, ok := bytes.Cut(part, []byte("\r\n\r\n"))
		if !ok {
			if len(bytes.Trim(part, "-\r\n")) > 0 {
				parts[i] = a.body(part, "", f)
			}
			continue
		}
		ending := content[len(bytes.TrimSuffix(content, []byte("\r\n"))):]
		content = content[:len(content)-len(ending)]
		named := formField(f.element(), firstGroup(partName, head))
		named.path = strings.TrimPrefix(named.path, "[].")
		contentType := firstGroup(partType, head)
		if contentType != "" && partFileName.Match(head) || textfile.IsBinary(content) {
			content = a.body(content, contentType, named)
		} else {
			content = []byte(a.value(named, string(content)))
		}
		head = partFileName.ReplaceAllFunc(head, func(match []byte) []byte {
			groups := partFileName.FindSubmatch(match)
			extension := path.Ext(string(groups[2]))
			stem := strings.TrimSuffix(string(groups[2]), extension)
			return []byte(string(groups[1]) + a.value(named.child("filename"), stem) + extension)
		})
		parts[i] = bytes.Join([][]byte{head, []byte("\r\n\r\n"), content, ending}, nil)
	}
	return bytes.Join(parts, delimiter)
}

func firstGroup(pattern *regexp.Regexp, text []byte) string {
	if match := pattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

var (
	xmlElement   = regexp.MustCompile(`(<(?:[\w.-]+:)?([\pL\d_.-]+)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?)([^<]*?)((?:\]\]>)?\s*</)`)
	xmlAttribute = regexp.MustCompile(`(\s([\pL\d_.-]+)=["'])([^"'<]*)(["'])`)
)

// xml edits the text of leaf elements, and attributes.
func (a *Anonymizer) xml(body []byte, f field) []byte {
	for _, pattern := range []*regexp.Regexp{xmlAttribute, xmlElement} {
		body = pattern.ReplaceAllFunc(body, func(match []byte) []byte {
			groups := pattern.FindSubmatch(match)
			text := html.UnescapeString(string(groups[3]))
			if edited := a.value(f.child(string(groups[2])), text); edited != text {
				return []byte(string(groups[1]) + html.EscapeString(edited) + string(groups[4]))
			}
			return match
		})
	}
	return body
}

// Header is URL for a header's value, which may be a link.
func (a *Anonymizer) Header(name, value string) string {
	if strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") {
		return a.URL(value)
	}
	if k := kindOfShape(value); k == email || k == phone || k == iban {
		return a.unmistakable(field{path: "(header)." + name}, value)
	}
	return value
}
