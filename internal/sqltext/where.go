package sqltext

import "slices"

// condition is one operand of a WHERE's top-level ANDs.
type condition struct {
	start, end int
	column     string // the first one that it names
	bound      bool   // <, >, <> or IS: it guards a row more often than it picks one
	joins      bool   // it compares with other rows
}

// where plans the key of the UPDATE, DELETE or SELECT whose verb is at verb.
func (k *keyPlanner) where(verb int) {
	where := k.seek(verb, "where")
	end := k.seek(where, "returning", "order", "group", "limit", "fetch", "for")
	if k.at(where + 1).is("current") { // WHERE CURRENT OF a cursor
		k.unknown = true
		return
	}
	conditions := k.conditions(nil, where+1, end, 0)
	conditions = narrow(conditions, func(c condition) bool { return c.bound })
	// A column that is both tested and set is a version or a state, not an identity.
	assigned := k.assigned(k.seek(verb, "set"), where)
	conditions = narrow(conditions, func(c condition) bool { return slices.Contains(assigned, c.column) })

	joins := false
	for _, c := range conditions {
		k.values(c.column, c.start, c.end)
		joins = joins || c.joins
	}
	k.values("", k.seek(verb, "from", "using"), where)
	if joins { // the other rows may come from a WITH
		k.values("", 0, verb)
	}
	if offset := k.seek(where, "offset"); k.at(offset).is("offset") {
		k.values("", offset, offset+2)
	}
	for i := end; i < k.seek(end, "returning"); i++ { // ORDER BY random()
		k.unknown = k.unknown || isVolatile(k.span[i])
	}
}

// narrow drops the weak conditions, unless all of them are.
func narrow(conditions []condition, weak func(condition) bool) []condition {
	if strong := slices.DeleteFunc(slices.Clone(conditions), weak); len(strong) > 0 {
		return strong
	}
	return conditions
}

// maxNesting bounds the recursion into parentheses.
const maxNesting = 16

func (k *keyPlanner) conditions(list []condition, start, end, nesting int) []condition {
	between := false
	for i := start; start < end; i = k.after(i) {
		if i < end && !k.keyword(i, "and") {
			between = between || k.keyword(i, "between")
			continue
		}
		if i < end && between {
			between = false
			continue
		}
		if k.at(start).isMark('(') && k.after(start) == i && nesting < maxNesting {
			list = k.conditions(list, start+1, i-1, nesting+1)
		} else {
			list = append(list, k.condition(start, i))
		}
		start = i + 1
	}
	return list
}

func (k *keyPlanner) condition(start, end int) condition {
	c := condition{start: start, end: end}
	hasValue, picks := false, false
	for i := start; i < end; i++ {
		switch t := k.at(i); {
		case t.isValue():
			hasValue = true
		case t.is("select"):
			c.joins = true
		case t.isOperator("="), t.is("in", "or", "distinct"):
			picks = true
		case t.is("is"), t.kind == kindOperator && slices.Contains([]string{"<", ">", "<=", ">=", "<>", "!="}, t.text):
			c.bound = true
		case t.isName() && c.column == "" && !k.at(i+1).isMark('.') && !k.at(i+1).isMark('('):
			c.column = t.name()
		}
	}
	c.bound = c.bound && !picks
	c.joins = c.joins || picks && !hasValue
	return c
}

// assigned returns the columns that the SET at start gives a value.
func (k *keyPlanner) assigned(start, end int) []string {
	var columns []string
	for i := start; i < end; i = k.after(i) {
		if k.at(i+1).isOperator("=") && (i == start+1 || k.at(i-1).isMark(',')) {
			columns = append(columns, k.span[i].name())
		}
	}
	return columns
}
