package scenario

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/bulk"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// BodyText returns the body without copying it: a body is replaced, never changed.
func (r Request) BodyText() string { return bulk.String(r.Body) }

func readBody(s section, r *Request) {
	s.atMostOne("body", "body_file", "body_base64")
	inline, file, encoded := s.get("body"), s.get("body_file"), s.get("body_base64")
	_, bare := bareTemplate(inline)
	switch {
	case inline.is(yaml.ScalarNode), bare:
		r.Body = []byte(inline.remember(inline.templateText()))
	case inline.set():
		r.Body = []byte(inline.remember(string(appendJSON(nil, inline))))
		if !hasHeader(r.Headers, "Content-Type") {
			r.Headers = append(r.Headers, Header{"Content-Type", "application/json"})
		}
	case file.set():
		content, err := readBodyFile(file.filePath())
		file.check(err)
		r.Body = content
		if template.Has(r.BodyText()) {
			value{file.d, file.node, file.path + " " + file.literal()}.remember(r.BodyText())
		}
	case encoded.set():
		content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded.text()), ""))
		encoded.check(err)
		r.Body = template.EscapeBytes(content)
	}
}

var placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// appendJSON writes YAML as JSON, in the order of its keys. An unquoted
// {{name}} stays unquoted, so that it can be a number.
func appendJSON(out []byte, v value) []byte {
	if text, ok := bareTemplate(v); ok {
		return append(out, text...)
	}
	switch {
	case !v.set():
		return append(out, "null"...)
	case v.is(yaml.MappingNode):
		out = append(out, '{')
		for i, e := range v.entries() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(append(out, jsonString(e.name)...), ':'), e.value)
		}
		return append(out, '}')
	case v.is(yaml.SequenceNode):
		out = append(out, '[')
		for i, item := range v.list() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case v.node.ShortTag() == "!!bool":
		return append(out, strings.ToLower(v.node.Value)...)
	case (v.node.ShortTag() == "!!int" || v.node.ShortTag() == "!!float") && json.Valid([]byte(v.node.Value)):
		return append(out, v.node.Value...)
	default:
		// Numbers that JSON lacks land here too: 01067 is a postcode, not octal.
		return append(out, jsonTemplate(v.templateText())...)
	}
}

// jsonTemplate quotes text, and leaves the insides of its {{…}} alone.
func jsonTemplate(text string) string {
	escaped := func(s string) string { q := jsonString(s); return q[1 : len(q)-1] }
	var out strings.Builder
	end := 0
	for _, span := range placeholders(text) {
		out.WriteString(escaped(text[end:span[0]]) + text[span[0]:span[1]])
		end = span[1]
	}
	return `"` + out.String() + escaped(text[end:]) + `"`
}

var templateSpan = regexp.MustCompile(regexp.QuoteMeta(template.Escape("{{")) + `|` + placeholder.String())

// placeholders returns the spans of text that the template package interprets.
func placeholders(text string) [][]int { return templateSpan.FindAllStringIndex(text, -1) }

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

// CurlData builds a body from the arguments of -d, as curl does: they are joined
// by "&", and @FILE or @- stands for a file or stdin without its line breaks.
// It returns nil for no arguments.
func CurlData(args []string, stdin io.Reader) ([]byte, error) {
	if len(args) == 0 {
		return nil, nil
	}
	parts := make([][]byte, len(args))
	for i, arg := range args {
		content, err := CurlBinary(arg, stdin)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(arg, "@") {
			content = slices.DeleteFunc(content, func(c byte) bool { return c == '\r' || c == '\n' })
		}
		parts[i] = content
	}
	body := parts[0]
	for _, part := range parts[1:] {
		body = append(append(body, '&'), part...)
	}
	return body, nil
}

// CurlBinary reads one argument of --data-binary, whose file keeps its line breaks.
func CurlBinary(arg string, stdin io.Reader) ([]byte, error) {
	path, isFile := strings.CutPrefix(arg, "@")
	switch {
	case !isFile:
		return []byte(arg), nil
	case path == "-":
		content, err := io.ReadAll(textfile.Limit(stdin, MaxBodyMB))
		if err != nil {
			return nil, fmt.Errorf("the body on standard input: %w", err)
		}
		return bodyTemplate(content), nil
	default:
		content, err := readBodyFile(path)
		if err != nil {
			return nil, fmt.Errorf("the body: %w", err)
		}
		return content, nil
	}
}
