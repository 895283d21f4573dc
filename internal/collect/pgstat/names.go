package pgstat

import (
	"context"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxClients bounds memory when every connection has its own name.
const maxClients = 2000

// names remembers what has been looked up or announced.
type names struct {
	databases, roles map[uint32]string
	clients          map[record.Client]int // keyed without the ID
}

func newNames() names {
	return names{
		databases: map[uint32]string{0: ""}, roles: map[uint32]string{0: ""},
		clients: map[record.Client]int{},
	}
}

// learnNames looks up the databases and roles that appear for the first time.
func (s *Sampler) learnNames(ctx context.Context, rows []activityRow) error {
	var databases, roles []uint32
	for _, r := range rows {
		if _, ok := s.names.databases[r.database.Uint32]; !ok {
			databases = append(databases, r.database.Uint32)
		}
		if _, ok := s.names.roles[r.role.Uint32]; !ok {
			roles = append(roles, r.role.Uint32)
		}
	}
	if len(databases)+len(roles) == 0 {
		return nil
	}
	var oid uint32
	var name string
	return s.session.run(ctx, query{
		sql:  `SELECT id, coalesce((SELECT datname::text FROM pg_database WHERE oid = id), '') FROM unnest($1::text::oid[]) id`,
		args: []string{arrayOf(databases)}, into: []any{&oid, &name},
		each: func() { s.names.databases[oid] = name },
	}, query{
		sql:  `SELECT id, pg_get_userbyid(id)::text FROM unnest($1::text::oid[]) id`,
		args: []string{arrayOf(roles)}, into: []any{&oid, &name},
		each: func() { s.names.roles[oid] = name },
	})
}

// clientID returns the ID of the row's group, announcing a new one.
func (s *Sampler) clientID(r activityRow) int {
	client := record.Client{
		Database: s.names.databases[r.database.Uint32], Role: s.names.roles[r.role.Uint32],
		Application: r.application.String,
	}
	if r.address.IsValid() {
		client.Address = r.address.Addr().String()
	}
	if client.Application == applicationName {
		client.Application = ""
	}
	if r.kind.String != clientBackend {
		client.Type = r.kind.String
	}
	id, known := s.names.clients[client]
	if !known && len(s.names.clients) >= maxClients {
		client.Application, client.Address = "", ""
		id, known = s.names.clients[client]
	}
	if known {
		return id
	}
	id = len(s.names.clients) + 1
	s.names.clients[client] = id
	announced := client
	announced.ID = id
	s.sink(record.Record{Client: &announced})
	return id
}
