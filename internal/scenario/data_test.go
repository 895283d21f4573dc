package scenario

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func rowsOf(table [][]string) (rows Rows) {
	for _, row := range table {
		rows.Append(row...)
	}
	return rows
}

func TestDataAsPeopleSaveIt(t *testing.T) {
	const clean = "tenant,city\nacme,Köln\nglobex,\"Halle, \"\"Saale\"\"\"\n"
	want := &Data{Columns: []string{"tenant", "city"}, Rows: rowsOf([][]string{{"acme", "Köln"}, {"globex", `Halle, "Saale"`}})}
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
		"underlined title": "Tenants\n-------\n" + clean,
		"comments":         "# exported in May, by hand\n" + clean,
		"Markdown fence":   "```csv\n" + clean + "```\n",
		"padded title":     "Tenants,\n,\n" + clean,
		"empty columns":    strings.ReplaceAll(clean, "\n", ",,\n"),
		"names":            strings.Replace(clean, "tenant,city", " Tenant\u00a0, CITY ", 1),
		"JSON Lines":       "{\"Tenant\":\"acme\",\"city\":\"Köln\"}\r\n\r\n" + `{"city":"Halle, \"Saale\"","tenant":"globex"}`,
		"JSON array":       `[{"tenant":"acme","city":"K\u00f6ln"}, {"tenant":"globex","city":"Halle, \"Saale\""}]`,
	} {
		for _, used := range []map[string]bool{nil, {"tenant": true, "city": true}} {
			got, err := parseData(textfile.Decode([]byte(content)), used)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
			equal(t, name, got, want)
		}
	}
}

func TestVariablesTellASingleColumnFromItsTitle(t *testing.T) {
	got, _ := parseData([]byte("Export, May\nname\nDoe, Jo\n\" x \"\n"), map[string]bool{"name": true})
	equal(t, "data", got, &Data{Columns: []string{"name"}, Rows: rowsOf([][]string{{"Doe, Jo"}, {" x "}})})
}

func TestJSONRowsKeepDigitsAndMayLackUnusedKeys(t *testing.T) {
	got, _ := parseData([]byte(`{"id": 9007199254740993, "note": 1}`+"\n"+`{"id": [1, 2]}`), map[string]bool{"id": true})
	equal(t, "data", got, &Data{Columns: []string{"id"}, Rows: rowsOf([][]string{{"9007199254740993"}, {"[1,2]"}})})
}

func TestBrokenDataNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "is empty",
		"a,b\n":                            "no rows",
		"a,A\n1,2\n":                       `rows:1: two columns are named "a"`,
		"a,b\n1,2\n3\n4,5\n":               "rows:3: this row has 1 values",
		"a,b\n1,2\n3,4,5\n6,7\n":           "rows:3: this row has 3 values",
		"a,b\n1,\"2\n3,4\n":                "rows:2: a quoted value",
		"PK\x03\x04\x00\x00\x00":           "export a spreadsheet as CSV",
		"{\"a\":1}\n{\"a\":}\n":            "rows:2: expected one JSON object",
		"{\"a\":1}\n\n{}\n":                `rows:3: this row has no "a"`,
		"a,b\n\"1\n\n\",2\n3,\"4\n5":       "rows:5: a quoted value",
		"{\"a\":\"\\n\\n\"}\n{\"a\":1}\n7": "rows:3: expected a JSON object",
		"{\"a\":1}\n}{\"a\":2}\n":          "expected one JSON object",
	} {
		if _, err := ReadData(write(t, t.TempDir(), "rows", content), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestATablePrintedForPeopleIsRefused(t *testing.T) {
	for name, content := range map[string]string{
		"psql":             " id \n----\n  1\n  2\n(2 rows)\n\n",
		"two columns":      " id | name \r\n----+------\r\n  1 | a, b\r\n(1 row)\r\n",
		"no footer":        "Timing is on.\n id \n----\n  1\n",
		"unaligned":        "id\n1\n2\n(2 rows)\n",
		"German":           "id|name\n1|a\n2|b\n(2 Zeilen)\n",
		"expanded":         "-[ RECORD 1 ]\nid   | 1\nname | a\n",
		"a border":         "+----+\n| id |\n+----+\n|  1 |\n+----+\n",
		"lines":            "┌────┐\n│ id │\n├────┤\n│  1 │\n└────┘\n",
		"a Markdown table": "| id | name |\n|---:|:-----|\n| 1 | a |\n",
	} {
		if _, err := parseData([]byte(content), map[string]bool{"id": true}); err == nil || !strings.Contains(err.Error(), "psql --csv") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	got, _ := parseData([]byte("id\n\"---\"\n---\n(2 rows)\n\"(3 rows)\"\n"), nil)
	equal(t, "values", got, &Data{Columns: []string{"id"}, Rows: rowsOf([][]string{{"---"}, {"---"}, {"(2 rows)"}, {"(3 rows)"}})})
}

func TestDataIsReadInItsNamedEncodingOrWithAWarning(t *testing.T) {
	const mixed, shiftJIS = "name\nMüller\nJos\xe9\n", "name\n\x83\x65\x83\x58\x83\x67\n"
	for _, c := range []struct{ content, encoding, first, message string }{
		{"name\nMüller\n", "", "Müller", ""},
		{utf16("name\nMüller\n"), "", "Müller", ""},
		{mixed, "", "MÃ¼ller", "rows.csv stops being UTF-8 at line 3, so all of it was read as Windows-1252"},
		{shiftJIS, "", "ƒeƒXƒg", "at line 2"},
		{shiftJIS, "Shift_JIS", "テスト", ""},
		{"name\nJos\xe9\n", "latin1", "José", ""},
		{"\ufeffname\nJosé\n", "latin1", "José", ""},
		{"name\n\ufffd\n", "utf-8", "\ufffd", ""},
		{mixed, "utf-8", "", "rows.csv: line 3 is not valid utf-8"},
		{"\ufeff" + mixed, "latin1", "", "line 3 is not valid"},
		{utf16("name\nJosé\n"), "utf-8", "José", ""},
		{"name\nJos\xc3", "", "JosÃ", "at line 2"},
		{shiftJIS, "japanese", "", `unknown encoding "japanese"`},
	} {
		dir := t.TempDir()
		write(t, dir, "rows.csv", c.content)
		s, err := Parse("s.yaml", []byte("target: http://localhost/{{name}}\ndata: {file: rows.csv, encoding: '"+c.encoding+"'}"), dir, nil)
		first, message := "", fmt.Sprint(err)
		if err == nil {
			first, message = s.Data.Rows.Row(0, nil)[0], strings.Join(s.DataWarnings(), "")
		}
		if first != c.first || !strings.Contains(message, c.message) || c.message == "" && message != "" {
			t.Errorf("%q as %q: got %q and %q", c.content, c.encoding, first, message)
		}
	}
}

// The files are far longer than a reader's buffer, since rows are written over the text.
func TestEveryRowOfALongFileIsKeptInLittleMemory(t *testing.T) {
	const count = 20_000
	note := func(i int) string { return strings.Repeat("é\n", i%5) }
	csv, lines := bytes.NewBufferString("id,note\n"), &bytes.Buffer{}
	for i := range count {
		fmt.Fprintf(csv, "%d,\"%s\"\n", i, note(i))
		fmt.Fprintf(lines, `{"id":%d,"%s":0,"note":%q}`+"\n", i, []string{"early", "late"}[2*i/count], note(i))
	}
	for name, content := range map[string]string{"CSV": csv.String(), "UTF-16": utf16(csv.String()), "JSON Lines": lines.String()} {
		path := write(t, t.TempDir(), "rows", content)
		before := liveBytes()
		data, err := readData(path, "", "", map[string]bool{"id": true, "note": true})
		if err != nil {
			t.Fatal(err)
		}
		if held := liveBytes() - before; held > 2*len(content) {
			t.Errorf("%s: %d bytes are held for a file of %d", name, held, len(content))
		}
		equal(t, "rows", data.Rows.Len(), count)
		for i := 0; i < count && !t.Failed(); i++ {
			equal(t, name, data.Rows.Row(i, nil), []string{fmt.Sprint(i), note(i)})
		}
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func FuzzEveryRowFitsTheColumns(f *testing.F) {
	f.Add([]byte("title\n\na;b\n1;\"2\n3\"\n"))
	f.Add([]byte(`[{"a":1},{"a":{"b":null}}]`))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, used := range []map[string]bool{nil, {"a": true}} {
			data, err := parseData(bytes.ToValidUTF8(content, nil), used)
			if err != nil {
				continue
			}
			for row := range data.Rows.All() {
				equal(t, "width", len(row), len(data.Columns))
			}
		}
	})
}
