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

// sameScript returns another character of r's script and category, so that a
// text keeps its length in bytes too.
func (f *faker) sameScript(r rune) rune {
	// Neighbours in these share a radical or a sound, which would be a hint.
	switch {
	case unicode.Is(unicode.Han, r):
		return '一' + f.random.Int32N('龥'-'一')
	case r >= '가' && r <= '힣':
		return '가' + f.random.Int32N('힣'-'가')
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
