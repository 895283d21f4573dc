package syntax

import (
	"cmp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// How tightly operators bind, as in PostgreSQL.
const (
	bindsOr = iota + 1
	bindsAnd
	bindsNot
	bindsIs
	bindsComparison
	bindsLike
	bindsOther
	bindsSum
	bindsProduct
	bindsSign
	bindsCast
)

var binding = map[string]int{
	"or": bindsOr, "and": bindsAnd, "is": bindsIs,
	"=": bindsComparison, "<": bindsComparison, ">": bindsComparison, "<=": bindsComparison, ">=": bindsComparison,
	"<>": bindsComparison, "!=": bindsComparison,
	"like": bindsLike, "ilike": bindsLike, "in": bindsLike, "between": bindsLike, "not": bindsLike,
	"+": bindsSum, "-": bindsSum, "*": bindsProduct, "/": bindsProduct,
	"at": bindsSign, "collate": bindsSign, "::": bindsCast, "[": bindsCast, ".": bindsCast,
}

var spelled = map[string]string{"like": "~~", "ilike": "~~*", "!=": "<>"}

// expr reads an expression whose operators bind more tightly than above.
func (p *parser) expr(above int) *Expr {
	if p.depth++; p.depth > maxDepth {
		p.at = len(p.words)
	}
	defer func() { p.depth-- }()
	start := p.at
	left := p.operand()
	for p.at > start && p.binds() > above {
		left = p.made(start, p.infix(left))
	}
	return left
}

// binds is the binding of the operator that is next, or 0.
func (p *parser) binds() int {
	switch w := p.peek(0); {
	case w.Kind == sqltext.Quoted, p.sees(0, "not") && !p.sees(1, "like", "ilike", "in", "between"), p.sees(0, "at") && !p.sees(1, "time"):
		return 0
	case w.Kind == sqltext.Operator:
		return cmp.Or(binding[w.Text], bindsOther)
	case p.seesKeyOperator(0):
		return bindsOther
	default:
		return binding[w.Text]
	}
}

// seesKeyOperator tells jsonb's ?, ?| and ?& from a value, by what follows.
func (p *parser) seesKeyOperator(ahead int) bool {
	return p.sees(ahead, "?") && p.sees(ahead+1, "?", "|", "&", "(", "array")
}

func (p *parser) infix(left *Expr) Expr {
	binds, operator := p.binds(), p.peek(0).Text
	p.at++
	operation := func(name string, more ...*Expr) Expr {
		return Expr{Kind: Operation, Name: name, Args: append([]*Expr{left}, more...)}
	}
	switch operator {
	case "::":
		return Expr{Kind: Cast, Name: p.typeName(), Args: []*Expr{left}}
	case "[":
		subscript := p.group()
		p.take("]")
		return Expr{Args: []*Expr{left, subscript}}
	case ".":
		p.at = min(p.at+1, len(p.words))
		return Expr{Args: []*Expr{left}}
	case "collate":
		_, collation := p.name()
		return operation("collate " + collation)
	case "at":
		p.take("time", "zone")
		return operation("at time zone", p.expr(binds))
	case "not":
		negated := p.infix(left)
		return Expr{Kind: Operation, Name: "not", Args: []*Expr{&negated}}
	case "is":
		name := "is "
		if p.take("not") {
			name = "is not "
		}
		if p.take("distinct", "from") {
			return operation(name+"distinct from", p.expr(binds))
		}
		_, what := p.name()
		return operation(name + what)
	case "between":
		low := p.expr(binds)
		p.take("and")
		return operation(operator, low, p.expr(binds))
	case "?":
		p.takeAny("|", "&")
	}
	right := p.expr(binds)
	if p.take("escape") {
		p.expr(binds)
	}
	if operator == "=" && right.Kind == Call && right.Name == "any" {
		operator = "in"
	}
	return operation(cmp.Or(spelled[operator], operator), right)
}

func (p *parser) operand() *Expr {
	start := p.at
	switch w := p.peek(0); {
	case w.Kind == sqltext.Value:
		p.at++
		return p.made(start, Expr{Kind: Value})
	case p.takeAny("(", "["):
		inner := p.group()
		p.takeAny(")", "]")
		return inner
	case p.take("not"):
		return p.made(start, Expr{Kind: Operation, Name: "not", Args: []*Expr{p.expr(bindsNot)}})
	case p.take("*"):
		return p.made(start, Expr{})
	case w.Kind == sqltext.Operator:
		p.at++
		return p.made(start, Expr{Args: []*Expr{p.expr(bindsSign)}})
	case p.take("case"):
		var parts []*Expr
		for parts = append(parts, p.expr(0)); p.takeAny("when", "then", "else"); {
			parts = append(parts, p.expr(0))
		}
		p.take("end")
		return p.made(start, Expr{Args: parts})
	case p.take("hashed", "subplan", "?"), p.take("subplan", "?"), p.take("initplan", "?"):
		return p.made(start, Expr{Kind: Subplan, Name: w.Text})
	case p.sees(0, "array") && p.sees(1, "["):
		p.at++
		return p.made(start, Expr{Args: []*Expr{p.operand()}})
	case p.take("cast", "("):
		inner := p.expr(0)
		p.take("as")
		cast := Expr{Kind: Cast, Name: p.typeName(), Args: []*Expr{inner}}
		p.take(")")
		return p.made(start, cast)
	case p.seesName():
		return p.made(start, p.named())
	}
	return &Expr{}
}

// constants are the words that stand for a value.
var constants = []string{
	"true", "false", "null", "current_date", "current_timestamp", "localtimestamp", "current_user", "session_user", "current_role",
}

// named reads a column, a call, or a value that starts with a word.
func (p *parser) named() Expr {
	if p.takeAny(constants...) {
		return Expr{Kind: Value}
	}
	qualifier, name := p.name()
	switch {
	case p.take("("):
		call := Expr{Kind: Call, Qualifier: qualifier, Name: name}
		if p.sees(0, "select", "with") {
			call.Args = []*Expr{p.group()}
		} else {
			p.takeAny("distinct", "both")
			call.Args, _ = p.items()
		}
		p.take(")")
		if p.sees(0, "filter") && p.sees(1, "(") {
			p.at++
			p.operand()
		}
		if p.take("over") {
			p.operand()
			return Expr{Kind: Operation, Name: "over", Args: call.Args}
		}
		return call
	case p.sees(0, "?") && !p.seesKeyOperator(0): // interval ?
		p.at++
		return Expr{Kind: Value}
	}
	return Expr{Kind: Column, Qualifier: qualifier, Name: name}
}

// typeAliases give the names that format_type does.
var typeAliases = map[string]string{
	"varchar": "character varying", "bpchar": "character", "char": "character", "int": "integer", "int4": "integer",
	"int8": "bigint", "int2": "smallint", "decimal": "numeric", "float8": "double precision", "bool": "boolean",
	"timestamptz": "timestamp with time zone", "timestamp": "timestamp without time zone",
}

// typeName reads a type, and leaves out its length.
func (p *parser) typeName() string {
	_, name := p.name()
	parts, array := []string{name}, ""
	for {
		switch w := p.peek(0); {
		case p.takeAny("varying", "precision", "with", "without", "time", "zone"):
			parts = append(parts, w.Text)
		case p.take("[", "]"):
			array = "[]"
		case p.sees(0, "("):
			p.operand()
		default:
			name = strings.Join(parts, " ")
			return cmp.Or(typeAliases[name], name) + array
		}
	}
}
