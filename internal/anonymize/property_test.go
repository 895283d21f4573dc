package anonymize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// skeleton lists a document's brackets, keys and types of value, in order. A key
// that is personal itself is replaced, so only plain words are compared.
func skeleton(document []byte) (parts []string, err error) {
	tokens := json.NewDecoder(bytes.NewReader(document))
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return parts, checkJSON(document, 0)
		}
		switch text, isString := token.(string); {
		case isString && bytes.HasPrefix(bytes.TrimSpace(document[tokens.InputOffset():]), []byte(":")) && slices.Contains(keys, text):
			parts = append(parts, text)
		case isString:
			parts = append(parts, "string")
		default:
			if _, isNumber := token.(json.Number); isNumber {
				token = "number"
			}
			parts = append(parts, fmt.Sprint(token))
		}
	}
}

var keys = strings.Fields("id type items data name email phone lat dob zip note iban cardNumber customer address position password")

// plants are personal values, each with the keys that it is to be found under.
var plants = []struct {
	pattern string
	keys    []string
}{
	{`[a-z]{6,9}@[a-z]{5}\.de`, keys},
	{`\+49 [1-9][0-9]{9}`, keys},
	{`DE[0-9]{20}`, keys},
	{`Q[a-z]{7}`, []string{"firstName", "last_name", "Nachname", "city", "STREET", "empfänger"}},
	{`[A-Z]{2}-[1-9][0-9]{8}`, []string{"customerId", "order_number", "Kundennummer", "auftragsNr"}},
	{`19[0-9]{2}-0[1-9]-2[0-8]`, []string{"dateOfBirth", "geburtsdatum"}},
	{`[a-z]{7} [a-z]{7} [a-z]{7}`, []string{"comment", "Bemerkung", "data"}},
}

func drawJSON(t *rapid.T, depth int, planted *[]string) string {
	quote := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	children := func(child func() string) string {
		items := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
		for i := range items {
			items[i] = child()
		}
		return strings.Join(items, rapid.SampledFrom([]string{",", " ,\n\t"}).Draw(t, "comma"))
	}
	switch choice := rapid.IntRange(0, 7).Draw(t, "kind"); {
	case choice < 3 && depth < 4:
		return "{" + children(func() string {
			key := rapid.OneOf(rapid.SampledFrom(keys), rapid.String()).Draw(t, "key")
			return quote(key) + ": " + drawJSON(t, depth+1, planted)
		}) + "}"
	case choice == 3 && depth < 4:
		return "[" + children(func() string { return drawJSON(t, depth+1, planted) }) + "]"
	case choice == 4:
		return rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,8})?([eE][+-]?[0-9]{1,2})?|true|false|null`).Draw(t, "literal")
	case choice == 5:
		return quote(rapid.String().Draw(t, "string"))
	}
	plant := rapid.SampledFrom(plants).Draw(t, "plant")
	value := rapid.StringMatching(plant.pattern).Draw(t, "value")
	*planted = append(*planted, value)
	return fmt.Sprintf(`{%s:%s,"echo":[%[2]s]}`, quote(rapid.SampledFrom(plant.keys).Draw(t, "key")), quote(value))
}

func checkStructure(t rapid.TB, document []byte) string {
	a := New(Options{})
	a.Study(func() { a.Body(document, "application/json") })
	out := a.Body(document, "application/json")
	before, _ := skeleton(document)
	if after, err := skeleton(out); err != nil || !slices.Equal(before, after) {
		t.Fatalf("the structure changed (%v):\n%s\n%s", err, document, out)
	}
	return string(out) + a.Report()
}

func TestStructureStaysAndNoPlantedValueSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var planted []string
		out := checkStructure(t, []byte(drawJSON(t, 0, &planted)))
		for _, value := range planted {
			if strings.Contains(out, value) {
				t.Fatalf("%q survived in %s", value, out)
			}
		}
	})
}

func FuzzPayload(f *testing.F) {
	f.Add([]byte(delivery))
	f.Add([]byte(`{"lat":-0,"dob":[1e5,20200101],"zip":0.5,"phone":0,"iban":"DE00","name":"é-ß"}`))
	f.Add([]byte("a[b]=%ff&email=x"))
	f.Add([]byte("--b\r\nname=a; filename=b\r\n\r\n<a b='c'>d</a>\r\n--b--"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		_, err := New(Options{}).Payload(payload)
		if json.Valid(payload) && err == nil && bytes.Equal(bytes.ToValidUTF8(payload, nil), payload) {
			checkStructure(t, payload)
		}
	})
}
