package plan

import (
	"context"
	_ "embed" // for tableSQL
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	maxTables = 96
	// maxReferences bounds a table's foreign keys; those of the largest tables are kept.
	maxReferences = 24
	// maxNamed bounds the tables that a notice names.
	maxNamed = 5
)

// tableSQL gives a record.Table as JSON, still with its literals.
//
//go:embed table.sql
var tableSQL string

// describedTable is the output of tableSQL.
type describedTable struct {
	record.Table
	Triggers []struct {
		record.Trigger
		Source string `json:"source"`
	} `json:"sourced_triggers"`
}

// describeTables emits the statements' own tables first, and then, as far as the
// bound allows, those that their writes reach through foreign keys and triggers.
func (r *reader) describeTables(ctx context.Context, statements []Statement, plans []*record.Plan) {
	type wanted struct {
		sessions  []*session
		name      string
		statement Statement
	}
	var reached []wanted
	tables := map[string]*record.Table{}
	describe := func(w wanted) *record.Table {
		if !r.described[w.name] && len(r.described) < maxTables {
			r.described[w.name] = true
			tables[w.name] = r.describeTable(ctx, w.sessions, w.name, w.statement.Role)
		}
		return tables[w.name]
	}
	for i, s := range statements {
		sessions, err := r.sessionsOn(ctx, s.Database)
		if err != nil {
			continue
		}
		p := plans[i]
		if p.Root == nil || len(p.Tables) == 0 {
			for _, found := range sessions[0].locate(ctx, s.Role, r.searchPath(), sqltext.Relations(s.Text)) {
				p.Tables = appendNew(p.Tables, found.Tables...)
			}
		}
		for n := 0; n < len(p.Tables); n++ {
			table := describe(wanted{sessions, p.Tables[n], s})
			if table == nil {
				continue
			}
			p.Tables = appendNew(p.Tables, table.Parent)
			for _, name := range reachedFrom(table) {
				if w := (wanted{sessions, name, s}); sqltext.Describe(s.Text).Writes {
					reached = slices.Insert(reached, 0, w)
				} else {
					reached = append(reached, w)
				}
			}
		}
	}
	for _, w := range reached {
		describe(w)
	}
}

func reachedFrom(table *record.Table) (names []string) {
	for _, trigger := range table.Triggers {
		names = appendNew(names, trigger.Tables...)
	}
	for _, key := range table.ReferencedBy {
		names = appendNew(names, key.Table)
	}
	return names
}

func appendNew(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// describeTable emits a table, and returns nil if it is gone or cannot be read.
func (r *reader) describeTable(ctx context.Context, sessions []*session, name, role string) *record.Table {
	// Either part of the name may hold a dot.
	var endings []string
	for i, c := range name {
		if c == '.' {
			endings = append(endings, name[i+1:])
		}
	}
	var described describedTable
	if err := sessions[0].read(ctx, tableSQL, []any{name, endings}, &described); err != nil {
		if refusalFor(err).SQLState == lockNotAvailable {
			r.locked = append(r.locked, name)
		} else if !errors.Is(err, pgx.ErrNoRows) {
			r.unread = append(r.unread, name)
		}
		return nil
	}
	table := &described.Table
	table.PartitionKey = sqltext.Normalize(table.PartitionKey)
	table.ReferencedBy = table.ReferencedBy[:min(len(table.ReferencedBy), maxReferences)]
	table.DeadRows = max(table.DeadRows, r.Vacuum.deadRows[name])
	for i := range table.Indexes {
		index := &table.Indexes[i]
		index.Predicate = sqltext.Normalize(index.Predicate)
		for k, key := range index.Keys {
			index.Keys[k] = sqltext.Normalize(key)
		}
		if index.FastUpdate {
			index.PendingBytes = sessions[0].pendingBytes(ctx, index.SQL)
		}
	}
	for i := range table.Policies {
		table.Policies[i].Using = sqltext.Normalize(table.Policies[i].Using)
	}
	for _, trigger := range described.Triggers {
		for _, found := range sessions[0].locate(ctx, role, r.searchPath(), sqltext.Relations(trigger.Source)) {
			trigger.Tables = appendNew(trigger.Tables, found.Tables...)
		}
		table.Triggers = append(table.Triggers, trigger.Trigger)
	}
	for _, s := range sessions {
		if s.addStatistics(ctx, table, endings) {
			break
		}
	}
	kept := *table // the sink owns its record
	r.Sink(record.Record{Table: table})
	return &kept
}

// noticeUnread keeps a table without a record from passing for one without a fault.
func (r *reader) noticeUnread() {
	notice := func(names []string, why string) {
		if len(names) == 0 {
			return
		}
		list := strings.Join(names[:min(len(names), maxNamed)], ", ")
		if len(names) > maxNamed {
			list += fmt.Sprintf(" and %d more", len(names)-maxNamed)
		}
		r.Sink(record.Record{Notice: &record.Notice{
			Source: record.SourcePlans, Kind: record.NoticeUnavailable,
			Text: fmt.Sprintf("The indexes, triggers and dead rows of %s: %s", list, why),
		}})
	}
	notice(r.locked, "an exclusive lock, such as a migration's, was in the way after the load. Run again once it is gone.")
	notice(r.unread, "the reading of the catalogues failed or was cut short.")
}

// addStatistics reports whether the role could see any, which takes SELECT on the table.
func (s *session) addStatistics(ctx context.Context, table *record.Table, endings []string) bool {
	var statistics map[string]struct{ Distinct, Top float64 }
	if s.read(ctx, `SELECT coalesce(json_object_agg(attname, json_build_object('distinct', n_distinct, 'top', most_common_freqs[1])), '{}')
		FROM pg_stats WHERE tablename = ANY ($2::text[]::name[]) AND schemaname || '.' || tablename = $1::text`, []any{table.Name, endings}, &statistics) != nil {
		return false
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		column.Distinct, column.TopShare = statistics[column.Name].Distinct, statistics[column.Name].Top
		if column.Distinct < 0 { // a share of the rows
			column.Distinct *= -max(table.PlannedRows, 0)
		}
	}
	table.Analyzed = table.Analyzed || len(statistics) > 0
	return len(statistics) > 0
}

// pendingBytes measures a GIN index's pending list, where pgstattuple is installed.
func (s *session) pendingBytes(ctx context.Context, index string) (bytes *int64) {
	var schema string
	if s.read(ctx, `SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pgstattuple'`, nil, &schema) != nil ||
		s.read(ctx, `SELECT pending_pages * current_setting('block_size')::bigint FROM `+schema+`.pgstatginindex($1::text::regclass)`, []any{index}, &bytes) != nil {
		return nil
	}
	return bytes
}
