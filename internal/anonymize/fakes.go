package anonymize

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"unicode"

	"github.com/brianvoe/gofakeit/v7"
)

// faker makes up values in the format of the ones that they replace.
type faker struct {
	random *gofakeit.Faker
	given  map[string]string
	// taken holds the originals and the replacements so far, in lower case: values
	// that differ must go on differing, and none may come back by chance.
	taken map[string]bool
}

func newFaker() *faker {
	return &faker{random: gofakeit.New(1), given: map[string]string{}, taken: map[string]bool{}}
}

func (f *faker) avoid(text string) {
	text = strings.ToLower(text)
	f.taken[text] = true
	if len(text) <= maxShapeBytes {
		for _, w := range longWord.FindAllString(text, -1) {
			f.taken[w] = true
		}
	}
}

var numeric = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// replace returns the stand-in for text. That of a JSON number is one too.
func (f *faker) replace(k kind, text string) string {
	if fake, ok := f.given[text]; ok {
		return fake
	}
	// The same text may be a string in one place and a number in another.
	if numeric.MatchString(text) && k != coordinate && k != birthDate && k != card {
		k = identifier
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
	case uuidShape.MatchString(text):
		fake := []byte(f.scramble(text))
		fake[14], fake[19] = text[14], text[19] // the version and the variant
		return string(fake)
	case k == email && kindOfShape(text) == email:
		return fmt.Sprintf("%s%d@example.com", strings.ToLower(f.random.FirstName()), f.random.IntN(10000))
	case k == coordinate:
		return f.coordinate(text)
	case k == birthDate && strings.ContainsAny(text, "0123456789") && !crowded:
		return f.date(text)
	case k == card && cardShape.MatchString(text):
		fake := []byte(text[:2] + f.scramble(text[2:len(text)-1]) + "0")
		fake[len(fake)-1] += byte((10 - luhnSum(string(fake))%10) % 10)
		return string(fake)
	case k == iban && ibanShape.MatchString(text):
		account := f.scramble(text[4:])
		return fmt.Sprintf("%s%02d%s", text[:2], 98-ibanRemainder(text[:2]+"00"+account), account)
	case k == phone:
		prefix := dialPrefix.FindString(text)
		return prefix + f.scramble(text[len(prefix):])
	case k == ipAddress:
		if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
			return fmt.Sprintf("2001:db8::%x", f.random.IntN(1<<16))
		}
		return fmt.Sprintf("198.18.%d.%d", f.random.IntN(256), 1+f.random.IntN(254))
	case k == freeText:
		return word.ReplaceAllStringFunc(text, f.babble)
	case k == personName, k == firstName, k == city, k == street:
		return f.name(k, text, crowded)
	case k == identifier && !crowded:
		prefix := seriesPrefix.FindString(text)
		prefix = strings.TrimRight(prefix, "0123456789")
		return prefix + f.scramble(text[len(prefix):])
	}
	return f.scramble(text)
}

var (
	dialPrefix = regexp.MustCompile(`^(\+\d\d?|\(?0+\d?)`)
	// seriesPrefix is the "ORD-" that a service may well check.
	seriesPrefix = regexp.MustCompile(`^([A-Z]{1,5}[-_]?|[a-z]{1,4}[-_])\d`)
)

// name goes word by word, so that a full name agrees with its parts.
func (f *faker) name(k kind, text string, crowded bool) string {
	words := word.FindAllStringIndex(text, 2)
	if len(words) != 1 || words[0][1]-words[0][0] != len(text) {
		first := k == personName && len(words) > 1
		return word.ReplaceAllStringFunc(text, func(w string) string {
			if crowded {
				return f.babble(w)
			}
			if first {
				first = false
				return f.replace(firstName, w)
			}
			return f.replace(k, w)
		})
	}
	if crowded || len(text) < minEchoLetters || strings.ContainsAny(text, "0123456789") {
		return f.babble(text)
	}
	fake := f.random.LastName()
	if k == firstName {
		fake = f.random.FirstName()
	}
	switch lower, upper := text == strings.ToLower(text), text == strings.ToUpper(text); {
	case lower && !upper:
		return strings.ToLower(fake)
	case upper && !lower:
		return strings.ToUpper(fake)
	}
	return fake
}

// babble returns a pronounceable word of as many characters, in the same case.
func (f *faker) babble(text string) string {
	letters := [2]string{"bdfgklmnprstvz", "aeiou"}
	fake := []rune(text)
	for i, r := range fake {
		switch {
		case unicode.IsDigit(r):
			fake[i] = f.pick("123456789")
		case unicode.IsUpper(r):
			fake[i] = unicode.ToUpper(f.pick(letters[i%2]))
		default:
			fake[i] = f.pick(letters[i%2])
		}
	}
	return string(fake)
}

func (f *faker) pick(set string) rune { return rune(set[f.random.IntN(len(set))]) }
