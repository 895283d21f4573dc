// Package syntax owns the grammar of statements and of the expressions that the
// server prints, as far as conditions and orders go. It reads text without
// literals, knows no catalogue, and never fails: what it does not know is Other.
package syntax

import "iter"

// Kind is what an expression is.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Column
	Value
	Call
	Cast
	Operation
	Subquery
	// Subplan is a plan's reference to a subquery. Its Name is "subplan", for one
	// that runs for each row, "hashed" or "initplan".
	Subplan
)

// Expr is an expression, without its parentheses.
type Expr struct {
	Kind Kind
	// Name is a column's, a function's, a cast's type, or an operator. Operators
	// are as a plan has them ("~~" for LIKE), or "and", "or", "not", "in" (also for
	// = ANY), "between", "is null", "is not null", "is true" and the like.
	Name string
	// Qualifier is a column's table or a function's schema.
	Qualifier string
	Args      []*Expr
	Query     *Query
	// Text is its source, which begins at the offset Start.
	Text  string
	Start int
}

// Sort is a key of an ORDER BY or of an index.
type Sort struct {
	*Expr
	Descending, NullsFirst bool
	// Class is an index key's operator class, where it is given.
	Class string
}

// Is reports whether e is an operation with that operator.
func (e *Expr) Is(operator string) bool { return e.Kind == Operation && e.Name == operator }

// Operands flattens nested ANDs, or ORs. Any other expression is its own operand.
func (e *Expr) Operands(operator string) []*Expr {
	if e == nil {
		return nil
	}
	if !e.Is(operator) {
		return []*Expr{e}
	}
	var operands []*Expr
	for _, arg := range e.Args {
		operands = append(operands, arg.Operands(operator)...)
	}
	return operands
}

// Find lists the expressions of a kind in e, the outer ones first. It does not enter subqueries.
func (e *Expr) Find(kind Kind) []*Expr {
	var found []*Expr
	for part := range e.parts() {
		if part.Kind == kind {
			found = append(found, part)
		}
	}
	return found
}

func (e *Expr) parts() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		for stack := []*Expr{e}; e != nil && len(stack) > 0; {
			top := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; !yield(top) {
				return
			}
			for i := len(top.Args) - 1; i >= 0; i-- {
				stack = append(stack, top.Args[i])
			}
		}
	}
}

// ParseExpr reads an expression. It is nil for an empty text.
func ParseExpr(text string) *Expr {
	p := newParser(text)
	if p.ended() {
		return nil
	}
	return p.group()
}

// ParseSort reads a plan's sort key, or an index's key.
func ParseSort(text string) Sort { return newParser(text).sort() }
