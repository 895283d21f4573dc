package page

import (
	"regexp"
	"strings"
)

func odd(i int) bool { return i%2 == 1 }

// splitCode cuts text at its backticks, so that the odd parts are code. Text
// whose backticks do not pair up stays whole.
func splitCode(text string) []string {
	if odd(strings.Count(text, "`")) {
		return []string{text}
	}
	return strings.Split(text, "`")
}

// hyphenated matches a flag or a node's name that is short enough for any line.
var hyphenated = regexp.MustCompile(`\B--[a-z][a-z-]{0,20}\b|\b[a-z]{1,12}-\d{1,3}\b`)

// splitNames cuts text so that the odd parts are names, which a browser would
// break at their hyphens.
func splitNames(text string) (parts []string) {
	from := 0
	for _, at := range hyphenated.FindAllStringIndex(text, -1) {
		parts, from = append(parts, text[from:at[0]], text[at[0]:at[1]]), at[1]
	}
	return append(parts, text[from:])
}
