package anonymize

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestAReplacedTimeIsStillOne(t *testing.T) {
	layouts := []string{
		time.TimeOnly, "15:04", "3:04 PM", "15:04:05.000", "15:04:05+02:00", time.DateOnly, time.DateTime, time.RFC3339,
		"2006-01-02 15:04:05 +0000", "2006-01-02 15:04:05 UTC", "02.01.2006 15:04",
	}
	rapid.Check(t, func(r *rapid.T) {
		key := rapid.SampledFrom([]string{"last_login", "session_start", "born", "address", "x"}).Draw(r, "key")
		layout := rapid.SampledFrom(layouts).Draw(r, "layout")
		text := time.Unix(rapid.Int64Range(1e9, 1.5e9).Draw(r, "time"), 0).UTC().Format(layout)
		out, _ := anonymized(t, Options{Replace: []string{key}}, fmt.Sprintf(`{%q: %q}`, key, text))
		fake := gjson.Get(out, key).Str
		if _, err := time.Parse(layout, fake); err != nil || fake == text {
			r.Fatalf("%s became %s: %v", text, fake, err)
		}
	})
}

func TestTimesWithinATextOrUnderAPersonalKeyStayValid(t *testing.T) {
	for _, c := range []struct{ key, text, layout string }{
		{"last_login", "12:49:44", time.TimeOnly},
		{"session_start", "2019-03-04", time.DateOnly},
		{"note", "2019-03-04 / 12:49", "2006-01-02 / 15:04"},
	} {
		out, _ := anonymized(t, Options{}, fmt.Sprintf(`{%q: %q}`, c.key, c.text))
		fake := gjson.Get(out, c.key).Str
		if _, err := time.Parse(c.layout, fake); err != nil || fake == c.text {
			t.Errorf("%s became %s: %v", c.text, fake, err)
		}
	}
}
