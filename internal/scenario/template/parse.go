// Package template owns the {{placeholders}} of a request: their syntax, their
// values, and how a value is escaped for the place where it lands. It reads no
// file, sends nothing and imports no other part of the tool.
package template

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	opening = "{{"
	closing = "}}"
	// literalOpening stands for "{{" itself. It holds no quote or backslash,
	// so an escaped JSON body is still JSON.
	literalOpening = "{{{{"
	// maxPlaceholderBytes is far above any name, and keeps the search for the
	// closing braces from making the scan quadratic.
	maxPlaceholderBytes = 200
)

// piece is literal text and the placeholder that follows it.
type piece struct {
	literal     string
	placeholder string
}

// Has reports whether text holds a placeholder, well formed or not.
func Has(text string) bool {
	pieces, _, err := split(text)
	return err != nil || len(pieces) > 0
}

// Names returns what text has between braces, normalized.
func Names(text string) (names []string) {
	pieces, _, _ := split(text)
	for _, p := range pieces {
		names = append(names, Normalize(p.placeholder))
	}
	return names
}

// Escape returns the template that renders as text.
func Escape(text string) string {
	return strings.ReplaceAll(text, opening, literalOpening)
}

// Check reports the first mistake in text. Known lists the data columns and
// captured names that it may use.
func Check(text string, known []string) error {
	_, err := NewScope(known, nil).Compile(text, Plain)
	return err
}

// IsJSON reports whether text is JSON once its placeholders have values.
func IsJSON(text string) bool {
	pieces, tail, err := split(text)
	if err != nil {
		return false
	}
	var sample []byte
	for _, p := range pieces {
		sample = append(append(sample, p.literal...), '1')
	}
	sample = bytes.TrimSpace(append(sample, tail...))
	// Text such as {{a}}.{{b}} is a number only because the sample values are.
	if len(pieces) > 0 && len(sample) > 1 && !bytes.ContainsAny(sample[:1], `{["`) {
		return false
	}
	return json.Valid(sample)
}

// split cuts text at its placeholders. Braces occur by chance in binary data,
// so there they are literal unless they enclose something like a name.
func split(text string) (pieces []piece, tail string, err error) {
	if !strings.Contains(text, opening) {
		return nil, text, nil
	}
	binary := isBinary(text)
	var literal strings.Builder
	for {
		at := strings.Index(text, opening)
		if at < 0 {
			return pieces, literal.String() + text, nil
		}
		literal.WriteString(text[:at])
		text = text[at:]
		if strings.HasPrefix(text, literalOpening) {
			literal.WriteString(opening)
			text = text[len(literalOpening):]
			continue
		}
		inside := text[len(opening):min(len(text), maxPlaceholderBytes)]
		name, _, closed := strings.Cut(inside, closing)
		switch {
		case strings.HasPrefix(inside, "{"), binary && (!closed || !isNameLike(name)):
			literal.WriteByte('{')
			text = text[1:]
		case !closed:
			// The text is not quoted: it may be a header that holds a secret.
			return nil, "", fmt.Errorf("a %s has no closing %s; close it, or write %s for literal braces", opening, closing, literalOpening)
		default:
			pieces = append(pieces, piece{literal.String(), name})
			literal.Reset()
			text = text[len(opening)+len(name)+len(closing):]
		}
	}
}

func isBinary(text string) bool {
	return !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0
}

func isNameLike(text string) bool {
	return len(text) > 1 && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" _-.", r)
	})
}
