// Package waits knows what each wait event of PostgreSQL, and of the services
// built on it, is a wait for. It guesses nothing from a name that it lacks.
package waits

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// group is some events of one type, and the part of the time that they are.
type group struct {
	part, kind string
	names      string // separated by spaces, in any case
}

// certain gives the types whose every event, even a new one, means the same.
// IO is not one: Aurora's commit is of that type.
var certain = map[string]string{
	"Lock":      result.PartOtherLock,
	"Client":    result.PartIdleTx,
	"LWLock":    result.PartInternal,
	"BufferPin": result.PartInternal,
	"Activity":  result.PartInternal,
}

var parts = index(postgres, aurora, neon, alloyDB)

func index(sources ...[]group) map[string]string {
	parts := map[string]string{}
	for _, groups := range sources {
		for _, g := range groups {
			for name := range strings.FieldsSeq(g.names) {
				parts[g.kind+":"+strings.ToLower(name)] = g.part
			}
		}
	}
	return parts
}

// Part returns one of result's Part names for a wait as a recording spells it:
// its type, a colon, and its name in lower case, since versions differ in that.
func Part(wait string) string {
	if part, known := parts[wait]; known {
		return part
	}
	kind, _, _ := strings.Cut(wait, ":")
	if part, known := certain[kind]; known {
		return part
	}
	return result.PartUnknown
}
