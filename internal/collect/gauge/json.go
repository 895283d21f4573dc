package gauge

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const maxKeysShown = 12

var bracketIndex = regexp.MustCompile(`\[(\d+)\]`)

// fromJSON returns the number at a gjson path, or the sum of a list of them.
func fromJSON(body []byte, path string) (float64, error) {
	document := gjson.ParseBytes(body)
	// Jolokia reports its failures with HTTP status 200.
	if status := document.Get("status"); status.Type == gjson.Number && status.Int() >= 400 && document.Get("error_type").Exists() {
		return 0, fmt.Errorf("the reply is Jolokia's error %d (%s); check the MBean's name and the user's rights",
			status.Int(), document.Get("error_type").String())
	}
	found := document
	if path != "" {
		if found = document.Get(path); !found.Exists() {
			found = document.Get(asGJSON(path))
		}
	}
	if !found.Exists() {
		return 0, fmt.Errorf("the reply has nothing at %q%s", path, keysOf(document))
	}
	sum, ok := sumOf(found)
	switch {
	case ok:
		return sum, nil
	case path == "":
		return 0, fmt.Errorf("the reply is not a number; add the path of one, as in URL#messages%s", keysOf(found))
	}
	return 0, fmt.Errorf("the value at %q is not a number%s", path, keysOf(found))
}

// asGJSON rewrites the other common spellings: "/a/0/b", "$.a[0].b" and ".a[0].b".
func asGJSON(path string) string {
	if pointer, ok := strings.CutPrefix(path, "/"); ok {
		parts := strings.Split(pointer, "/")
		for i, part := range parts {
			parts[i] = gjson.Escape(strings.NewReplacer("~1", "/", "~0", "~").Replace(part))
		}
		return strings.Join(parts, ".")
	}
	return strings.TrimLeft(bracketIndex.ReplaceAllString(path, ".$1"), "$.")
}

func sumOf(value gjson.Result) (float64, bool) {
	switch {
	case value.Type == gjson.Number:
		return value.Num, true
	case value.Type == gjson.String:
		number, err := strconv.ParseFloat(strings.TrimSpace(value.Str), 64)
		return number, err == nil
	case !value.IsArray():
		return 0, false
	}
	var sum float64
	for _, element := range value.Array() {
		number, ok := sumOf(element)
		if !ok {
			return 0, false
		}
		sum += number
	}
	return sum, true
}

// keysOf lists an object's keys as a hint. Values are never shown.
func keysOf(value gjson.Result) string {
	if !value.IsObject() {
		return ""
	}
	var keys []string
	value.ForEach(func(key, _ gjson.Result) bool {
		keys = append(keys, strconv.Quote(key.String()))
		return len(keys) < maxKeysShown
	})
	if len(keys) == 0 {
		return ""
	}
	return "; its keys include " + strings.Join(keys, ", ")
}
