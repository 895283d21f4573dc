package pgstat

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	// maxStatements bounds memory when every statement has its own literals.
	maxStatements   = 4096
	originsInterval = time.Second
)

// texts is what the sampler knows of statements.
type texts struct {
	parser    sqltext.Parser
	shown     map[shownText]sighting
	announced map[record.StatementID]bool
	examples  sqltext.Examples

	origins    record.Origins
	originsDue time.Time

	// cuts are yet to be completed, and wholeOf has the whole statement of a query_id.
	cuts    map[record.StatementID]cutText
	wholeOf map[int64]record.StatementID
	// counted has the texts that pg_stat_statements gave. It is nil once there were too many.
	counted map[record.StatementID]string
}

// shownText is a statement as pg_stat_activity shows it, literals and all.
type shownText struct {
	sql     string
	queryID int64
}

type sighting struct {
	id   record.StatementID
	code record.Code
	// whole is false for a text that the server cut.
	whole bool
}

type cutText struct {
	text    string
	queryID int64
}

func newTexts() texts {
	return texts{
		shown: map[shownText]sighting{}, announced: map[record.StatementID]bool{},
		cuts: map[record.StatementID]cutText{}, wholeOf: map[int64]record.StatementID{}, counted: map[record.StatementID]string{},
	}
}

// statementOf returns the ID of a backend's statement, announcing its text.
func (s *Sampler) statementOf(r activityRow, state record.State) record.StatementID {
	t, shown := &s.texts, shownText{r.query.String, r.queryID.Int64}
	seen, known := t.shown[shown]
	if !known {
		seen = s.readShown(shown)
		putBounded(t.shown, shown, seen)
	}
	// A sample more likely meets a slow run, which is the one worth a plan.
	if seen.whole && (state == record.StateActive || t.examples.Get(uint32(seen.id)).Text == "") {
		t.examples.Keep(uint32(seen.id), sqltext.Example{Text: shown.sql})
	}
	// An idle backend shows one run again and again.
	if seen.id != 0 && (state != record.StateIdle || !known) {
		t.origins.Add(record.Origin{Statement: seen.id, Code: seen.code, Count: 1})
	}
	return seen.id
}

func (s *Sampler) readShown(shown shownText) sighting {
	t := &s.texts
	size, _ := strconv.Atoi(s.server.Settings["track_activity_query_size"]) // 0 is unknown
	text, cut := t.parser.Kept(shown.sql, size)
	if text == "" {
		return sighting{}
	}
	seen := sighting{id: record.StatementID(sqltext.ID(text)), whole: !cut}
	if tags := t.parser.Tags(); tags != (sqltext.Tags{}) {
		seen.code = record.Code(tags.Code())
	}
	if strings.Contains(text, ";") {
		shown.queryID = 0 // it is that of one of the statements
	}
	if cut && shown.queryID != 0 {
		// It tells apart what differs after the cut, and joins what was cut at different places.
		seen.id = record.StatementID(sqltext.ID("query_id " + strconv.FormatInt(shown.queryID, 10)))
	}
	switch isNew := s.announce(record.Statement{ID: seen.id, Text: text, Cut: cut}); {
	case !cut:
		s.learnWhole(shown.queryID, seen.id)
	case isNew && t.wholeOf[shown.queryID] != 0:
		s.complete(seen.id, t.wholeOf[shown.queryID])
	case isNew:
		putBounded(t.cuts, seen.id, cutText{text, shown.queryID})
	}
	return seen
}

// countedStatement returns the ID of a text of pg_stat_statements, which is whole.
func (s *Sampler) countedStatement(queryID int64, sql string) record.StatementID {
	t, text := &s.texts, sqltext.Normalize(sql)
	if text == "" {
		return 0
	}
	id := record.StatementID(sqltext.ID(text))
	s.announce(record.Statement{ID: id, Text: text})
	s.learnWhole(queryID, id)
	if len(t.counted) == maxStatements {
		t.counted = nil
	} else if t.counted != nil {
		t.counted[id] = text
	}
	if len(sql) > sqltext.MaxLength && t.examples.Get(uint32(id)).Text == "" { // the record's text lacks its middle
		t.examples.Keep(uint32(id), sqltext.Example{Text: sql, Stripped: true})
	}
	return id
}

func (s *Sampler) announce(statement record.Statement) (isNew bool) {
	if isNew = !s.texts.announced[statement.ID]; isNew {
		putBounded(s.texts.announced, statement.ID, true)
		s.sink(record.Record{Statement: &statement})
	}
	return isNew
}

func (s *Sampler) learnWhole(queryID int64, whole record.StatementID) {
	if queryID == 0 || s.texts.wholeOf[queryID] != 0 {
		return
	}
	putBounded(s.texts.wholeOf, queryID, whole)
	for id, cut := range s.texts.cuts {
		if cut.queryID == queryID {
			s.complete(id, whole)
		}
	}
}

func (s *Sampler) complete(cut, whole record.StatementID) {
	delete(s.texts.cuts, cut)
	s.sink(record.Record{Completion: &record.Completion{Cut: cut, Whole: whole}})
}

// putBounded starts a full map again.
func putBounded[K comparable, V any](m map[K]V, key K, value V) {
	if len(m) >= maxStatements {
		clear(m)
	}
	m[key] = value
}

func (s *Sampler) emitOrigins() {
	s.texts.originsDue = time.Now().Add(originsInterval)
	for _, origin := range s.texts.origins.Take() {
		s.sink(record.Record{Origin: &origin})
	}
}

// Complete emits a Completion for each cut text that is the start of just one whole
// statement. tapped has all those that a tap saw, and is nil without one. Call it
// after the load, when every statement that might share a start has been seen.
func (s *Sampler) Complete(ctx context.Context, tapped map[record.StatementID]string) {
	if !s.awaitTurn(ctx) {
		return
	}
	defer s.release()
	if s.sink == nil {
		return
	}
	s.emitOrigins()
	wholes := tapped
	if tapped == nil {
		wholes = s.texts.counted
	}
	ids := slices.Collect(maps.Keys(wholes))
	list := make([]string, len(ids))
	for i, id := range ids {
		list[i] = wholes[id]
	}
	for _, id := range slices.Sorted(maps.Keys(s.texts.cuts)) {
		// pg_stat_statements would have matched a query_id, had it known the statement.
		if cut := s.texts.cuts[id]; tapped != nil || cut.queryID == 0 {
			if i := sqltext.Completes(cut.text, list); i >= 0 {
				s.complete(id, ids[i])
			}
		}
	}
}

// Example returns a whole text of a statement, literals and all, if one was seen.
func (s *Sampler) Example(ctx context.Context, id record.StatementID) sqltext.Example {
	if !s.awaitTurn(ctx) {
		return sqltext.Example{}
	}
	defer s.release()
	return s.texts.examples.Get(uint32(id))
}

// Read runs a SELECT of one value on the sampler's own connection, so that its
// cost is counted as the tool's.
func (s *Sampler) Read(ctx context.Context, sql string, into any) bool {
	if !s.awaitTurn(ctx) {
		return false
	}
	defer s.release()
	if s.session == nil {
		return false
	}
	// The next sample finds out if the connection is gone.
	return s.session.run(s.ctx, query{sql: sql, into: []any{into}}) == nil
}
