package anonymize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 500

// anyKey stands in paths for a key that is itself personal.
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

var labelKeys = []string{"key", "name", "field", "type", "label"}

// any edits the next value, and returns it if it is a string.
func (e *jsonEditor) any(f field) string {
	switch e.in[0] {
	case '{':
		e.copy(1)
		label := ""
		for e.copyFiller(); e.in[0] != '}'; e.copyFiller() {
			replaced := false
			key := e.string(func(key string) string {
				fake := e.unmistakable(f.child(anyKey), key)
				replaced = fake != key
				return fake
			})
			if replaced {
				key = anyKey
			}
			child := f.child(key)
			if key == "value" {
				child.label = label
			}
			e.copyFiller()
			if text := e.any(child); slices.Contains(labelKeys, key) {
				label = text
			}
		}
		e.copy(1)
	case '[':
		e.copy(1)
		f = f.element()
		for e.copyFiller(); e.in[0] != ']'; e.copyFiller() {
			e.any(f)
		}
		e.copy(1)
	case '"':
		return e.string(func(text string) string { return e.value(f, text) })
	case 't', 'n':
		e.copy(len("true"))
	case 'f':
		e.copy(len("false"))
	default:
		f.number = true
		number := e.take(len(e.in) - len(bytes.TrimLeft(e.in, "+-.0123456789eE")))
		e.out = append(e.out, e.value(f, string(number))...)
	}
	return ""
}

// string edits the next string, and returns what it was.
func (e *jsonEditor) string(edit func(string) string) string {
	raw := e.take(stringEnd(e.in, 0))
	text := string(raw[1 : len(raw)-1])
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal(raw, &text) // it was checked
	}
	if edited := edit(text); edited != text {
		raw = gjson.AppendJSONString(nil, edited)
	}
	e.out = append(e.out, raw...)
	return text
}
