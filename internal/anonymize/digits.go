package anonymize

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

var hexadecimal = lazy(`^[0-9a-fA-F-]{8,}$`)

// scramble replaces each digit by a digit and each letter by a letter.
func (f *faker) scramble(text string) string {
	letters, suffix := "abcdefghijklmnopqrstuvwxyz", ""
	isNumber := numeric().MatchString(text)
	if at := strings.IndexAny(text, "eE"); isNumber && at >= 0 {
		text, suffix = text[:at], text[at:]
	} else if whole, ok := strings.CutSuffix(text, ".0"); isNumber && ok {
		text, suffix = whole, ".0"
	} else if hexadecimal().MatchString(text) {
		letters = "abcdef"
	}
	fake, leading := []rune(text), true
	for i, r := range fake {
		switch {
		case r > unicode.MaxASCII && word().MatchString(string(r)):
			fake[i] = f.sameScript(r)
		case r == '0' && leading && i+1 < len(fake) && fake[i+1] >= '0' && fake[i+1] <= '9':
			continue // padding is format
		case unicode.IsDigit(r) && leading && isNumber && len(fake) >= 10:
			fake[i] = '1' // still within 32 or 64 bits
		case unicode.IsDigit(r) && leading:
			fake[i] = f.pick("123456789")
		case unicode.IsDigit(r):
			fake[i] = f.pick("0123456789")
		case unicode.IsUpper(r):
			fake[i] = unicode.ToUpper(f.pick(letters))
		case unicode.IsLetter(r):
			fake[i] = f.pick(letters)
		}
		leading = leading && r == '-'
	}
	return string(fake) + suffix
}

var decimal = lazy(`\d+[.,]\d+`)

// coordinate keeps the whole degrees, which name a region and no house.
func (f *faker) coordinate(text string) string {
	if !decimal().MatchString(text) {
		if digits := strings.TrimPrefix(text, "-"); len(digits) <= 3 {
			return text[:len(text)-len(digits)] + fmt.Sprint(1+f.random.IntN(89))
		}
		return f.scramble(text)
	}
	return decimal().ReplaceAllStringFunc(text, func(number string) string {
		fake := []rune(number)
		point := strings.IndexAny(number, ".,")
		if whole := number[:point]; whole == "90" || whole == "180" {
			copy(fake, []rune(strings.NewReplacer("90", "89", "80", "79").Replace(whole)))
		}
		for i := point + 1; i < len(fake); i++ {
			fake[i] = f.pick("123456789")
		}
		return string(fake)
	})
}

var (
	digitGroup = lazy(`\d+`)
	monthName  = lazy(month)
)

// clock gives an hour that is valid with AM or PM too, and keeps the zone.
func (f *faker) clock(text string) string {
	zone := ""
	if at := strings.IndexAny(text, "+-"); at >= 0 {
		text, zone = text[:at], text[at:]
	}
	groups := 0
	return digitGroup().ReplaceAllStringFunc(text, func(group string) string {
		switch groups++; {
		case groups > 3:
			return f.scramble(group)
		case groups > 1:
			return fmt.Sprintf("%02d", f.random.IntN(60))
		case len(group) == 1:
			return string(f.pick("123456789"))
		}
		return fmt.Sprintf("%02d", 1+f.random.IntN(12))
	}) + zone
}

// date needs no layout: days and months up to 12 are valid in any order.
func (f *faker) date(text string) string {
	groups := 0
	text = monthName().ReplaceAllStringFunc(text, func(name string) string {
		groups++
		fake := time.Month(1 + f.random.IntN(12)).String()
		if len(name) == len("Jan") {
			return fake[:len(name)]
		}
		return fake
	})
	return digitGroup().ReplaceAllStringFunc(text, func(group string) string {
		year := fmt.Sprint(1950 + f.random.IntN(50))
		switch groups++; {
		case groups > 3:
			return group // the time of day
		case len(group) == 1:
			return string(f.pick("123456789"))
		case len(group) == 2 && group[0] == '0':
			return "0" + string(f.pick("123456789"))
		case len(group) == 2:
			return "1" + string(f.pick("012"))
		case len(group) == 4:
			return year
		case len(group) == 8 && (group[:2] == "19" || group[:2] == "20"):
			groups += 2
			return fmt.Sprintf("%s%02d%02d", year, 1+f.random.IntN(12), 1+f.random.IntN(28))
		}
		return f.scramble(group)
	})
}
