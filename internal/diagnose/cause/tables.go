package cause

import (
	"maps"
	"slices"
)

// tableNamed resolves a name in a statement's text to "schema.table", or "".
func (e Evidence) tableNamed(s Statement, schema, name string) string {
	if schema != "" {
		if _, known := e.Tables[schema+"."+name]; known {
			return schema + "." + name
		}
		return ""
	}
	// The service's search path is not known: prefer what the collector resolved, then the default path.
	var resolved []string
	if s.Plan != nil {
		resolved = s.Plan.Tables
	}
	for _, table := range slices.Concat(resolved, []string{s.Role + "." + name, "public." + name}, slices.Sorted(maps.Keys(e.Tables))) {
		if _, known := e.Tables[table]; known && len(table) > len(name) && table[len(table)-len(name)-1:] == "."+name {
			return table
		}
	}
	return ""
}
