// Package view owns what the formats of a report have in common: the words for
// a result's parts, and its tables as plain cells. It knows no markup and
// judges nothing.
package view

import (
	"strings"
	"unicode"
)

// Clean makes a user's text safe to show on one line. Line breaks and tabs
// become spaces. Whatever could drive a terminal or reorder the text around it
// becomes U+FFFD, so that the reader sees that something was there.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\r' || r == '\t' || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return visible(r)
	}, s)
}

// CleanDocument is Clean for a whole document, whose line breaks it keeps.
func CleanDocument(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return visible(r)
	}, s)
}

func visible(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || unicode.Is(unicode.Noncharacter_Code_Point, r) {
		return unicode.ReplacementChar
	}
	return r
}

// Lines splits a summary into its sentences, leaving out blank lines.
func Lines(summary string) []string {
	var lines []string
	for line := range strings.Lines(summary) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Shorten cuts s to at most n characters, the last of them an ellipsis.
func Shorten(s string, n int) string {
	if runes := []rune(s); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return s
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// First returns at most the first n items.
func First[T any](items []T, n int) []T {
	return items[:min(len(items), n)]
}
