package anonymize

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// faker makes up values in the shape of the ones that they replace.
type faker struct {
	random *rand.Rand
	given  map[string]string
	// taken holds the originals and the replacements so far, in lower case: values
	// that differ must go on differing, and none may come back by chance.
	taken map[string]bool
	// alphabets holds, for a letter, those that may stand for it.
	alphabets map[rune][]rune
}

func newFaker() *faker {
	return &faker{random: rand.New(rand.NewPCG(1, 1)), given: map[string]string{}, taken: map[string]bool{}, alphabets: map[rune][]rune{}}
}

const wordPattern = `[\pL\pM\pN\p{So}\p{Co}\p{Cn}]+`

var (
	word = lazy(wordPattern)
	// piece is a word, or what must keep its form within a text too.
	piece = lazy(emailPattern + `|\b\d{1,3}(?:\.\d{1,3}){3}\b|` + datePattern + `\b|` + clockPattern + `\b|` + wordPattern)
	// A service may well check the "ORD-" of an identifier, or a link's scheme.
	seriesPrefix = lazy(`^(?:([A-Z]{1,2}|[A-Z]{1,3}[-_]|[a-z]{1,3}_)\d{4}-?\d|(https?://|data:[a-z]+/[a-z]+;base64,))`)
	dialPrefix   = lazy(`^(\+\d\d?|\(?0+\d?)`)
)

// maxNameWords is how far a text goes word by word, so that a full name agrees
// with its parts. In a longer one that would be a cipher, and could be broken.
const maxNameWords = 4

func (f *faker) avoid(text string) {
	if text = strings.ToLower(text); !f.taken[text] && len(text) <= maxShapeBytes {
		f.taken[text] = true
		for _, w := range word().FindAllString(text, -1) {
			f.taken[w] = true
		}
	}
}

// replace returns the stand-in for text. That of a JSON number is one too.
func (f *faker) replace(k kind, text string) string {
	if fake, ok := f.given[text]; ok {
		return fake
	}
	if k == onRequest {
		k = kindOf(unknownKey, text)
	}
	// Small sets run out, as ten one-digit values do; then differing must do.
	const attempts = 60
	fake := text
	for attempt := 0; attempt < attempts && (fake == text || f.taken[strings.ToLower(fake)]); attempt++ {
		if next := f.invent(k, text, attempt > attempts/2); next != text {
			fake = next
		}
	}
	f.given[text], f.taken[strings.ToLower(fake)] = fake, true
	return fake
}

// invent makes one candidate. Crowded means that the usual ones are used up.
func (f *faker) invent(k kind, text string, crowded bool) string {
	switch {
	case uuidShape().MatchString(text):
		fake := []byte(f.scramble(text))
		fake[14], fake[19] = text[14], text[19] // the version and the variant
		return string(fake)
	case strings.HasPrefix(text, secret.JWTStart):
		return secret.JWTStart + f.scramble(text[len(secret.JWTStart):])
	case k == email:
		local, _, _ := strings.Cut(text, "@")
		if crowded {
			local += fmt.Sprint(f.random.IntN(1e6))
		}
		return word().ReplaceAllStringFunc(local, f.babble) + "@example.com"
	case k == coordinate:
		return f.coordinate(text)
	case (k == date || dateShape().MatchString(text)) && !crowded: // also under a key such as session_start
		return f.date(text)
	case clockShape().MatchString(text):
		return f.clock(text)
	case k == card:
		fake := []byte(text[:2] + f.scramble(text[2:len(text)-1]) + "0")
		fake[len(fake)-1] += byte((10 - luhnSum(string(fake))%10) % 10)
		return string(fake)
	case k == iban:
		account := f.scramble(text[4:])
		return fmt.Sprintf("%s%02d%s", text[:2], 98-ibanRemainder(text[:2]+"00"+account), account)
	case k == phone:
		prefix := dialPrefix().FindString(text)
		return prefix + f.scramble(text[len(prefix):])
	case k == ipAddress && strings.Contains(text, ":"):
		return fmt.Sprintf("2001:db8::%x:%x", f.random.IntN(1<<16), f.random.IntN(1<<16))
	case k == ipAddress:
		return fmt.Sprintf("198.%d.%d.%d", 18+f.random.IntN(2), f.random.IntN(256), 1+f.random.IntN(254))
	case !word().MatchString(text):
		return strings.Map(func(rune) rune { return f.pick("!#*+=?_~") }, text)
	case k == credential, crowded, numeric().MatchString(text), strings.Trim(text, "0123456789") == "", hexadecimal().MatchString(text):
		return f.scramble(text)
	}
	return f.words(text)
}

func prefixOf(text string) string {
	if match := seriesPrefix().FindStringSubmatch(text); match != nil {
		return match[1] + match[2]
	}
	return ""
}

func (f *faker) words(text string) string {
	prefix := prefixOf(text)
	short := len(piece().FindAllStringIndex(text, maxNameWords+1)) <= maxNameWords
	return prefix + piece().ReplaceAllStringFunc(text[len(prefix):], func(w string) string {
		if k := kindOfShape(w); w != text && (short || k != "" || clockShape().MatchString(w) || longDigits().MatchString(w)) {
			return f.replace(cmp.Or(k, freeText), w)
		}
		return f.babble(w)
	})
}

func (f *faker) pick(set string) rune { return rune(set[f.random.IntN(len(set))]) }
