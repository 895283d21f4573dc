package secret

import "strings"

// These find names and their values in text of any kind. They are written by
// hand because regular expressions take minutes over a large body.

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

const (
	digits = "0123456789"
	word   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.-" + digits
	spaces = " \t\n\f\r"
)

var (
	isDigit, isSpace               = setOf(digits), setOf(spaces)
	inJSONName, inXMLName          = setOf(word), setOf(word + ":")
	inFormName, endsValueInTheForm = setOf(word + "%[]"), setOf(spaces + `&"'<>;`)
)

// cut splits text before its first byte that is not in the set.
func (s *byteSet) cut(text string) (run, rest string) {
	i := 0
	for i < len(text) && s[text[i]] {
		i++
	}
	return text[:i], text[i:]
}

// jsonFields finds "name": "text" and "name": 12. A text keeps its quotes.
func jsonFields(text string, found func(name, value string)) {
	for more := true; more; {
		_, text, more = strings.Cut(text, `"`)
		name, rest := inJSONName.cut(text)
		if name == "" || !strings.HasPrefix(rest, `"`) {
			continue
		}
		if _, rest = isSpace.cut(rest[1:]); !strings.HasPrefix(rest, ":") {
			continue
		}
		_, rest = isSpace.cut(rest[1:])
		if value := leadingJSONValue(rest); value != "" {
			found(name, value)
			text = rest[len(value):]
		}
	}
}

func leadingJSONValue(text string) string {
	if !strings.HasPrefix(text, `"`) {
		number, _ := isDigit.cut(text)
		return number
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[:i+1]
		}
	}
	return ""
}

// formFields finds name=value.
func formFields(text string, found func(name, value string)) {
	for {
		before, after, more := strings.Cut(text, "=")
		if !more {
			return
		}
		start, end := len(before), 0
		for start > 0 && inFormName[before[start-1]] {
			start--
		}
		for start < len(before) && end < len(after) && !endsValueInTheForm[after[end]] {
			end++
		}
		if text = after[end:]; end > 0 {
			found(before[start:], after[:end])
		}
	}
}

// xmlFields finds <name attributes>value</.
func xmlFields(text string, found func(name, value string)) {
	previous := "" // from a "<" to the next
	_, text, _ = strings.Cut(text, "<")
	for part := range strings.SplitSeq(text, "<") {
		if strings.HasPrefix(part, "/") {
			tag, value, _ := strings.Cut(previous, ">")
			if name, rest := inXMLName.cut(tag); name != "" && value != "" && (rest == "" || isSpace[rest[0]]) {
				found(name, value)
			}
		}
		previous = part
	}
}
