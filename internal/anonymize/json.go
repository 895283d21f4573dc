package anonymize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 500

// anyKey stands in paths for a key that was replaced.
const anyKey = "*"

// checkJSON accepts one JSON value or several, as in JSON Lines.
func checkJSON(text []byte, depth int) error {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i) - 1
		case '{', '[':
			if depth++; depth > MaxDepth {
				return fmt.Errorf("line %d: nested deeper than the limit of %d levels", textfile.Line(text, i), MaxDepth)
			}
		case '}', ']':
			depth--
		}
	}
	values := json.NewDecoder(bytes.NewReader(text))
	for {
		err := values.Decode(new(json.RawMessage))
		syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isSyntax:
			return fmt.Errorf("line %d: not valid JSON: %w", textfile.Line(text, int(syntax.Offset)), err)
		case err != nil:
			return fmt.Errorf("line %d: the JSON is cut short", textfile.Line(text, len(text)))
		}
	}
}

// stringEnd returns the offset after the string that starts at start.
func stringEnd(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// jsonEditor copies checked JSON and swaps values on the way. Decoding and
// encoding again would lose key order, repeated keys, layout and digits.
type jsonEditor struct {
	*Anonymizer
	in, out []byte
}

func (a *Anonymizer) json(text []byte, f field) []byte {
	e := &jsonEditor{Anonymizer: a, in: text}
	for e.copyFiller(); len(e.in) > 0; e.copyFiller() {
		e.any(f)
	}
	return e.out
}

func (e *jsonEditor) take(n int) []byte {
	taken := e.in[:n]
	e.in = e.in[n:]
	return taken
}

func (e *jsonEditor) copy(n int) { e.out = append(e.out, e.take(n)...) }

func (e *jsonEditor) copyFiller() { e.copy(len(e.in) - len(bytes.TrimLeft(e.in, " \t\r\n,:"))) }

var (
	labelKeys = []string{"key", "name", "field", "label", "Key", "Name", "Field", "Label"}
	valueKeys = []string{"value", "values", "Value", "Values"}
)

func isLabelKey(key string) bool { return slices.Contains(labelKeys, key) }
func isValueKey(key string) bool { return slices.Contains(valueKeys, key) }

// labelOf returns the "city" of an object such as {"name": "city", "value": …}.
func labelOf(object []byte) (label string) {
	if slices.ContainsFunc(valueKeys, func(key string) bool { return gjson.GetBytes(object, key).Exists() }) {
		for _, key := range labelKeys {
			label = cmp.Or(label, gjson.GetBytes(object, key).Str)
		}
	}
	return label
}

func (e *jsonEditor) object(f field) {
	start := e.in
	label := sync.OnceValue(func() string { return labelOf(start) })
	e.copy(1)
	for e.copyFiller(); e.in[0] != '}'; e.copyFiller() {
		var below field
		e.string(func(key string) (edited string) {
			edited, below = e.key(f, key)
			return edited
		})
		e.copyFiller()
		if isLabelKey(below.key) && e.in[0] == '"' && label() != "" {
			e.string(func(text string) string { return e.label(below, text) })
			continue
		}
		if isValueKey(below.key) && label() != "" {
			below.key = label()
		}
		e.any(below)
	}
	e.copy(1)
}

func (e *jsonEditor) any(f field) {
	switch e.in[0] {
	case '{':
		e.object(f)
	case '[':
		e.copy(1)
		f = f.element()
		for e.copyFiller(); e.in[0] != ']'; e.copyFiller() {
			e.any(f)
		}
		e.copy(1)
	case '"':
		e.string(func(text string) string { return e.value(f, text) })
	case 'n':
		e.copy(len("null"))
	case 't':
		e.copy(len(e.keep(f, "true")))
	case 'f':
		e.copy(len(e.keep(f, "false")))
	default:
		f.number = true
		digits := e.take(len(e.in) - len(bytes.TrimLeft(e.in, "+-.0123456789eE")))
		e.out = append(e.out, e.value(f, string(digits))...)
	}
}

func (e *jsonEditor) string(edit func(string) string) {
	raw := e.take(stringEnd(e.in, 0))
	text := string(raw[1 : len(raw)-1])
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal(raw, &text) // it was checked
	}
	if edited := edit(text); edited != text {
		raw = quoteJSON(edited)
	}
	e.out = append(e.out, raw...)
}

// quoteJSON leaves the & of a link and the < of a tag readable.
func quoteJSON(text string) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSpace(out.Bytes())
}
