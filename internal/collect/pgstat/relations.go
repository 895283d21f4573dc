package pgstat

import (
	"context"
	"time"
)

const (
	maxRelations = 50_000
	// unknownRetry spaces the lookups of a relation that the catalog does not
	// show, such as one whose CREATE has not committed.
	unknownRetry = 2 * time.Second
)

// An index goes by its table's name, and a partition by its topmost parent's,
// as in the service's statements. Nothing here locks the relation itself. The
// key is the primary key, or else the narrowest plain unique index.
const relationsSQL = `SELECT c.oid, n.nspname || '.' || t.relname,
	c.relkind IN ('r', 'p', 'm') AND c.oid >= 16384 AND c.relpersistence <> 't',
	format('%s.%I', c.relnamespace::regnamespace, c.relname),
	c.relkind = 'r' AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE'),
	coalesce(k.columns, '{}'), coalesce(k.bare, '{}')
	FROM pg_class c
	LEFT JOIN pg_index x ON x.indexrelid = c.oid
	JOIN pg_class t ON t.oid = coalesce(pg_partition_root(coalesce(x.indrelid, c.oid))::oid, x.indrelid, c.oid)
	JOIN pg_namespace n ON n.oid = t.relnamespace
	LEFT JOIN LATERAL (
		SELECT array_agg(quote_ident(a.attname) ORDER BY u.place) AS columns,
			array_agg(y.typcategory = 'N' ORDER BY u.place) AS bare
		FROM (SELECT indkey, indnkeyatts FROM pg_index
			WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
			ORDER BY indisprimary DESC, indnkeyatts, indexrelid LIMIT 1) i
		CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY u(attnum, place)
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = u.attnum
		JOIN pg_type y ON y.oid = a.atttypid
		WHERE u.place <= i.indnkeyatts) k ON true
	WHERE c.oid = ANY ($1::text::oid[])`

// relation is what the catalog says of a locked relation.
type relation struct {
	table     string // "schema.table"; empty if unknown
	userTable bool
	quoted    string // its own name, for SQL
	readable  bool
	// keyColumns are quoted for SQL. bareKey says which of them hold numbers.
	keyColumns []string
	bareKey    []bool
	// retryAt delays the next lookup of an unknown relation, or of a known
	// one's rows, after a failure.
	retryAt time.Time
}

// relations caches the relations of the sampler's database by OID.
type relations map[uint32]relation

// isLocal says whether the lock is on a relation that this database's catalog
// describes. Another database's OIDs mean something else here, or nothing.
func (s *Sampler) isLocal(t lockTag) bool {
	return t.relation.Valid && (t.database.Uint32 == s.catalog.database || t.database.Uint32 == 0)
}

func (s *Sampler) relationOf(t lockTag) relation {
	if !s.isLocal(t) {
		return relation{}
	}
	return s.relations[t.relation.Uint32]
}

func (s *Sampler) learnRelations(ctx context.Context, locks []lock) error {
	if len(s.relations) > maxRelations {
		clear(s.relations)
	}
	now := time.Now()
	var missing []uint32
	for _, l := range locks {
		if r := s.relationOf(l.lockTag); s.isLocal(l.lockTag) && r.table == "" && now.After(r.retryAt) {
			s.relations[l.relation.Uint32] = relation{retryAt: now.Add(unknownRetry)}
			missing = append(missing, l.relation.Uint32)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	var oid uint32
	var r relation
	return s.session.run(ctx, query{
		sql: relationsSQL, args: []string{arrayOf(missing)},
		into: []any{&oid, &r.table, &r.userTable, &r.quoted, &r.readable, &r.keyColumns, &r.bareKey},
		each: func() { s.relations[oid], r = r, relation{} },
	})
}
