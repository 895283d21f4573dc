package sqltext

import (
	"slices"
	"unicode/utf8"
)

// Shorten returns text in at most width characters, with an ellipsis wherever
// something is left out. Lists of columns give way first, the longest first,
// since the tables and conditions say more about what a statement costs. Then
// goes what stands before its WHERE, and only then its end.
func Shorten(text string, width int) string {
	for {
		excess := utf8.RuneCountInString(text) - width
		if excess <= 0 {
			return text
		}
		tokens := tokensOf(text)
		if lists := tokens.columnLists(); len(lists) > 0 {
			text = slices.MaxFunc(lists, func(a, b columnList) int { return a.spare() - b.spare() }).shorten(text, excess)
			continue
		}
		const leastHead = 24 // enough for the verb, and mostly for the table
		if where := tokens.at(tokens.seek(0, "where")); where.kind != kindEnd {
			head := text[:where.offset]
			if length := utf8.RuneCountInString(head); length > leastHead && width > 2*leastHead {
				text = clip(head, max(length-excess, leastHead)-1) + " " + text[where.offset:]
			}
		}
		return clip(text, width)
	}
}

const ellipsis = "…"

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		if width < 1 {
			return ""
		}
		return string(runes[:width-1]) + ellipsis
	}
	return text
}

func tokensOf(text string) (tokens span) {
	s := scanner{sql: text}
	for t := s.next(); t.kind != kindEnd; t = s.next() {
		tokens = append(tokens, t)
	}
	return tokens
}

// columnList holds the offset at which each item of a list starts, and that of its end.
type columnList struct {
	starts []int
	end    int
}

// spare is how many bytes the list can give up.
func (l columnList) spare() int { return l.end - l.starts[0] - len(ellipsis) }

// shorten leaves out the last items, as few as will save excess characters.
func (l columnList) shorten(text string, excess int) string {
	from := l.starts[0]
	for _, start := range slices.Backward(l.starts) {
		if utf8.RuneCountInString(text[start:l.end]) > excess {
			from = start
			break
		}
	}
	return text[:from] + ellipsis + text[l.end:]
}

// columnLists finds what is selected, set, inserted, grouped by and returned.
func (s span) columnLists() (lists []columnList) {
	for i := range s {
		from := i + 1
		switch _, _, afterTable := s.qualified(from); {
		case s.keyword(i, "select", "set", "returning"):
		case s.keyword(i, "group") && s.at(from).is("by"):
			from++
		case s.keyword(i, "into") && s.at(afterTable).opens():
			from = afterTable + 1
		default:
			continue
		}
		to := s.seek(from, "from", "where", "returning", "having", "order", "limit", "offset", "for", "union", "intersect", "except")
		for s.at(to).is("from") && s.at(to-1).is("distinct") { // IS DISTINCT FROM
			to = s.seek(to+1, "from", "where")
		}
		if to <= from {
			continue
		}
		list := columnList{starts: []int{s[from].offset}, end: s[to-1].offset + len(s[to-1].text)}
		for j := from; j < to-1; j = s.after(j) {
			if s[j].isMark(',') {
				list.starts = append(list.starts, s[j+1].offset)
			}
		}
		// A lone item, such as count(*), is the point of its statement.
		if len(list.starts) > 1 && list.spare() > 0 {
			lists = append(lists, list)
		}
	}
	return lists
}
