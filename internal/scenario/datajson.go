package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// parseJSONRows reads JSON Lines, or one array of objects.
func parseJSONRows(text []byte, used map[string]bool) (*Data, error) {
	objects := json.NewDecoder(bytes.NewReader(text))
	if bytes.TrimSpace(text)[0] == '[' {
		_, _ = objects.Token() // the bracket just seen
	}
	data := &Data{}
	for objects.More() {
		rest := bytes.TrimLeft(text[objects.InputOffset():], ", \t\r\n")
		fail := func(format string, args ...any) error {
			return &lineError{textfile.Line(text, len(text)-len(rest)), fmt.Sprintf(format, args...)}
		}
		var object json.RawMessage
		if err := objects.Decode(&object); err != nil {
			return nil, fail("expected one JSON object to a line: %v", err)
		}
		if object[0] != '{' {
			return nil, fail(`expected a JSON object, as in {"id": 1}`)
		}
		names, cells := jsonCells(object)
		for _, name := range names {
			// Logs and exports have optional fields, which matter only if they are used.
			if !slices.Contains(data.Columns, name) && (used == nil || used[name]) {
				if len(data.Rows) > 0 {
					return nil, fail("%q is missing from the rows above: every row needs it", name)
				}
				data.Columns = append(data.Columns, name)
			}
		}
		if len(data.Columns) == 0 {
			// Nothing is used, perhaps by a slip: show what the file offers.
			return parseUnused(text, names, used)
		}
		row := make([]string, len(data.Columns))
		for i, name := range data.Columns {
			var ok bool
			if row[i], ok = cells[name]; !ok {
				return nil, fail("this row has no %q: every row needs it", name)
			}
		}
		data.Rows = append(data.Rows, row)
	}
	if rest := bytes.TrimSpace(text[objects.InputOffset():]); len(rest) > 0 && string(rest) != "]" {
		return nil, &lineError{textfile.Line(text, int(objects.InputOffset())), "expected one JSON object to a line"}
	}
	return data, nil
}

// parseUnused reads a file of which no template uses the first row.
func parseUnused(text []byte, firstRow []string, used map[string]bool) (*Data, error) {
	if used == nil || len(firstRow) == 0 {
		return &Data{}, nil
	}
	return parseJSONRows(text, nil)
}

// jsonCells returns an object's keys in order, and its values as text. Numbers
// keep their digits, and nested values their JSON.
func jsonCells(object []byte) (names []string, cells map[string]string) {
	cells = map[string]string{}
	gjson.ParseBytes(object).ForEach(func(key, v gjson.Result) bool {
		name := columnName(key.Str)
		names = append(names, name)
		switch v.Type {
		case gjson.String, gjson.Null:
			cells[name] = v.Str
		case gjson.JSON:
			cells[name] = v.Get("@ugly").Raw
		default:
			cells[name] = v.Raw
		}
		return true
	})
	return names, cells
}
