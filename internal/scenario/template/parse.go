// Package template owns the {{placeholders}} of a request: their syntax, their
// values, and how a value is escaped for the place where it lands. It reads no
// file and sends nothing.
package template

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chokepoint/chokepoint/internal/bulk"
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

// piece is literal text, still escaped, and the placeholder that follows it.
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

// EscapeBytes is Escape for a file's content, which it copies only if it must.
func EscapeBytes(content []byte) []byte {
	if !bytes.Contains(content, []byte(opening)) {
		return content
	}
	return bytes.ReplaceAll(content, []byte(opening), []byte(literalOpening))
}

func unescape(literal string) string {
	bulk.MakeRoom(len(literal))
	return strings.ReplaceAll(literal, literalOpening, opening)
}

// Check reports the first mistake in text. Known lists the data columns and
// captured names that it may use.
func Check(text string, known []string) error {
	pieces, _, err := split(text)
	scope := NewScope(known, nil)
	for ; err == nil && len(pieces) > 0; pieces = pieces[1:] {
		_, err = scope.lookup(pieces[0].placeholder)
	}
	return err
}

// IsJSON reports whether text is JSON once its placeholders have values.
func IsJSON(text string) bool {
	pieces, tail, err := split(text)
	if err != nil {
		return false
	}
	// Literal braces can stay escaped: only a string may hold two in a row.
	sample := bulk.Bytes(text)
	if len(pieces) > 0 {
		bulk.MakeRoom(len(text))
		sample = make([]byte, 0, len(text))
		for _, p := range pieces {
			sample = append(append(sample, p.literal...), '1')
		}
		sample = append(sample, tail...)
	}
	sample = bytes.TrimSpace(sample)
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
	for at := 0; ; {
		next := strings.Index(text[at:], opening)
		if next < 0 {
			return pieces, text, nil
		}
		if at += next; strings.HasPrefix(text[at:], literalOpening) {
			at += len(literalOpening)
			continue
		}
		inside := text[at+len(opening) : min(len(text), at+maxPlaceholderBytes)]
		name, _, closed := strings.Cut(inside, closing)
		switch {
		case strings.HasPrefix(inside, "{"), binary && (!closed || !isNameLike(name)):
			at++
		case !closed:
			// The text is not quoted: it may be a header that holds a secret.
			return nil, "", fmt.Errorf("a %s has no closing %s; close it, or write %s for literal braces", opening, closing, literalOpening)
		default:
			pieces = append(pieces, piece{text[:at], name})
			text, at = text[at+len(opening)+len(name)+len(closing):], 0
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
