package anonymize

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

const formType = "application/x-www-form-urlencoded"

var formShape = lazy(`^[^\s=&<{"]+=[^\n]*\s*$`)

// Payload studies and edits a file, whose type is told from its content. It
// refuses what it could only replace whole.
func (a *Anonymizer) Payload(content []byte) ([]byte, error) {
	text, contentType := textfile.Unfence(textfile.Decode(content)), "application/json"
	start, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	switch start = bytes.TrimSpace(start); {
	case len(start) == 0:
		return nil, errors.New("it is empty: expected JSON or a form body")
	case bytes.HasPrefix(start, []byte("--")) && blankLine().Match(content):
		text, contentType = content, mime.FormatMediaType("multipart/form-data", map[string]string{"boundary": string(start[2:])})
	case start[0] == '<':
		contentType = "text/xml"
	case start[0] != '[' && formShape().Match(text):
		contentType = formType
	default:
		if err := checkJSON(text, 0); err != nil && !strings.ContainsAny(string(start[:1]), `{["/`) {
			return nil, errors.New("this is neither JSON nor a form body; for a curl command, use `chokepoint import`")
		} else if err != nil {
			return nil, err
		}
	}
	a.Study(func() { a.Body(text, contentType) })
	return a.Body(text, contentType), nil
}

// Body edits a request's body. What is not JSON, a form, XML or GraphQL is
// replaced whole, with a warning in the report.
func (a *Anonymizer) Body(body []byte, contentType string) []byte {
	return a.body(body, contentType, field{})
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
		if a.ruleFor(f.path, "") == keepIt {
			a.keep(f, fmt.Sprintf("(%d binary bytes)", len(body)))
			return body
		}
		a.warn("binary content cannot be anonymised, so it became filler of the same size; --keep-data keeps it")
		return bytes.Repeat([]byte("x"), len(body))
	case checkJSON(body, f.depth) == nil: // curl labels JSON as a form, unless it is told
		return a.json(body, f)
	case start[0] == '<':
		return []byte(a.xml(string(body), f))
	case (mediaType == formType || mediaType == "" || mediaType == "text/plain") && formShape().Match(body):
		return []byte(a.form(string(body), f))
	case graphQLShape().Match(body):
		return []byte(a.graphQL(string(body), f))
	}
	edited := a.value(f, string(body))
	if edited != string(body) {
		a.warn("text that is not JSON, a form or XML was replaced word by word; --keep-data keeps it")
	}
	return []byte(edited)
}
