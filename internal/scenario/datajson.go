package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	data := &Data{Rows: rowsOver(text)}
	object := jsonObject{cells: map[string]string{}, spellings: map[string]string{}}
	var raw json.RawMessage
	var row []string
	// Rows overwrite what has been read, so its lines are counted on the way.
	read, linesRead := 0, 0
	failAt := func(offset int, format string, args ...any) error {
		return &lineError{linesRead + textfile.Line(text[read:], offset-read), fmt.Sprintf(format, args...)}
	}
	for objects.More() {
		start := len(text) - len(bytes.TrimLeft(text[objects.InputOffset():], ", \t\r\n"))
		if err := objects.Decode(&raw); err != nil {
			return nil, failAt(start, "expected one JSON object to a line: %v", err)
		}
		if raw[0] != '{' {
			return nil, failAt(start, `expected a JSON object, as in {"id": 1}`)
		}
		object.parse(raw)
		for i, name := range object.names {
			switch {
			case i < len(data.Columns) && data.Columns[i] == name, slices.Contains(data.Columns, name):
			case data.Rows.Len() == 0:
				data.Columns = append(data.Columns, name)
			case needed(name):
				return nil, failAt(start, "%q is missing from the rows above: every row needs it", name)
			}
		}
		for i, name := range slices.Backward(data.Columns) {
			if _, ok := object.cells[name]; !ok && needed(name) {
				return nil, failAt(start, "this row has no %q: every row needs it", name)
			} else if !ok {
				data.Columns = slices.Delete(data.Columns, i, i+1)
				data.Rows.dropColumn(i)
			}
		}
		row = row[:0]
		for _, name := range data.Columns {
			row = append(row, object.cells[name])
		}
		end := int(objects.InputOffset())
		read, linesRead = end, linesRead+bytes.Count(text[read:end], []byte("\n"))
		data.Rows.Append(row...)
	}
	if rest := bytes.TrimSpace(text[objects.InputOffset():]); len(rest) > 0 && string(rest) != "]" {
		return nil, failAt(int(objects.InputOffset()), "expected one JSON object to a line")
	}
	return data, nil
}

// maxSpellings bounds the keys whose column names are remembered.
const maxSpellings = 4096

// jsonObject is an object's keys in order, and its values as text. Numbers keep
// their digits, and nested values their JSON.
type jsonObject struct {
	names     []string
	cells     map[string]string
	spellings map[string]string // columnName is too slow for each key of each row
}

func (o *jsonObject) parse(raw []byte) {
	o.names = o.names[:0]
	clear(o.cells)
	gjson.ParseBytes(raw).ForEach(func(key, v gjson.Result) bool {
		name, known := o.spellings[key.Str]
		if !known {
			spelling := strings.Clone(key.Str)
			if name = columnName(spelling); len(o.spellings) < maxSpellings {
				o.spellings[spelling] = name
			}
		}
		o.names = append(o.names, name)
		switch v.Type {
		case gjson.String, gjson.Null:
			o.cells[name] = v.Str
		case gjson.JSON:
			o.cells[name] = v.Get("@ugly").Raw
		default:
			o.cells[name] = v.Raw
		}
		return true
	})
}
