package syntax

import "slices"

// Query is one SELECT, UPDATE, DELETE or INSERT: a statement, a subquery, or an arm of a UNION.
type Query struct {
	Verb    string // in lower case
	Parent  *Query
	Outputs []Output
	// Sources has the written table first.
	Sources []Source
	// Conditions are the ANDed operands of its WHERE and of its joins.
	Conditions             []*Expr
	Order                  []Sort
	Grouped, Limit, Offset bool
	// Assigned are the columns that it sets, and Common the names that its WITH defines.
	Assigned, Common []string
}

// Output is an item of a select list.
type Output struct {
	*Expr
	Alias string
}

// Source is a table or a subquery in a FROM. A function has only an Alias.
type Source struct {
	Schema, Name, Alias string
	Query               *Query
}

// Parse returns every query in a text, each before those within it.
func Parse(text string) []*Query {
	p := newParser(text)
	for !p.ended() {
		start := p.at
		if p.query(); p.at == start {
			p.at++
		}
	}
	return p.queries
}

// query reads to the end of the group or statement, and returns the first arm.
func (p *parser) query() *Query {
	parent := p.current
	defer func() { p.current = parent }()
	first := p.begin(parent)
	for q := first; !p.closed() && !p.take(";"); {
		// Later arms, and the SELECT of an INSERT, see the first one's WITH.
		if p.takeAny("union", "intersect", "except") || p.sees(0, "select") && q.Verb != "" {
			q = p.begin(parent)
			q.Common = first.Common
		}
		p.clause(q)
	}
	return first
}

func (p *parser) begin(parent *Query) *Query {
	p.current = &Query{Parent: parent}
	p.queries = append(p.queries, p.current)
	return p.current
}

// clause reads one clause, or else at least a word.
func (p *parser) clause(q *Query) {
	switch word := p.peek(0).Text; {
	case q.Verb == "" && p.take("with"):
		p.commonTables(q)
	case p.take("select"):
		q.Verb = word
		p.outputs(q)
	case q.Verb == "" && (p.take("update") || p.take("delete", "from")):
		q.Verb = word
		p.source(q)
	case p.take("insert", "into"):
		q.Verb = word
	case p.take("on", "conflict"): // its conditions search nothing
		p.items()
	case p.take("set"):
		p.assignments(q)
	case p.takeAny("from", "join"), q.Verb == "delete" && len(q.Sources) == 1 && p.take("using"):
		p.source(q)
	case p.sees(0, ",") && len(q.Sources) > 0 && !q.Grouped:
		p.at++
		p.source(q)
	case p.take("using", "("):
		p.joinUsing(q)
	case p.takeAny("where", "on"):
		q.Conditions = append(q.Conditions, p.expr(0).Operands("and")...)
	case p.take("group", "by"), p.take("having"):
		q.Grouped = true
	case p.take("order", "by"):
		for more := true; more; more = p.take(",") {
			q.Order = append(q.Order, q.byOutput(p.sort()))
		}
	case p.take("limit"):
		q.Limit = !p.take("all")
	case p.take("fetch"):
		q.Limit = true
	case p.take("offset"):
		q.Offset = true
	case p.take("returning"), p.take("of"):
		for p.expr(0); p.take(","); {
			p.expr(0)
		}
	case p.sees(0, "("):
		p.operand()
	case !p.ended():
		p.at++
	}
}

func (p *parser) commonTables(q *Query) {
	p.take("recursive")
	for more := true; more && p.seesName(); more = p.take(",") {
		_, name := p.name()
		q.Common = append(q.Common, name)
		if p.sees(0, "(") {
			p.operand()
		}
		p.take("as")
		p.take("not")
		p.take("materialized")
		p.expr(bindsCast)
	}
}

func (p *parser) outputs(q *Query) {
	if p.take("distinct", "on") {
		q.Grouped = true
		p.expr(bindsCast)
	}
	p.takeAny("distinct", "all")
	for more := true; more; more = p.take(",") {
		output := Output{Expr: p.expr(0)}
		if p.take("as") || p.seesName() {
			_, output.Alias = p.name()
		}
		q.Outputs = append(q.Outputs, output)
	}
}

func (p *parser) assignments(q *Query) {
	for more := true; more; more = p.take(",") {
		for _, column := range p.expr(bindsComparison).Find(Column) {
			q.Assigned = append(q.Assigned, column.Name)
		}
		p.take("=")
		p.expr(0)
	}
}

func (p *parser) source(q *Query) {
	p.takeAny("only", "lateral")
	var s Source
	switch {
	case p.sees(0, "(") && !p.sees(1, "select", "with", "values"): // joins in parentheses
		if p.at++; p.depth < maxDepth {
			p.depth++
			for p.source(q); !p.closed(); {
				p.clause(q)
			}
			p.depth--
		}
		p.take(")")
		return
	case p.sees(0, "("):
		s.Query = p.expr(bindsCast).Query
	case p.seesName():
		if s.Schema, s.Name = p.name(); p.sees(0, "(") {
			p.expr(bindsCast)
			s = Source{}
		}
	default:
		return
	}
	if s.Alias = s.Name; p.take("as") || p.seesName() {
		_, s.Alias = p.name()
	}
	if s.Schema == "" && q.defines(s.Name) {
		s.Name = ""
	}
	q.Sources = append(q.Sources, s)
}

func (q *Query) defines(name string) bool {
	return q != nil && (slices.Contains(q.Common, name) || q.Parent.defines(name))
}

// joinUsing takes USING (a) to join the last two sources.
func (p *parser) joinUsing(q *Query) {
	columns, _ := p.items()
	p.take(")")
	if len(q.Sources) < 2 {
		return
	}
	for _, c := range columns {
		equal := &Expr{Kind: Operation, Name: "="}
		for _, s := range q.Sources[len(q.Sources)-2:] {
			equal.Args = append(equal.Args, &Expr{Kind: Column, Qualifier: s.Alias, Name: c.Name})
		}
		q.Conditions = append(q.Conditions, equal)
	}
}

// byOutput resolves a sort key that names an output.
func (q *Query) byOutput(s Sort) Sort {
	for _, output := range q.Outputs {
		if s.Kind == Column && s.Qualifier == "" && s.Name == output.Alias {
			s.Expr = output.Expr
			break
		}
	}
	return s
}
