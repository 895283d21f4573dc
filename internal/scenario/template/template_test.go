package template

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type failer interface{ Fatal(...any) }

func compile(t failer, scope *Scope, text string, place Place) *Template {
	compiled, err := scope.Compile(text, place)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func render(t failer, text string, place Place, value string) string {
	return string(compile(t, NewScope([]string{"v"}, nil), text, place).Append(nil, &Values{Row: []string{value}}))
}

func TestEachPlaceHasItsEscaping(t *testing.T) {
	for _, c := range []struct {
		text        string
		place       Place
		value, want string
	}{
		{"/a b/{{v}}?q={{ V }}", URL, "x/y&z@", "/a%20b/x%2Fy%26z@?q=x%2Fy%26z%40"},
		{`{"a":{"b":{{v}}}}`, JSON, "12.5", `{"a":{"b":12.5}}`},
		{`["\"",{{v}},"{{v}}"]`, JSON, "007", `["\"","007","007"]`},
		{`[{{v}}]`, JSON, `1,"admin":true`, `["1,\"admin\":true"]`},
		{`[{{v}}]`, JSON, `{"k":[1]}`, `[{"k":[1]}]`},
		{`[{{v}}]`, JSON, "", `[""]`},
		{"{{v}}", Header, "a\r\nX: b", "a%0D%0AX: b"},
		{"{{{v}}} {{{{v}}", Plain, "a\n", "{a\n} {{v}}"},
		{"\xff{{{{ {{\x01}} {{v }}", Plain, "a", "\xff{{ {{\x01}} a"},
	} {
		if got := render(t, c.text, c.place, c.value); got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.text, c.value, got, c.want)
		}
	}
}

func TestAnyValueStaysData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Draw(t, "value")
		var document struct {
			Quoted string
			Bare   json.RawMessage
		}
		if err := json.Unmarshal([]byte(render(t, `{"quoted":"{{v}}","bare":{{v}}}`, JSON, value)), &document); err != nil || document.Quoted != value {
			t.Fatalf("JSON: got %q, %v", document.Quoted, err)
		}
		u, err := url.ParseRequestURI(render(t, "/a/{{v}}?q={{v}}", URL, value))
		if err != nil || u.Path != "/a/"+value || u.Query().Get("q") != value {
			t.Fatalf("URL: got %v, %v", u, err)
		}
		if form, err := url.ParseQuery(render(t, "a={{v}}", Form, value)); err != nil || len(form) != 1 || form.Get("a") != value {
			t.Fatalf("form: got %v, %v", form, err)
		}
		markup, text := rapid.StringMatching(`[a<>&"'\r\n]*`).Draw(t, "markup"), ""
		if err := xml.Unmarshal([]byte(render(t, "<a>{{v}}</a>", XML, markup)), &text); err != nil || text != markup {
			t.Fatalf("XML: got %q, %v", text, err)
		}
	})
}

func TestJSONIsRecognisedThroughItsPlaceholders(t *testing.T) {
	for text, want := range map[string]bool{
		`{"a": {{n}}, "b": "{{s}}"}`: true, "{{document}}": true, "12": true, "": false, "a={{n}}": false, "{{a}}.{{b}}": false,
	} {
		if IsJSON(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestCheckNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"{{ Tenant  ID }} {{int -5 5}} {{now}}": "<nil>",
		"{{tenantid}}":                          "unknown variable {{tenantid}}; the nearest is {{tenant id}}",
		"{{}}":                                  "unknown variable",
		"{{int 9 1}}":                           "the lower first",
		"{{int}}":                               "two whole numbers",
		"a {{seq":                               "no closing",
	} {
		if got := fmt.Sprint(Check(text, []string{"tenant id"})); !strings.Contains(got, want) || !Has(text) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestValuesDependOnTheSeedAndTheSequenceAlone(t *testing.T) {
	compiled := compile(t, NewScope(nil, nil), "{{uuid}} {{int -2 2}} {{seq}} {{user}}", Plain)
	values := &Values{User: 3}
	at := func(seed, seq uint64) string {
		values.Start(seed, seq)
		return string(compiled.Append(nil, values))
	}
	first := at(1, 7)
	if !regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12} -?[0-2] 7 3$`).MatchString(first) {
		t.Errorf("got %q", first)
	}
	if at(2, 7)[:36] == first[:36] || at(1, 8)[:36] == first[:36] || at(1, 7) != first {
		t.Errorf("%q does not follow from its seed and number", first)
	}
}

func TestDistinctValuesAreCountedExactlyAndThenEstimated(t *testing.T) {
	for _, n := range []int64{1000, 30_000, 100_000} {
		scope := NewScope(nil, nil)
		compiled := compile(t, scope, "{{seq}} {{int 1 10}}", Plain)
		var values Values
		var out []byte
		for seq := range n {
			values.Start(1, uint64(seq))
			out = compiled.Append(out[:0], &values)
		}
		seq, small := scope.Counts()[0], scope.Counts()[1]
		if seq.Sent != n || seq.Estimated != (n > maxExact) || math.Abs(float64(seq.Distinct)/float64(n)-1) > 0.08 {
			t.Errorf("of %d: got %+v", n, seq)
		}
		if small != (Count{Name: "int 1 10", Sent: n, Distinct: 10}) {
			t.Errorf("of %d: got %+v", n, small)
		}
	}
}

// FuzzTemplate holds that any text is refused or renders, and that escaped text
// renders as itself.
func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"{{v}}", "{{{{{", `{"a":"{{b}}"}`, "{{{x}}}", "{{int -9223372036854775808 9223372036854775807}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if Check(text, []string{"v"}) == nil {
			render(t, text, JSON, text)
		}
		if escaped := Escape(text); Has(escaped) || render(t, escaped, Plain, "") != text {
			t.Errorf("%q, escaped as %q, does not render as itself", text, escaped)
		}
	})
}
