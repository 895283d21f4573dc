package systems

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// Setting is what has been changed in a Growing case. Zero leaves a size as it was.
type Setting struct {
	// Fixes names the changes of code that are switched on.
	Fixes []string `json:"fixes,omitempty"`
	// SQL has been run on the primary, line by line.
	SQL        []string `json:"sql,omitempty"`
	Replicas   int      `json:"replicas,omitempty"`
	Pool       int      `json:"pool,omitempty"`
	PoolerSize int      `json:"pooler_size,omitempty"`
}

func (s Setting) has(f fix) bool { return slices.Contains(s.Fixes, f.name) }

// Changes lists them one by one, as Parse reads them, but for the SQL.
func (s Setting) Changes() []string {
	changes := slices.Concat(s.Fixes, s.SQL)
	for _, size := range s.sizes() {
		if *size.value > 0 {
			changes = append(changes, fmt.Sprintf("%s=%d", size.name, *size.value))
		}
	}
	return changes
}

func (s Setting) String() string { return cmp.Or(strings.Join(s.Changes(), ", "), "no change") }

type namedSize struct {
	name  string
	value *int
}

func (s *Setting) sizes() []namedSize {
	return []namedSize{{"replicas", &s.Replicas}, {"pool", &s.Pool}, {"pooler", &s.PoolerSize}}
}

// fix is a real change, and the steps of a plan that ask for it.
type fix struct {
	name string
	// limits is empty for any.
	limits   []result.Limit
	remedies []string
	// request is the one that it changes, and table the one that it is about; either may be empty.
	request string
	table   table
	// sql is all there is to the fix, if it is set.
	sql string
}

// answers reports whether a step asks for this fix. It must point at the right
// request or table, and at no wrong one.
func (f fix) answers(step result.PlanStep) bool {
	if !slices.Contains(f.remedies, step.Remedy) || len(f.limits) > 0 && !slices.Contains(f.limits, step.Limit) {
		return false
	}
	if step.Limit == result.RowLock && step.Object != "" && step.Object != f.table.object() {
		return false
	}
	if step.Request != "" || f.request == "" {
		return step.Request == f.request
	}
	return f.table != "" && (step.Object == f.table.object() || strings.Contains(step.Statement, string(f.table)))
}

// Fixes names the case's changes of code.
func (g Growing) Fixes() (names []string) {
	for _, f := range g.fixes {
		names = append(names, f.name)
	}
	return names
}

// Parse reads changes such as "index" and "replicas=3".
func (g Growing) Parse(changes []string) (s Setting, err error) {
	for _, change := range changes {
		name, number, _ := strings.Cut(change, "=")
		i := slices.IndexFunc(s.sizes(), func(size namedSize) bool { return size.name == name })
		n, _ := strconv.Atoi(number)
		switch {
		case i >= 0 && n > 0:
			*s.sizes()[i].value = n
		case slices.Contains(g.Fixes(), change):
			s.Fixes = append(s.Fixes, change)
		default:
			return s, fmt.Errorf("%s has no change %q; choose from: %s", g.Name, change, strings.Join(append(g.Fixes(), "replicas=N", "pool=N", "pooler=N"), ", "))
		}
	}
	return s, nil
}

// Apply returns s with exactly what a step says: its numbers, its SQL, and the
// change of code that it asks for. It reports false of a step that is none of these.
func (g Growing) Apply(s Setting, step result.PlanStep) (Setting, bool) {
	s.Replicas, s.Pool, s.PoolerSize = cmp.Or(step.Replicas, s.Replicas), cmp.Or(step.Pool, s.Pool), cmp.Or(step.PoolerSize, s.PoolerSize)
	if step.SQL != "" {
		s.SQL = slices.Concat(s.SQL, strings.Split(strings.TrimSpace(step.SQL), "\n"))
	}
	// Where a step has SQL of its own, the case's must not make up for it.
	i := slices.IndexFunc(g.fixes, func(f fix) bool { return f.answers(step) && (f.sql == "" || step.SQL == "") })
	if i >= 0 && !s.has(g.fixes[i]) {
		s.Fixes = slices.Concat(s.Fixes, []string{g.fixes[i].name})
	}
	return s, i >= 0 || step.SQL != "" || step.Replicas+step.Pool+step.PoolerSize > 0
}
