package scenario

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestDataAsPeopleSaveIt(t *testing.T) {
	const clean = "tenant,city\nacme,Köln\nglobex,\"Halle, \"\"Saale\"\"\"\n"
	want := &Data{Columns: []string{"tenant", "city"}, Rows: [][]string{{"acme", "Köln"}, {"globex", `Halle, "Saale"`}}}
	const tabs = "tenant\tcity\nacme\tKöln\nglobex\tHalle, \"Saale\"\n"
	for name, content := range map[string]string{
		"clean":            clean,
		"mark":             "\ufeff" + clean,
		"UTF-16 with tabs": utf16(tabs),
		"Windows-1252":     strings.ReplaceAll(clean, "ö", "\xf6"),
		"semicolons":       strings.ReplaceAll(tabs, "\t", ";"),
		"separator line":   "sep=;\r\n" + strings.ReplaceAll(tabs, "\t", ";"),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"blank rows":       "\n" + strings.ReplaceAll(clean, "\n", "\n,\n\n"),
		"title":            "Tenants of May\n\n" + clean,
		"comments":         "# exported in May, by hand\n" + clean,
		"Markdown fence":   "```csv\n" + clean + "```\n",
		"padded title":     "Tenants,\n,\n" + clean,
		"empty columns":    strings.ReplaceAll(clean, "\n", ",,\n"),
		"names":            strings.Replace(clean, "tenant,city", " Tenant\u00a0, CITY ", 1),
		"JSON Lines":       "{\"Tenant\":\"acme\",\"city\":\"Köln\"}\r\n\r\n" + `{"city":"Halle, \"Saale\"","tenant":"globex"}`,
		"JSON array":       `[{"tenant":"acme","city":"K\u00f6ln"}, {"tenant":"globex","city":"Halle, \"Saale\""}]`,
	} {
		for _, used := range []map[string]bool{nil, {"tenant": true, "city": true}} {
			got, err := parseData([]byte(content), used)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
			equal(t, name, got, want)
		}
	}
}

func TestVariablesTellASingleColumnFromItsTitle(t *testing.T) {
	got, _ := parseData([]byte("Export, May\nname\nDoe, Jo\n\" x \"\n"), map[string]bool{"name": true})
	equal(t, "data", got, &Data{Columns: []string{"name"}, Rows: [][]string{{"Doe, Jo"}, {" x "}}})
}

func TestJSONRowsKeepDigitsAndMayLackUnusedKeys(t *testing.T) {
	got, _ := parseData([]byte(`{"id": 9007199254740993, "note": 1}`+"\n"+`{"id": [1, 2]}`), map[string]bool{"id": true})
	equal(t, "data", got, &Data{Columns: []string{"id"}, Rows: [][]string{{"9007199254740993"}, {"[1,2]"}}})
}

func TestBrokenDataNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                        "is empty",
		"a,b\n":                   "no rows",
		"a,A\n1,2\n":              `rows:1: two columns are named "a"`,
		"a,b\n1,2\n3\n4,5\n":      "rows:3: this row has 1 values",
		"a,b\n1,2\n3,4,5\n6,7\n":  "rows:3: this row has 3 values",
		"a,b\n1,\"2\n3,4\n":       "rows:2: a quoted value",
		"PK\x03\x04\x00\x00\x00":  "export a spreadsheet as CSV",
		"{\"a\":1}\n{\"a\":}\n":   "rows:2: expected one JSON object",
		"{\"a\":1}\n\n{}\n":       `rows:3: this row has no "a"`,
		"{\"a\":1}\n}{\"a\":2}\n": "expected one JSON object",
	} {
		if _, err := ReadData(write(t, t.TempDir(), "rows", content), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzEveryRowFitsTheColumns(f *testing.F) {
	f.Add([]byte("title\n\na;b\n1;\"2\n3\"\n"))
	f.Add([]byte(`[{"a":1},{"a":{"b":null}}]`))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, used := range []map[string]bool{nil, {"a": true}} {
			data, err := parseData(content, used)
			if err != nil {
				continue
			}
			for _, row := range data.Rows {
				equal(t, "width", len(row), len(data.Columns))
			}
		}
	})
}
