package sqltext

import "strings"

// span is a statement's tokens. Reading past either end gives the end token,
// since the text may have been cut or may not be SQL at all.
type span []token

func (s span) at(i int) token {
	if i < 0 || i >= len(s) {
		return token{}
	}
	return s[i]
}

// after returns the index that follows token i, or the group that it opens.
func (s span) after(i int) int {
	for depth := 0; i < len(s); {
		if s[i].opens() {
			depth++
		} else if s[i].closes() {
			depth--
		}
		if i++; depth <= 0 {
			break
		}
	}
	return i
}

// seek returns the first of the keywords from i on at i's depth. Failing that,
// it returns where that level or the statement ends.
func (s span) seek(i int, keywords ...string) int {
	for ; i < len(s); i = s.after(i) {
		if s[i].closes() || s[i].isMark(';') || s.keyword(i, keywords...) {
			return i
		}
	}
	return len(s)
}

// keyword reports whether token i is one of the keywords, and not a column of that name.
func (s span) keyword(i int, keywords ...string) bool {
	return s.at(i).is(keywords...) && !s.at(i-1).isMark('.')
}

// qualified reads a dotted name at i, and returns its last two parts and the index after it.
func (s span) qualified(i int) (qualifier, name string, next int) {
	for s.at(i).isName() {
		qualifier, name = name, s[i].name()
		if !s.at(i + 1).isMark('.') {
			return qualifier, name, i + 1
		}
		i += 2
	}
	return "", "", i
}

// name returns the name as PostgreSQL stores it: only ASCII letters are folded.
func (t token) name() string {
	if t.kind == kindQuoted {
		return strings.ReplaceAll(strings.TrimSuffix(t.text[1:], `"`), `""`, `"`)
	}
	folded := []byte(t.text)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c | 0x20
		}
	}
	return string(folded)
}
