package investigate

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

func TestABusierCopyOfTheServiceInAnotherDatabaseIsNotRehearsed(t *testing.T) {
	const statement = "UPDATE stock SET sold = ?"
	by := func(client int) record.Backend {
		return record.Backend{Client: client, State: record.StateActive, Statement: record.StatementID(sqltext.ID(statement))}
	}
	l := newLogins()
	for _, r := range []record.Record{
		{Server: &record.Server{Database: "staging"}},
		{Client: &record.Client{ID: 1, Role: "app", Database: "staging"}},
		{Client: &record.Client{ID: 2, Role: "app", Database: "preview"}},
		{Step: &record.Step{Purpose: record.PurposeLoad}},
		{Activity: &record.Activity{Backends: []record.Backend{by(1), by(2), by(2)}}},
	} {
		l.add(r)
	}
	if role, database := l.of(record.NodeDatabase, statement); role != "app" || database != "staging" {
		t.Errorf("got %s in %s", role, database)
	}
}
