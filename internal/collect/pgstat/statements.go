package pgstat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxUsedStatements bounds a Usage; the statements that took longest are kept.
const maxUsedStatements = 200

// Statements nested in functions are left out, since their callers' time
// includes theirs. An extension older than 1.9 has no such column, and its rows
// read as top-level through the outer one.
const statementTotalsSQL = `SELECT s.* FROM (SELECT true AS toplevel) fallback, LATERAL (
	SELECT queryid, sum(calls)::bigint, (sum(total_exec_time) * 1e6)::bigint, sum(rows)::bigint,
		sum(shared_blks_read)::bigint, (sum(temp_blks_written) * current_setting('block_size')::int)::bigint
	FROM %s(false) WHERE dbid = $1::text::oid AND queryid IS NOT NULL AND toplevel GROUP BY queryid) s`

// statementUsage returns the change in pg_stat_statements, which is never reset.
func (s *Sampler) statementUsage(ctx context.Context) ([]record.StatementUsage, error) {
	totals := map[int64]record.StatementUsage{}
	var queryID int64
	var u record.StatementUsage
	err := s.session.run(ctx, query{
		sql: fmt.Sprintf(statementTotalsSQL, s.catalog.statements), args: []string{fmt.Sprint(s.catalog.database)},
		into: []any{&queryID, &u.Calls, (*int64)(&u.Time), &u.Rows, &u.BlocksRead, &u.TempBytes},
		each: func() { totals[queryID] = u },
	})
	if err != nil {
		return nil, err
	}
	last := s.usage.statements
	s.usage.statements = totals
	if last == nil {
		return nil, nil
	}
	used := slices.DeleteFunc(slices.Collect(maps.Keys(totals)), func(id int64) bool { return totals[id].Calls == last[id].Calls })
	if err := s.learnStatements(ctx, used); err != nil {
		return nil, err
	}

	byID := map[record.StatementID]record.StatementUsage{}
	for _, queryID := range used {
		id, before, now := s.usage.statementIDs[queryID], last[queryID], totals[queryID]
		if id == 0 {
			continue
		}
		if now.Calls < before.Calls {
			before = record.StatementUsage{} // it was evicted, or someone reset the view
		}
		sum := byID[id]
		sum.Statement = id
		sum.Calls += growth(before.Calls, now.Calls)
		sum.Time += growth(before.Time, now.Time)
		sum.Rows += growth(before.Rows, now.Rows)
		sum.BlocksRead += growth(before.BlocksRead, now.BlocksRead)
		sum.TempBytes += growth(before.TempBytes, now.TempBytes)
		byID[id] = sum
	}
	list := slices.SortedFunc(maps.Values(byID), func(a, b record.StatementUsage) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Statement, b.Statement))
	})
	return list[:min(len(list), maxUsedStatements)], nil
}

// learnStatements fetches the texts that are new. It is a query of its own
// because the server reads its whole file of texts to give any.
func (s *Sampler) learnStatements(ctx context.Context, queryIDs []int64) error {
	if s.usage.statementIDs == nil || len(s.usage.statementIDs) > 4*maxStatements {
		s.usage.statementIDs = map[int64]record.StatementID{}
	}
	missing := slices.DeleteFunc(slices.Clone(queryIDs), func(id int64) bool {
		_, known := s.usage.statementIDs[id]
		return known
	})
	if len(missing) == 0 {
		return nil
	}
	var queryID int64
	var text string
	return s.session.run(ctx, query{
		sql: fmt.Sprintf(`SELECT queryid, query FROM %s(true)
			WHERE dbid = $1::text::oid AND queryid IN (SELECT unnest($2::text::bigint[])) AND query IS NOT NULL`, s.catalog.statements),
		args: []string{fmt.Sprint(s.catalog.database), arrayOf(missing)}, into: []any{&queryID, &text},
		each: func() {
			s.usage.statementIDs[queryID] = 0
			if !strings.Contains(text, marker) {
				s.usage.statementIDs[queryID] = s.countedStatement(queryID, text)
			}
		},
	})
}
