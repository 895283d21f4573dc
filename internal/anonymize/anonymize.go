// Package anonymize owns the replacing of personal data in request bodies. It
// changes values in place and keeps every other byte, so that the same code
// paths run. It does no I/O, and its report never holds a replaced value.
package anonymize

import (
	"regexp"
	"strings"
)

// Options corrects the guesses. A pattern is a key such as "city", or the end of
// a path such as "stops[].address.city"; * stands for any text within a key. It
// covers all that lies below, and the pattern that names the deepest key wins.
type Options struct {
	Keep, Replace []string
}

// Anonymizer gives equal values equal replacements, across all that it sees.
// Replacements follow from the order of appearance, not from a hash of the
// value, which could be reversed by trying every phone number.
type Anonymizer struct {
	rules []rule
	// personal holds the values that were found to be personal, and telltales
	// the words that give a value away wherever else they turn up.
	personal  map[string]kind
	telltales map[string]kind
	// studying is set during the first pass, which changes nothing.
	studying bool
	fakes    *faker
	// Matching takes most of the time, and both keys and values repeat.
	keyKinds   map[string]kind
	valueKinds map[sighting]kind
	report     report
}

// New returns an Anonymizer that has seen nothing.
func New(options Options) *Anonymizer {
	return &Anonymizer{
		rules:      newRules(options),
		personal:   map[string]kind{},
		telltales:  map[string]kind{},
		fakes:      newFaker(),
		keyKinds:   map[string]kind{},
		valueKinds: map[sighting]kind{},
	}
}

// Study learns which values of a body are personal, so that they are also found
// under harmless keys of bodies that are rewritten before it.
func (a *Anonymizer) Study(body []byte, contentType string) {
	a.studying = true
	a.body(body, contentType, field{})
	a.studying = false
}

// Body returns body without its personal data. What is not JSON, a form or XML
// is replaced whole, with a warning in the report.
func (a *Anonymizer) Body(body []byte, contentType string) []byte {
	a.Study(body, contentType)
	return a.Rewrite(body, contentType)
}

// Rewrite is Body for a body that has been studied.
func (a *Anonymizer) Rewrite(body []byte, contentType string) []byte {
	return a.body(body, contentType, field{})
}

// field says where a value stands.
type field struct {
	path        string // as in stops[].address.city
	key, parent string
	number      bool
	// label is the key that a sibling gives, as in {"key": "city", "value": …}.
	label string
	// depth counts the levels above, also through JSON inside a string.
	depth int
}

// sighting is all that decides a value's kind.
type sighting struct {
	key, parent, label, text string
	number                   bool
}

func (f field) child(key string) field {
	return field{path: strings.TrimPrefix(f.path+"."+key, "."), key: key, parent: f.key, depth: f.depth + 1}
}

func (f field) element() field {
	f.path += "[]"
	f.depth++
	return f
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
	return len(text) >= minEchoLetters
}

// value returns what is to stand for one string or number.
func (a *Anonymizer) value(f field, text string) string {
	verdict := a.ruleFor(f.path)
	if verdict == keepIt || strings.TrimSpace(text) == "" || placeholder.MatchString(text) {
		a.note(f, harmless, text)
		return text
	}
	if inner := []byte(text); !f.number && strings.ContainsAny(text[:1], "{[") && checkJSON(inner, f.depth) == nil {
		return string(a.json(inner, f))
	}
	seen := sighting{f.key, f.parent, f.label, text, f.number}
	k, ok := a.valueKinds[seen]
	if !ok {
		k = a.classify(f, text)
		a.valueKinds[seen] = k
	}
	if verdict == replaceIt && !k.personal() {
		k = onRequest
	}
	if a.studying {
		a.learn(k, text)
		return text
	}
	if known, ok := a.personal[text]; ok && k != fixed && distinctive(text) && !k.personal() {
		k = known
	}
	if !k.personal() {
		return a.remainder(f, k, text)
	}
	a.note(f, k, "")
	return a.fakes.replace(k, text)
}

var (
	placeholder = regexp.MustCompile(`^\{\{[\w -]+\}\}$`)
	word        = regexp.MustCompile(`[\pL\pM\pN]+`)
)

func (a *Anonymizer) learn(k kind, text string) {
	if !k.personal() {
		return
	}
	if known, ok := a.personal[text]; !ok {
		a.personal[text] = k
	} else if known == k {
		return
	}
	a.fakes.avoid(text)
	if k != personName && k != firstName && k != identifier {
		return
	}
	for _, w := range word.FindAllString(text, -1) {
		if k == identifier && strings.ContainsAny(w, "0123456789") && len(w) >= minEchoDigits ||
			k != identifier && capitalised.MatchString(w) {
			a.telltales[w] = k
		}
	}
}

// remainder handles a value that is harmless as a whole, but may hold an email
// address or a known name, as a link does.
func (a *Anonymizer) remainder(f field, k kind, text string) string {
	out := text
	if !f.number {
		out = a.scrub(text, k != fixed)
	}
	if out != text {
		a.note(f, embedded, "")
	} else {
		a.note(f, harmless, text)
	}
	return out
}

func (a *Anonymizer) scrub(text string, telltales bool) string {
	text = a.scrubLink(text)
	if strings.Contains(text, "@") || strings.Contains(text, "%40") {
		text = embeddedEmail.ReplaceAllStringFunc(text, func(match string) string {
			if plain := strings.Replace(match, "%40", "@", 1); plain != match {
				return strings.Replace(a.fakes.replace(email, plain), "@", "%40", 1)
			}
			return a.fakes.replace(email, match)
		})
	}
	if graphQL.MatchString(text) {
		text = quoted.ReplaceAllStringFunc(text, func(match string) string {
			return `"` + a.fakes.replace(freeText, strings.ReplaceAll(match[1:len(match)-1], `\`, "")) + `"`
		})
	}
	if !telltales || len(a.telltales) == 0 {
		return text
	}
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if k, ok := a.telltales[w]; ok {
			return a.fakes.replace(k, w)
		}
		return w
	})
}

// unmistakable replaces text only if its shape leaves no doubt, or if it is
// personal elsewhere. It is for keys and URLs, where a wrong guess breaks more.
func (a *Anonymizer) unmistakable(f field, text string) string {
	verdict, k := a.ruleFor(f.path), kindOfShape(text)
	if known, ok := a.personal[text]; ok && distinctive(text) && (f.key != anyKey || known == identifier) {
		k = known
	}
	if verdict == replaceIt && f.key != anyKey && !k.personal() {
		k = onRequest
	}
	if a.studying || verdict == keepIt || !k.personal() {
		return text
	}
	a.note(f, k, "")
	return a.fakes.replace(k, text)
}
