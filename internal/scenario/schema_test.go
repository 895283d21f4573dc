package scenario

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestSchemaAndReferenceHaveEveryKey(t *testing.T) {
	schema, err := os.ReadFile("../../docs/scenario.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	reference, err := os.ReadFile("../../docs/scenario.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, keys := range sectionKeys {
		path := "$defs." + name + ".properties"
		if name == "scenario" {
			path = "properties"
		}
		equal(t, name, slices.Sorted(maps.Keys(gjson.GetBytes(schema, path).Map())), slices.Sorted(slices.Values(keys)))
		for _, key := range keys {
			if !strings.Contains(string(reference), key) {
				t.Errorf("docs/scenario.md does not mention %s of %s", key, name)
			}
		}
	}
}
