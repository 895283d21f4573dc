package anonymize

import "unicode"

// babble returns a word of as many characters, in the same script and case. In
// Latin letters it can be pronounced.
func (f *faker) babble(text string) string {
	letters := [2]string{"bdfgklmnprstvz", "aeiou"}
	fake := []rune(text)
	for i, r := range fake {
		switch {
		case r > unicode.MaxASCII:
			fake[i] = f.sameScript(r)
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

// everydayLetters are drawn from whole. A Han or Hangul neighbour would share a
// radical or a sound, and a Cyrillic one may be too old for a service's check.
var everydayLetters = [][2]rune{{'一', '龥'}, {'가', '힣'}, {'а', 'я'}, {'А', 'Я'}, {'α', 'ω'}}

// sameScript returns another character of r's script and category.
func (f *faker) sameScript(r rune) rune {
	for _, letters := range everydayLetters {
		if r >= letters[0] && r <= letters[1] {
			return letters[0] + f.random.Int32N(letters[1]-letters[0]+1)
		}
	}
	alphabet, known := f.alphabets[r]
	if !known {
		alphabet = alphabetOf(r)
		f.alphabets[r] = alphabet
	}
	return alphabet[f.random.IntN(len(alphabet))]
}

var categories = []*unicode.RangeTable{
	unicode.Lu, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Mn, unicode.Mc, unicode.Nd, unicode.No, unicode.So,
}

// alphabetOf lists the characters like r, and near it.
func alphabetOf(r rune) (alphabet []rune) {
	const block = 128
	script := unicode.Common
	for _, table := range unicode.Scripts {
		if unicode.Is(table, r) {
			script = table
		}
	}
	for _, category := range categories {
		for other := r &^ (block - 1); unicode.Is(category, r) && other <= r|(block-1); other++ {
			if other != r && unicode.Is(category, other) && unicode.Is(script, other) {
				alphabet = append(alphabet, other)
			}
		}
	}
	if len(alphabet) == 0 {
		return []rune("aeiou")
	}
	return alphabet
}
