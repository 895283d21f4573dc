package anonymize

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

var (
	graphQLShape = lazy(`^\s*(#.*\s+)*((query|mutation|subscription|fragment)\b[^{]*)?\{\s*[A-Za-z_.#]`)
	// graphQLToken takes a string, a comment, a number, a name, or a word that has no place there.
	graphQLToken = lazy(`"""(?s:.*?)"""|"(?:[^"\\]|\\.)*"|#.*|-?\d[\d.]*|[A-Za-z_]\w*|` + wordPattern)
)

// graphQL edits a query's literals, each under the name before it.
func (a *Anonymizer) graphQL(query string, f field) string {
	argument := f
	return graphQLToken().ReplaceAllStringFunc(query, func(token string) string {
		if text, ok := enclosed(token, `"""`, `"""`); ok {
			return `"""` + a.value(argument, text) + `"""`
		}
		switch first := token[:1]; {
		case first == `"`:
			text := token[1 : len(token)-1]
			_ = json.Unmarshal([]byte(token), &text) // if not, it is edited with its escapes
			if edited := a.value(argument, text); edited != text {
				return string(quoteJSON(edited))
			}
			return token
		case first == "#":
			return "#" + a.value(f.child("(comment)"), token[1:])
		case strings.ContainsAny(first, "-0123456789"), token[0] >= utf8.RuneSelf:
			return a.value(argument, token)
		}
		token, argument = a.key(f, token)
		return token
	})
}
