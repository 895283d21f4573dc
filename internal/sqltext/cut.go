package sqltext

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"
)

// cutMark ends a normalized text of which only the start is known.
const cutMark = " …"

// tagsStart matches the start of a comment of tags, which tools put at a text's ends.
var tagsStart = regexp.MustCompile(`^\s*/\*(\w*$| ?\w+(='|=$|:\S|:$))`)

// Kept returns a text from pg_stat_activity normalized, and whether its end is
// lost. The server keeps less than size bytes, of whole characters. A text that
// is cut ends in " …", and lacks a last word that may be a part of one.
func (p *Parser) Kept(sql string, size int) (text string, cut bool) {
	parsed, cut := p.ParseStart(sql, size)
	return Bound(string(parsed)), cut
}

// ParseStart is Kept, with a result like that of Parse.
func (p *Parser) ParseStart(sql string, size int) (text []byte, cut bool) {
	text = p.Parse(sql)
	if len(p.tokens) == 0 || !p.mayBeCut(sql, size) || p.endsInTags() {
		return text, false
	}
	if last := p.tokens[len(p.tokens)-1]; last.isName() && p.trail == "" && len(p.tokens) > 1 {
		text = bytes.TrimRight(bytes.TrimSuffix(text, []byte(last.text)), " ")
	}
	return append(text, cutMark...), true
}

func (p *Parser) mayBeCut(sql string, size int) bool {
	room := size - 1 - len(sql)
	if room <= 0 || room >= utf8.UTFMax {
		return size > 0 && room <= 0
	}
	// Only a character of several bytes can have been left out. It would go on a
	// literal, a name or a comment, or start a name.
	var longer Parser
	tokens := len(p.tokens)
	longer.tokenize(sql + " x")
	return len(longer.tokens) == tokens || strings.ContainsAny(sql[len(sql)-1:], " .,(") ||
		strings.ContainsFunc(sql, func(r rune) bool { return r >= utf8.RuneSelf })
}

// endsInTags reports whether tags follow what reads as a whole statement.
func (p *Parser) endsInTags() bool {
	trail := strings.TrimLeft(p.trail, "; \n")
	last, depth := p.tokens[len(p.tokens)-1], 0
	for _, t := range p.tokens {
		if t.opens() {
			depth++
		} else if t.closes() {
			depth--
		}
	}
	return depth == 0 && last.kind != kindOperator && !expectsOperand(last) && !last.is("from", "join", "on", "set", "update") &&
		tagsStart.MatchString(trail)
}

// Completes returns the index of the only one among whole texts that a cut one
// is the start of, or else -1. All are normalized.
func Completes(cut string, wholes []string) int {
	start := strings.TrimSuffix(cut, cutMark)
	start, _, _ = strings.Cut(start, elision)
	// The last token may have been read otherwise for being cut, as a sign or a list is.
	for _, start := range []string{start, start[:max(strings.LastIndexByte(start, ' '), 0)]} {
		found, matches := -1, 0
		for i, whole := range wholes {
			head, _, shortened := strings.Cut(whole, elision)
			if strings.HasPrefix(head, start) || shortened && strings.HasPrefix(start, head) {
				found, matches = i, matches+1
			}
		}
		if matches == 1 && start != "" {
			return found
		} else if matches > 1 {
			break
		}
	}
	return -1
}
