package secret

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestFieldsAreFoundAsTheirPatternsFindThem(t *testing.T) {
	parts := strings.Split(`"|"|"a"|"a":|:|=|<|>|</|<a>|<a |a|b.c|12| |`+"\t"+`|\|&|%|ü|'|;|://|@|/|PassWord|password=`, "|")
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 10_000)
	for i := range texts {
		for range random.IntN(16) {
			texts[i] += parts[random.IntN(len(parts))]
		}
	}
	for pattern, find := range map[string]func(string, func(name, value string)){
		`"([\w.-]+)"\s*:\s*("(?:[^"\\]|\\.)*"|\d+)`: jsonFields,
		`([\w.%\[\]-]+)=([^&\s"'<>;]+)`:             formFields,
		`<([\w.:-]+)(?:\s[^<>]*)?>([^<]+)</`:        xmlFields,
	} {
		compiled, matched := regexp.MustCompile(pattern), 0
		for _, text := range texts {
			var got, want []string
			find(text, func(name, value string) { got = append(got, name, value) })
			for _, match := range compiled.FindAllStringSubmatch(text, -1) {
				want, matched = append(want, match[1:]...), matched+1
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%s in %q: got %q, want %q", pattern, text, got, want)
			}
		}
		if matched < 20 {
			t.Errorf("%s matched only %d times", pattern, matched)
		}
	}
}

func TestASecretIsFoundAtTheEndOfALargeText(t *testing.T) {
	var found Found
	found.Text(strings.Repeat(`{"user17": "someone", "link": "http://host/?page=1234"},`, 20_000) +
		`{"pin2": 123456, "key": "a\u002fbc", "url": "postgres://u:hunter2@host"} PASSWORD = 'two words' <pwd>last</pwd>`)
	if want := []string{"123456", `a\u002fbc`, "a/bc", "last", "hunter2", "two words"}; !slices.Equal(found, want) {
		t.Errorf("got %q, want %q", found, want)
	}
}
