package sqltext

import (
	"slices"
	"strings"
)

// Shape is what a statement does, as far as its text tells. For a text of
// several statements, the names are those of the one that locks the most, and
// a flag is set if it holds for any.
type Shape struct {
	// Verb is the first keyword in upper case or, for a WITH, the writing verb.
	// START is BEGIN, END is COMMIT and ABORT is ROLLBACK.
	Verb string
	// Schema and Table name the written or locked table, else the first one
	// read, as the catalog does. Schema is empty unless the text gives it.
	Schema, Table string
	// Tables lists every table once, without its schema, in order of appearance.
	Tables []string
	// Label is a short name, such as "INSERT INTO stops" or "SELECT FROM jobs FOR UPDATE".
	Label string

	// Cut is set when only the start of the text is known. A flag that is set then
	// holds, but one that is not may hold too, and Tables may lack some or all.
	Cut bool

	Writes     bool // INSERT, UPDATE, DELETE, MERGE, TRUNCATE or COPY FROM
	LocksRows  bool // takes row locks that exclude one another
	ForUpdate  bool // FOR UPDATE or FOR NO KEY UPDATE
	SkipLocked bool
	Limit      bool // LIMIT or FETCH FIRST
	Upsert     bool // ON CONFLICT DO UPDATE
	LocksTable bool // LOCK, TRUNCATE, ALTER TABLE and the like

	AdvisoryLock    bool
	AdvisoryUnlock  bool
	AdvisorySession bool // the lock outlives the transaction
	AdvisoryTry     bool // it gives up instead of waiting
	AdvisoryShared  bool
	AdvisoryAll     bool // every session lock is released: pg_advisory_unlock_all or DISCARD ALL

	Notify bool
	Sleeps bool // pg_sleep
	Ends   bool // ends the transaction, which ROLLBACK TO does not
}

// Describe reads the result of Normalize.
func Describe(normalized string) Shape {
	var p Parser
	start, cut := strings.CutSuffix(normalized, cutMark)
	p.tokenize(start)
	shape, _ := p.Describe()
	if shape.Cut = cut; cut && shape.Table == "" {
		shape.Label += cutMark
	}
	return shape
}

// Describe returns the shape of the latest statement, and where its key is.
func (p *Parser) Describe() (Shape, KeyPlan) {
	d := describer{span: p.tokens}
	for i := range d.span {
		d.visit(i)
	}
	d.Verb, d.Schema, d.Table, d.Label = d.main.verb, d.main.schema, d.main.table, d.main.label()
	if len(d.span) == 0 {
		d.Label = "(empty query)" // how drivers ping
	}
	return d.Shape, d.planKey()
}

// weight orders the things that a text does by how well they name it.
type weight int

const (
	weightControl  weight = iota + 1 // BEGIN, COMMIT, SET
	weightCommand                    // any other first keyword
	weightRead                       // a table is read
	weightCall                       // pg_notify, pg_sleep, an unlock
	weightWrite                      // INSERT
	weightRowLock                    // UPDATE, DELETE, FOR UPDATE, an upsert
	weightWideLock                   // a table lock or an advisory lock
)

// action is one thing that a text does.
type action struct {
	weight         weight
	at             int // the index of its verb or function
	verb           string
	prefix, suffix string // of the label, around the table
	schema, table  string
}

func (a action) label() string {
	table := a.table
	if a.schema != "" {
		table = a.schema + "." + table
	}
	return strings.Join(strings.Fields(a.prefix+" "+table+" "+a.suffix), " ")
}

// level is one depth of parentheses.
type level struct {
	verb   string // empty until the level is known to be a query
	verbAt int
	inFrom bool
	reads  []read
}

type read struct{ schema, table, alias string }

type describer struct {
	span
	Shape
	main   action
	insert action // the latest INSERT, which ON CONFLICT belongs to
	level  level
	outer  []level
	ctes   []string
	// relations are Tables with their schemas.
	relations []Relation
}

func (d *describer) offer(a action) {
	if a.weight > d.main.weight {
		d.main = a
	}
}

func (d *describer) visit(i int) {
	switch t := d.span[i]; {
	case t.opens():
		d.outer, d.level = append(d.outer, d.level), level{}
	case t.closes() && len(d.outer) > 0:
		inner := d.level
		d.level, d.outer = d.outer[len(d.outer)-1], d.outer[:len(d.outer)-1]
		if d.level.inFrom && len(d.level.reads) == 0 {
			d.level.reads = inner.reads
		}
	case t.isMark(';'):
		d.level, d.outer = level{}, d.outer[:0]
	case t.isMark(',') && d.level.inFrom:
		d.read(i + 1)
	case t.isName():
		if d.at(i + 1).isMark('(') {
			d.call(i)
		}
		if t.kind != kindWord || d.at(i-1).isMark('.') {
			return
		}
		if first := d.at(i - 1); first.kind == kindEnd || first.isMark(';') {
			d.command(i)
		}
		d.clause(i)
	}
}

// clause handles the keywords that can stand anywhere in a query.
func (d *describer) clause(i int) {
	before, next := d.at(i-1), d.at(i+1)
	starts := before.kind == kindEnd || before.kind == kindMark && !before.isMark(',') || before.is("as", "analyze")
	switch word := d.span[i].name(); {
	case word == "select":
		d.level = level{verb: "SELECT", verbAt: i}
		d.offer(action{weight: weightCommand, verb: "SELECT", prefix: "SELECT"})
	case word == "insert" && next.is("into"):
		d.insert = d.write(i, i+2, "INSERT INTO", weightWrite)
	case word == "merge" && next.is("into"):
		d.write(i, i+2, "MERGE INTO", weightRowLock)
	case word == "delete" && next.is("from"):
		d.write(i, i+2, "DELETE FROM", weightRowLock)
	case word == "update" && starts && next.isName():
		d.write(i, i+1, "UPDATE", weightRowLock)
	case word == "update" && before.is("do"):
		d.Upsert, d.LocksRows = true, true
		d.insert.weight, d.insert.suffix = weightRowLock, "ON CONFLICT DO UPDATE"
		d.offer(d.insert)
	case word == "update" && before.is("for", "key"):
		d.forUpdate(i)
	case word == "from" && d.level.verb != "" && !before.is("distinct", "delete"),
		word == "using" && (d.level.verb == "DELETE" || d.level.verb == "MERGE"), word == "join":
		d.level.inFrom = true
		d.read(i + 1)
	case word == "as" && (next.isMark('(') || next.is("materialized", "not")):
		d.commonTable(i - 1)
	case word == "skip" && next.is("locked"):
		d.SkipLocked = true
	case word == "limit" && !next.is("all"), word == "fetch" && next.is("first", "next") && !starts:
		d.Limit, d.level.inFrom = true, false
	case d.span[i].is("where", "group", "order", "having", "window", "for", "returning", "set", "conflict"):
		d.level.inFrom = false
	}
}

// commonTable notes the name that a WITH defines, which ends at i or before its column list.
func (d *describer) commonTable(i int) {
	if d.at(i).isMark(')') {
		for i--; d.at(i).isName() || d.at(i).isMark(','); {
			i--
		}
		i--
	}
	if d.at(i).isName() {
		d.ctes = append(d.ctes, d.span[i].name())
	}
}

// table reads the table named at i and adds it to Tables.
func (d *describer) table(i int) (schema, table string, next int) {
	for d.at(i).is("table", "only", "if", "not", "exists", "concurrently") {
		i++
	}
	schema, table, next = d.qualified(i)
	if table != "" && !slices.Contains(d.Tables, table) && len(d.Tables) < maxTables {
		d.Tables = append(d.Tables, table)
	}
	if r := (Relation{schema, table}); table != "" && !slices.Contains(d.relations, r) && len(d.relations) < maxTables {
		d.relations = append(d.relations, r)
	}
	return schema, table, next
}

const maxTables = 64

func (d *describer) read(i int) {
	schema, table, next := d.qualified(i)
	if table == "" || d.at(i).is("lateral") || d.at(next).isMark('(') || schema == "" && slices.Contains(d.ctes, table) {
		return
	}
	schema, table, next = d.table(i)
	if d.at(next).is("as") {
		next++
	}
	d.level.reads = append(d.level.reads, read{schema, table, d.at(next).name()})
	d.offer(action{weight: weightRead, verb: "SELECT", prefix: "SELECT FROM", schema: schema, table: table})
}

func (d *describer) write(i, tableAt int, prefix string, w weight) action {
	verb, _, _ := strings.Cut(prefix, " ")
	d.level = level{verb: verb, verbAt: i}
	a := action{weight: w, at: i, verb: verb, prefix: prefix}
	a.schema, a.table, _ = d.table(tableAt)
	d.Writes, d.LocksRows = true, d.LocksRows || w == weightRowLock
	// In "WITH next AS (SELECT … FOR UPDATE) UPDATE …" the write names the statement.
	if d.main.weight == w && d.main.verb == "SELECT" {
		d.main = a
	}
	d.offer(a)
	return a
}

func (d *describer) forUpdate(i int) {
	d.ForUpdate, d.LocksRows = true, true
	a := action{weight: weightRowLock, at: d.level.verbAt, verb: "SELECT", prefix: "SELECT FROM", suffix: "FOR UPDATE"}
	for n, r := range d.level.reads {
		if of := d.at(i + 2).name(); n == 0 || d.at(i+1).is("of") && (of == r.alias || of == r.table) {
			a.schema, a.table = r.schema, r.table
		}
	}
	d.offer(a)
}
