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
	// Logs and exports have optional keys, which matter only if they are used.
	needed := func(name string) bool { return used == nil || used[name] }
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
			switch {
			case slices.Contains(data.Columns, name):
			case len(data.Rows) == 0:
				data.Columns = append(data.Columns, name)
			case needed(name):
				return nil, fail("%q is missing from the rows above: every row needs it", name)
			}
		}
		for i, name := range slices.Backward(data.Columns) {
			if _, ok := cells[name]; !ok && needed(name) {
				return nil, fail("this row has no %q: every row needs it", name)
			} else if !ok {
				data.dropColumn(i)
			}
		}
		row := make([]string, len(data.Columns))
		for i, name := range data.Columns {
			row[i] = cells[name]
		}
		data.Rows = append(data.Rows, row)
	}
	if rest := bytes.TrimSpace(text[objects.InputOffset():]); len(rest) > 0 && string(rest) != "]" {
		return nil, &lineError{textfile.Line(text, int(objects.InputOffset())), "expected one JSON object to a line"}
	}
	return data, nil
}

func (d *Data) dropColumn(index int) {
	d.Columns = slices.Delete(d.Columns, index, index+1)
	for i, row := range d.Rows {
		d.Rows[i] = slices.Delete(row, index, index+1)
	}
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
