package journey

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// A reply and a request may hold the same value by chance. One that is
// distinctive cannot; any other counts only if both sides name the same thing.
const (
	minDigits       = 6
	minCodeBytes    = 8
	minLettersBytes = 20
)

var notACode = regexp.MustCompile(`\s|://|^/|@|^\d{4}-\d\d-\d\d|^\d+000$`)

func isDistinctive(key, text string) bool {
	switch {
	case len(text) < minDigits, notACode.MatchString(text):
		return false
	case strings.Trim(text, "0123456789") == "":
		return true
	case len(text) < minCodeBytes, !strings.ContainsFunc(text, unicode.IsLetter):
		return false
	}
	mixedCase := strings.ToLower(text) != text && strings.ToUpper(text) != text
	return strings.ContainsFunc(text, unicode.IsDigit) || mixedCase && len(text) >= minLettersBytes || secret.IsName(key)
}

var identifyingKey = regexp.MustCompile(`^(?:(.*)_)?(?:id|pk|uuid|guid|slug|key|ref|reference|number|sku|version|revision|cursor)s?$`)

// identified returns the thing that a key such as orderId, or id below orders, stands for.
func identified(key, owner string) string {
	match := identifyingKey.FindStringSubmatch(secret.Words(key))
	switch {
	case match == nil:
		return ""
	case match[1] != "":
		return stem(match[1])
	}
	return stem(owner)
}

// stem is the same for a word's singular and plural.
func stem(word string) string {
	word = strings.ReplaceAll(secret.Words(word), "_", "")
	return strings.TrimRight(strings.ReplaceAll(word, "y", "i"), "es")
}

// formField is the thing of a page's field, which a form sends back under its name.
func formField(name string) string { return "field " + name }

// thingsOf lists what a value that was sent may stand for.
func thingsOf(v sent.Value) []string {
	switch thing := identified(v.Key, v.Owner); {
	case v.Place == sent.Path:
		return []string{stem(v.Owner)}
	case v.Place == sent.Header:
		return []string{thing}
	case thing != "":
		return []string{formField(v.Key), thing}
	case len(v.Text) <= 3 && strings.Trim(v.Text, "0123456789") == "":
		// Such a field is a count or a flag, and it is kept as it is.
		return []string{stem(v.Key)}
	}
	return []string{formField(v.Key), stem(v.Key)}
}
