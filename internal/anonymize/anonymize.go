// Package anonymize owns the replacing of personal data in requests. It keeps
// what is plainly harmless, and lists it; all else gets a stand-in of the same
// shape. The other way round, a list of personal keys, always misses a language.
// It edits in place, so that the same code paths run, and does no I/O.
package anonymize

import (
	"regexp"
	"strings"
)

// Options corrects the choices. A pattern is a key such as "city", or the end of
// a path such as "stops[].address.city"; * stands for any text within a key. It
// covers all that lies below, and the pattern that names the deepest key wins.
// "=text" is that value, key or word of a route, wherever it stands.
type Options struct {
	Keep, Replace []string
}

// Anonymizer gives equal values equal replacements, across all that it sees.
// Replacements follow from the order of appearance, not from a hash of the
// value, which could be reversed by trying every phone number.
type Anonymizer struct {
	rules []rule
	// What a key says of a value holds for the same value under any other.
	// Enumerations stay; suspects go; private values go even as a key or a route.
	enumerations, suspects, private map[string]bool
	// studying is set during the first pass, which changes nothing.
	studying bool
	fakes    *faker
	// Matching takes most of the time, and both keys and values repeat.
	roles    map[[2]string]role
	harmless map[sighting]bool
	names    map[string]bool
	report   report
	// spared, if it is set, matches the text that is never changed or listed.
	spared *regexp.Regexp
}

// New returns an Anonymizer that has seen nothing.
func New(options Options) *Anonymizer {
	return &Anonymizer{
		rules: newRules(options), fakes: newFaker(), report: report{byPath: map[[2]string]*reportLine{}},
		enumerations: map[string]bool{}, suspects: map[string]bool{}, private: map[string]bool{},
		roles: map[[2]string]role{}, harmless: map[sighting]bool{}, names: map[string]bool{},
	}
}

// Study runs a first pass, in which Body, URL and Header only learn, so that a
// value is treated alike in the requests before the one that explains it.
func (a *Anonymizer) Study(pass func()) {
	a.studying = true
	pass()
	a.studying = false
}

// Spare leaves all that matches marks as it is, and edits the text around it.
func (a *Anonymizer) Spare(marks *regexp.Regexp) { a.spared = marks }

func (a *Anonymizer) isSpared(text string) bool { return a.spared != nil && a.spared.MatchString(text) }

// aroundSpared edits the pieces between the marks.
func (a *Anonymizer) aroundSpared(text string, edit func(piece string) string) string {
	var out strings.Builder
	marks := append(a.spared.FindAllString(text, -1), "")
	for i, piece := range a.spared.Split(text, -1) {
		if core := strings.Trim(piece, " $-_.,:/"); core != "" {
			piece = strings.Replace(piece, core, edit(core), 1)
		}
		out.WriteString(piece + marks[i])
	}
	return out.String()
}

// field says where a value stands.
type field struct {
	path        string // as in stops[].address.city
	key, parent string
	number      bool
	// depth counts the levels above, also through JSON inside a string.
	depth int
}

// sighting is all that decides whether a value is harmless.
type sighting struct {
	role role
	text string
}

func (f field) child(key string) field {
	return field{path: strings.TrimPrefix(f.path+"."+key, "."), key: key, parent: f.key, depth: f.depth + 1}
}

func (f field) element() field {
	f.path += "[]"
	f.depth++
	return f
}

var placeholder = lazy(`^\{\{[\w -]+\}\}$`)

// value returns what is to stand for one string or number.
func (a *Anonymizer) value(f field, padded string) string {
	text := strings.TrimSpace(padded)
	if text == "" {
		return padded
	}
	if before, after, _ := strings.Cut(padded, text); text != padded {
		return before + a.value(f, text) + after
	}
	verdict, r := a.ruleFor(f.path, text), a.roleOf(f)
	if verdict == keepIt || text[0] == '{' && placeholder().MatchString(text) {
		return a.keep(f, text)
	}
	if !f.number && f.depth < MaxDepth {
		if edited, ok := a.nested(f, text, verdict == replaceIt || r.isPersonal()); ok {
			return edited
		}
	}
	if a.isSpared(text) {
		return a.aroundSpared(text, func(piece string) string {
			if piece[0] == '@' && strings.Contains(piece, ".") { // a made-up domain may be somebody's
				return "@example.com"
			}
			return a.value(f, piece)
		})
	}
	if verdict == replaceIt {
		return a.replace(f, onRequest, text)
	}
	seen := sighting{r, text}
	harmless, known := a.harmless[seen]
	if !known {
		harmless = isHarmless(r, text)
		a.harmless[seen] = harmless
	}
	if a.studying {
		a.learn(r, text, harmless)
	}
	if harmless && (r == quantityKey || !a.suspects[text]) || r == unknownKey && a.enumerations[text] && !a.suspects[text] {
		return a.keep(f, text)
	}
	return a.replace(f, kindOf(r, text), text)
}

// nested edits a string that is a document of its own, part by part.
func (a *Anonymizer) nested(f field, text string, personal bool) (string, bool) {
	f.depth++
	switch {
	case strings.ContainsAny(text[:1], "{[") && checkJSON([]byte(text), f.depth) == nil:
		return string(a.json([]byte(text), f)), true
	case personal:
		return "", false
	case text[0] == '<' && strings.HasSuffix(text, ">") && strings.Contains(text, "</"):
		return a.xml(text, f), true
	case strings.HasSuffix(text, "}") && graphQLShape().MatchString(text):
		return a.graphQL(text, f), true
	case strings.Contains(text, "/") && linkShape().MatchString(text):
		return a.link(text, f), true
	}
	return "", false
}

// Short values, such as a house number, equal others by chance.
const (
	minEchoLetters = 3
	minEchoDigits  = 5
)

func distinctive(text string) bool {
	if strings.Trim(text, "0123456789.-") == "" {
		return len(text) >= minEchoDigits
	}
	return len(text) >= minEchoLetters && !commonWord().MatchString(text)
}

func (a *Anonymizer) learn(r role, text string, harmless bool) {
	switch {
	case harmless && (r == enumerationKey || r == tenantKey):
		a.enumerations[text] = true
	case harmless || !r.isPersonal() || a.suspects[text] && r == nameKey || !distinctive(text):
	case r == nameKey:
		a.suspects[text] = true
	default:
		a.suspects[text], a.private[text] = true, true
	}
}

func (a *Anonymizer) replace(f field, k kind, text string) string {
	if a.studying {
		a.fakes.avoid(text)
		return text
	}
	a.report.line(f.path, k).count++
	fake := a.fakes.replace(k, text)
	if prefix := prefixOf(text); strings.HasPrefix(fake, prefix) {
		a.keep(field{path: prefixList}, prefix)
	}
	return fake
}

// name returns what is to stand for a key, or a word of a route, below f. One
// that looks like data, as the keys of a map by customer do, is a value.
func (a *Anonymizer) name(f field, list, text string) string {
	if a.isSpared(text) {
		return a.aroundSpared(text, func(piece string) string { return a.name(f, list, piece) })
	}
	plain, known := a.names[text]
	if !known {
		plain = isName(text)
		a.names[text] = plain
	}
	switch verdict := a.ruleForText(text); {
	case verdict == replaceIt:
		return a.replace(f.child(anyKey), onRequest, text)
	case verdict == undecided && a.private[text] && a.ruleFor(f.path, text) != keepIt:
		return a.replace(f.child(anyKey), kindOf(unknownKey, text), text)
	case verdict == undecided && (!plain || list == keyList && a.roleOf(f) == mapKey && !isVocabulary(text)):
		data := f.child(anyKey)
		data.key, data.parent = mappedBy(f.key), ""
		return a.value(data, text)
	}
	return a.keep(field{path: list}, text)
}

// key edits a key below f, and returns the place of its value.
func (a *Anonymizer) key(f field, text string) (edited string, below field) {
	below = f.child(text)
	if edited = a.name(f, keyList, text); edited != text {
		below.path = f.child(anyKey).path
	}
	return edited, below
}

// label edits the "city" of {"name": "city", "value": …}, which is a key in all
// but its place. Under "name", a capital may as well start a person's.
func (a *Anonymizer) label(f field, text string) string {
	if a.ruleFor(f.path, text) == replaceIt || strings.EqualFold(f.key, "name") && !lowerStart().MatchString(text) && !isVocabulary(text) {
		return a.value(f, text)
	}
	return a.name(f, keyList, text)
}
