package rehearsal

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// effect is what a statement means for those that are held back before it.
type effect int

const (
	barrier   effect = iota // they may not pass it: all that is not known to be harmless
	ordinary                // they may pass it, unless it names their tables
	savepoint               // a later ROLLBACK TO must not undo them, nor spare them
	commit
	rollback // to a savepoint too, since none is held across one
)

// statement is what a normalized text tells. It never changes.
type statement struct {
	id     record.StatementID
	text   string // in lower case
	shape  sqltext.Shape
	effect effect

	several bool // statements in one text
	vague   bool // part of the text is missing, so it may name any table
	strands bool // a write before it could not be sent after it: it sets a savepoint, or deallocates
	unruly  bool // it may start a COPY, which a stage does not follow
}

// unknown stands for a statement whose text could not be read, and opaque for
// a cursor or a function that is called without one.
var (
	unknown = &statement{vague: true, unruly: true}
	opaque  = &statement{vague: true}
)

// maxKnownBytes bounds one connection's catalog. When it is full it starts again.
const maxKnownBytes = 256 << 10

// catalog saves describing a text twice.
type catalog struct {
	parser sqltext.Parser
	known  map[string]*statement
	bytes  int
}

// read describes SQL as a client sent it.
func (c *catalog) read(sql []byte) *statement {
	text := c.parser.Parse(string(sql))
	s := c.known[string(text)]
	if s == nil {
		if c.known == nil || c.bytes > maxKnownBytes {
			c.known, c.bytes = map[string]*statement{}, 0
		}
		s = describe(string(text))
		c.known[string(text)], c.bytes = s, c.bytes+len(text)
	}
	if bytes.Contains(sql, []byte(`\'`)) && bytes.HasSuffix(text, []byte("?")) {
		// Where that string ends depends on a setting, and it may have hidden the rest.
		return &statement{id: s.id, vague: true, unruly: true}
	}
	return s
}

func describe(normalized string) *statement {
	s := &statement{
		id:    record.StatementID(sqltext.ID(sqltext.Bound(normalized))),
		text:  strings.ToLower(normalized),
		shape: sqltext.Describe(normalized),
		vague: strings.Contains(normalized, "…"),
	}
	s.several = strings.Contains(s.text, ";")
	first, rest := firstWord(s.text)
	second, _ := firstWord(rest)
	s.unruly = first == "copy" || s.several && s.says("copy")
	s.strands = first == "savepoint" || s.says("deallocate") || s.several && (s.says("savepoint") || s.says("rollback"))
	switch first {
	case "commit", "end":
		if second != "prepared" {
			s.effect = commit
		}
	case "prepare":
		if second == "transaction" {
			s.effect = commit
		}
	case "rollback", "abort":
		s.effect = rollback
	case "savepoint", "release":
		s.effect = savepoint
	case "", "select", "insert", "update", "delete", "merge", "with", "values", "table", "show", "notify":
		createsTable := !s.shape.Writes && s.says("into")
		if !s.several && !createsTable && !s.shape.AdvisorySession && !slices.ContainsFunc(sessionFunctions, s.says) {
			s.effect = ordinary
		}
	}
	return s
}

// sessionFunctions change the session, or read what an earlier write left in it.
var sessionFunctions = []string{"set_config", "lastval", "currval"}

func firstWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " (")
	end := 0
	for end < len(text) && inWord(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

func inWord(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// says reports whether word, in lower case, is anywhere in the text.
func (s *statement) says(word string) bool {
	for from := 0; from < len(s.text); from++ {
		at := strings.Index(s.text[from:], word)
		if at < 0 {
			break
		}
		from += at
		end := from + len(word)
		if (from == 0 || !inWord(s.text[from-1])) && (end == len(s.text) || !inWord(s.text[end])) {
			return true
		}
	}
	return false
}

// touches reports whether s may use a table that earlier reads or writes. Any
// word will do, a column's name too: a miss would cost more than a false alarm.
func (s *statement) touches(earlier *statement) bool {
	return s.vague || earlier.vague || slices.ContainsFunc(earlier.shape.Tables, func(table string) bool {
		return s.says(strings.ToLower(strings.ReplaceAll(table, `"`, `""`)))
	})
}

// obstacle returns why the text alone rules out a kind of rehearsal, or "".
func (s *statement) obstacle(kind Kind) Reason {
	switch {
	case s.several:
		return SeveralStatements
	case s.effect != ordinary, kind == LockLast && !s.shape.Writes && !s.shape.LocksRows:
		return Unsuitable
	case s.shape.Writes && s.says("returning"):
		return ReturnsRows
	}
	return ""
}
