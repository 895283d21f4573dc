package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/chokepoint/chokepoint/internal/bulk"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// readBodyFile refuses a .json file that is not JSON: it would go out without a
// Content-Type, and the run would measure the service's refusals.
func readBodyFile(path string) ([]byte, error) {
	content, err := textfile.Read(path, MaxBodyMB)
	if err != nil {
		return nil, err
	}
	body := bodyTemplate(content)
	if !strings.EqualFold(filepath.Ext(path), ".json") || template.IsJSON(bulk.String(body)) {
		return body, nil
	}
	sample := textfile.Decode(content)
	if placeholder.Match(sample) {
		sample = placeholder.ReplaceAll(sample, []byte("1"))
	}
	if textfile.IsBinary(sample) {
		return body, nil // compressed, and no slip of the hand
	}
	if len(bytes.TrimSpace(sample)) == 0 {
		return nil, fmt.Errorf("%s is empty: expected JSON", path)
	}
	// Bulk endpoints take several values, one to a line.
	for values := json.NewDecoder(bytes.NewReader(sample)); err == nil; {
		err = values.Decode(new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			start := int(values.InputOffset())
			// A decoder's offsets leave out the space between values; these do not.
			_ = errors.As(json.Unmarshal(sample[start:], new(json.RawMessage)), &syntax)
			return nil, notJSON(path, textfile.Line(sample, start+int(syntax.Offset)-1), err.Error())
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, notJSON(path, textfile.Line(sample, len(bytes.TrimRight(sample, " \r\n"))), "it is cut short")
	}
	return body, nil
}

func notJSON(path string, line int, problem string) error {
	return fmt.Errorf("%s:%d: not valid JSON: %s; to send it as it is, give it a name that does not end in .json", path, line, problem)
}

// bodyTemplate makes a file's bytes a body. They stay as they are, except that
// JSON becomes plain UTF-8, which is all that servers accept. Braces in a binary
// file are there by chance, so they are no template.
func bodyTemplate(content []byte) []byte {
	bulk.Hold(len(content))
	// The start is looked at first, to spare a large upload being converted.
	if start := bytes.TrimSpace(textfile.Decode(content[:min(len(content), 1024)])); len(start) == 0 || bytes.ContainsAny(start[:1], "{[`") {
		text := textfile.Unfence(textfile.Decode(content))
		start = bytes.TrimSpace(text)
		if !bytes.Equal(text, content) && len(start) > 0 && bytes.ContainsAny(start[:1], "{[") && template.IsJSON(bulk.String(text)) {
			return text
		}
	}
	if textfile.IsBinary(content) {
		return template.EscapeBytes(content)
	}
	return content
}
