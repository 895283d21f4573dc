package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Costly is a statement whose plan is worth reading.
type Costly struct {
	// Node is the server that ran it: record.NodeDatabase, or a further one.
	Node      string
	Statement record.StatementID
	// Text has no literals. Role and Database are those of the backends that ran it.
	Text, Role, Database string
}

// Costly lists the statements that matter on each server, the costliest first.
func (d *Diagnosis) Costly() []Costly {
	var all []Costly
	for _, s := range study.New(&d.system) {
		for _, c := range s.Costly() {
			all = append(all, Costly{Node: s.Run.Node, Statement: c.ID, Text: s.Statement(c.ID).Text, Role: c.Client.Role, Database: c.Client.Database})
		}
	}
	return all
}
