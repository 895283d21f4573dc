package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Rehearsal is a change to one of the service's statements that a tap acts out.
type Rehearsal struct {
	Kind      string // "lock-last", "drop" or "cheap"
	Statement string
	// OtherDatabase picks the tap, as in Variant.
	OtherDatabase int
	// Role and Database are those that the service's connections name; empty
	// means those of its DSN.
	Role, Database string
}

// maxOtherDatabase is far above the number that a run can watch.
const maxOtherDatabase = 1000

func readIndexes(v value) (statements []string) {
	for _, item := range v.list() {
		statements = append(statements, item.word())
	}
	return statements
}

func readRehearsals(v value) (list []Rehearsal) {
	for _, item := range v.list() {
		s := item.section(sectionKeys["rehearsal"])
		list = append(list, Rehearsal{
			Kind: s.need("kind").choice("lock-last", "drop", "cheap"), Statement: s.need("statement").word(),
			OtherDatabase: s.get("other_database").integer(1, maxOtherDatabase), Role: s.get("role").text(), Database: s.get("database").text(),
		})
	}
	return list
}

// Login returns the two DSNs of a server, the watcher's and the service's.
// other counts from 1 in OtherDatabases; 0 is the scenario's own database.
func (s *Scenario) Login(other int) (watcher, service string) {
	if other == 0 {
		return s.Database, s.ServiceDatabase()
	}
	return s.OtherDatabases[other-1].DSN, s.ServiceDatabaseOn(s.OtherDatabases[other-1])
}

// TapOf returns the tap before a server, which is counted as in Login, or nil.
func (s *Scenario) TapOf(other int) *Tap {
	if other == 0 {
		return s.Tap
	}
	return s.OtherDatabases[other-1].Tap
}

// WithTaps returns a copy with a tap before each server to which the service can
// be pointed, which takes a service that the run starts.
func (s *Scenario) WithTaps() *Scenario {
	out := *s
	if s.Service == nil {
		return &out
	}
	if s.Tap == nil && s.Database != "" {
		out.Tap = &Tap{}
	}
	out.OtherDatabases = slices.Clone(s.OtherDatabases)
	for i, other := range out.OtherDatabases {
		if other.Tap == nil && other.Env != "" {
			out.OtherDatabases[i].Tap = &Tap{}
		}
	}
	return &out
}

// ChangesDatabase reports whether the variant changes a server's settings or catalogue.
func (v Variant) ChangesDatabase() bool {
	return len(v.Postgres)+len(v.Storage)+len(v.Indexes)+len(v.RoleSettings)+len(v.DatabaseSettings) > 0
}

// Then returns a variant that makes v's changes and then next's. It covers what
// YAML does, and is not ok if the two change different servers.
func (v Variant) Then(next Variant) (both Variant, ok bool) {
	both = v
	both.Name = strings.TrimPrefix(v.Name+" + "+next.Name, " + ")
	if next.ChangesDatabase() {
		both.OtherDatabase = next.OtherDatabase
	}
	if next.Replicas > 0 {
		both.Replicas = next.Replicas
	}
	if next.PgBouncer != nil {
		both.PgBouncer = next.PgBouncer
	}
	both.Indexes, both.Rehearsals = slices.Concat(v.Indexes, next.Indexes), slices.Concat(v.Rehearsals, next.Rehearsals)
	for name, value := range next.Postgres {
		both.Postgres = withEntry(both.Postgres, name, value)
	}
	both.Storage = overlaid(v.Storage, next.Storage)
	both.RoleSettings, both.DatabaseSettings = overlaid(v.RoleSettings, next.RoleSettings), overlaid(v.DatabaseSettings, next.DatabaseSettings)
	return both, !v.ChangesDatabase() || both.OtherDatabase == v.OtherDatabase
}

func overlaid(under, over map[string]map[string]string) map[string]map[string]string {
	for owner, values := range over {
		for name, value := range values {
			under = withEntry(under, owner, withEntry(under[owner], name, value))
		}
	}
	return under
}

// YAML writes the variant as an item of `variants`, a key to a line. It leaves
// out env, load, data, tap, apply and undo, which no fix is tried with.
func (v Variant) YAML() string {
	lines := []string{"- name: " + yamlText(v.Name)}
	add := func(key, value string) {
		if value != "" {
			lines = append(lines, "  "+key+": "+value)
		}
	}
	list := func(key string, items []string) {
		if len(items) > 0 {
			lines = append(lines, "  "+key+":\n    - "+strings.Join(items, "\n    - "))
		}
	}
	values := func(m map[string]string) string { return yamlMap(m, yamlText) }
	add("replicas", yamlCount(v.Replicas))
	if p := v.PgBouncer; p != nil {
		add("pgbouncer", yamlFields("mode", p.Mode, "pool_size", yamlCount(p.PoolSize)))
	}
	add("other_database", yamlCount(v.OtherDatabase))
	add("postgres", values(v.Postgres))
	add("role_settings", yamlMap(v.RoleSettings, values))
	add("database_settings", yamlMap(v.DatabaseSettings, values))
	add("storage", yamlMap(v.Storage, values))
	var indexes, rehearsals []string
	for _, statement := range v.Indexes {
		indexes = append(indexes, yamlText(statement))
	}
	for _, r := range v.Rehearsals {
		rehearsals = append(rehearsals, yamlFields("kind", r.Kind, "statement", yamlText(r.Statement),
			"other_database", yamlCount(r.OtherDatabase), "role", yamlText(r.Role), "database", yamlText(r.Database)))
	}
	list("indexes", indexes)
	list("rehearse", rehearsals)
	return strings.Join(lines, "\n")
}

// yamlText quotes a value. Go's escapes are all YAML's too, and keeping to ASCII
// leaves nothing that a terminal or a report would change.
func yamlText(text string) string { return strconv.QuoteToASCII(EscapeVariables(text)) }

func yamlCount(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// yamlFields takes keys and values in turn, and leaves out the empty values.
func yamlFields(pairs ...string) string {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" && pair[1] != `""` {
			fields = append(fields, pair[0]+": "+pair[1])
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// yamlMap is empty for an empty map. Variables are not expanded in keys.
func yamlMap[V any](m map[string]V, write func(V) string) string {
	if len(m) == 0 {
		return ""
	}
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		fields = append(fields, strconv.QuoteToASCII(key)+": "+write(m[key]))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
