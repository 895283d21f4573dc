package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// KeyPlan says which of a statement's values pick the rows that it locks, or
// name its advisory lock. It holds no value, and fits every statement that
// normalizes to the same text.
type KeyPlan struct {
	// Keyed is false when the statement locks nothing that another run of it
	// would wait for, or when the text does not tell what. A keyed statement
	// with no operands always locks the same thing.
	Keyed bool
	parts []keyPart
}

type keyPart struct {
	column string // orders the parts, so that a = ? AND b = ? is b = ? AND a = ?
	token  int
	item   int // of the first row of a VALUES list, from 1; 0 for the whole token
}

// Operand is one value of a key.
type Operand struct {
	// Param is n for $n, and 0 for a literal.
	Param int
	// Literal is the literal without its quotes. It is part of the parsed text.
	Literal string
}

// Key appends the operands that plan picks from the latest statement.
func (p *Parser) Key(plan KeyPlan, operands []Operand) []Operand {
	for _, part := range plan.parts {
		t := span(p.tokens).at(part.token)
		if t.kind != kindList {
			operands = appendOperand(operands, t)
			continue
		}
		s := scanner{sql: t.text}
		depth, item := 0, 1
		for t := s.next(); t.kind != kindEnd && (part.item == 0 || depth >= 0); t = s.next() {
			switch {
			case t.opens():
				depth++
			case t.closes():
				depth--
			case t.isMark(',') && depth == 0:
				item++
			case part.item != 0 && part.item != item:
			case t.is("default") || isVolatile(t):
				return append(operands, Operand{Param: Unknown})
			default:
				operands = appendOperand(operands, t)
			}
		}
	}
	return operands
}

// Unknown is the Param of an operand that only the server knows, such as DEFAULT.
const Unknown = -1

func appendOperand(operands []Operand, t token) []Operand {
	switch t.kind {
	case kindParam:
		n, err := strconv.Atoi(t.text[1:])
		if err != nil || n == 0 {
			n = Unknown
		}
		return append(operands, Operand{Param: n})
	case kindLiteral:
		text := t.text
		if quote := strings.IndexByte(text, '\''); quote >= 0 && text[0] != '$' {
			text = strings.TrimSuffix(text[quote+1:], "'")
		}
		return append(operands, Operand{Literal: text})
	default:
		return operands
	}
}

func isVolatile(t token) bool {
	return t.is("random", "nextval", "currval", "lastval", "gen_random_uuid", "uuid_generate_v4", "uuidv4", "uuidv7",
		"pg_backend_pid", "current_setting")
}

func (d *describer) planKey() KeyPlan {
	k := keyPlanner{span: d.span}
	switch at := d.main.at; {
	case d.main.weight < weightRowLock, d.SkipLocked, d.AdvisoryShared:
		return KeyPlan{}
	case d.main.weight == weightWideLock && d.main.verb == "SELECT":
		if k.values("", at, d.after(at+1)); len(k.parts) == 0 { // the argument is a column
			k.values("", at, d.seek(at))
		}
	case d.main.weight == weightWideLock: // a table has one lock
	case d.main.verb == "INSERT":
		k.upsert(at)
	case d.main.verb == "MERGE":
		k.values("", at, d.seek(at, "when"))
	default:
		k.where(at)
	}
	slices.SortStableFunc(k.parts, func(a, b keyPart) int { return strings.Compare(a.column, b.column) })
	return KeyPlan{Keyed: !k.unknown, parts: k.parts}
}

// keyPlanner errs towards too many operands: a key that is split too finely
// hides a hot row, while one that is too coarse invents it.
type keyPlanner struct {
	span
	parts   []keyPart
	unknown bool
}

// values adds every value among the tokens from start up to end.
func (k *keyPlanner) values(column string, start, end int) {
	for i := start; i < end; i++ {
		if t := k.at(i); t.isValue() {
			k.parts = append(k.parts, keyPart{column: column, token: i})
		} else if isVolatile(t) && k.at(i+1).isMark('(') {
			k.unknown = true
		}
	}
}

func (k *keyPlanner) upsert(verb int) {
	source := k.seek(verb, "values", "select")
	conflict := k.seek(source, "conflict")
	var columns []string
	for i := verb; i < source; i++ {
		if k.span[i].isMark('(') {
			columns = k.names(i)
			break
		}
	}
	target := k.names(conflict + 1)
	if k.at(source+2).kind != kindList || len(target) == 0 || len(columns) == 0 {
		k.values("", 0, conflict)
		return
	}
	for _, column := range target {
		item := slices.Index(columns, column) + 1
		k.unknown = k.unknown || item == 0
		k.parts = append(k.parts, keyPart{column: column, token: source + 2, item: item})
	}
}

// names returns the names in the group that opens at i, without those of functions.
func (k *keyPlanner) names(i int) []string {
	if !k.at(i).isMark('(') {
		return nil
	}
	var names []string
	for end := k.after(i); i < end; i++ {
		if k.span[i].isName() && !k.at(i+1).isMark('(') {
			names = append(names, k.span[i].name())
		}
	}
	return names
}
