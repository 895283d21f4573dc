package record

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// sampleLine sets fields by reflection, so that one added to a sample's types
// fails the tests until sampleDecoder knows it.
func sampleLine(t *rapid.T) []byte {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				if rapid.Bool().Draw(t, "set") {
					fill(v.Field(i))
				}
			}
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range rapid.IntRange(1, 3).Draw(t, "length") {
				v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
				fill(v.Index(i))
			}
		case v.Kind() == reflect.String:
			v.SetString(rapid.StringMatching(`[a-z:. é},]{0,6}`).Draw(t, "text"))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(rapid.Uint32().Draw(t, "number")).Convert(v.Type()))
		}
	}
	rec := Record{Activity: &Activity{}}
	fill(reflect.ValueOf(&rec.At).Elem())
	fill(reflect.ValueOf(rec.Activity).Elem())
	line, err := json.Marshal(rec)
	if err != nil {
		t.Fatal(err)
	}
	return append(line, '\n')
}

func TestSamplesDecodeAsEncodingJSONHasThemWholeOrDamaged(t *testing.T) {
	damage := rapid.SampledFrom([]string{"", "0", "9", "99999999999999999999", "-", ".5", "e1", ",", `"`, `\`, `\n`, "\t", "\xff", "{", "}", "[", "]", " "})
	rapid.Check(t, func(t *rapid.T) {
		d := sampleDecoder{words: map[string]string{}}
		agrees := func(line []byte) (known bool) {
			var got, want Record
			if known = d.decode(line, &got); known {
				if err := json.Unmarshal(line, &want); err != nil {
					t.Fatalf("took %s, in which: %v", line, err)
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("misread %s as %+v", line, got.Activity)
			}
			return known
		}
		line := sampleLine(t)
		if !agrees(line) {
			t.Fatalf("did not know %s", line)
		}
		with, length := []byte(damage.Draw(t, "damage")), rapid.IntRange(0, 2).Draw(t, "bytes lost")
		for at := range len(line) - length {
			agrees(slices.Concat(line[:at], with, line[at+length:]))
		}
	})
}
