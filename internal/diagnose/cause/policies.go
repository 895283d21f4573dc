package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/record"
)

// asService reports whether the plan shows row security as the service meets it.
func (x *exam) asService() bool { return x.root() != nil && x.Plan.AsService }

// addPolicies notes the policies that bind a read. It marks their tests in the
// service's own plan, and adds them to any other read.
func (x *exam) addPolicies(r *read) {
	t := r.Table
	if !t.RowSecurity || x.Role == t.Owner && !t.ForceRowSecurity {
		return
	}
	for _, p := range t.Policies {
		using := syntax.ParseExpr(p.Using)
		ofCommand := p.Command == "ALL" || p.Command == "SELECT" || p.Command == x.Shape.Verb && t.Name == x.target().Name
		// The role may be a member of the policy's, which only its own plan shows.
		ofRole := len(p.Roles) == 0 || x.Role == "" || slices.Contains(p.Roles, x.Role) || x.asService()
		if using == nil || using.Kind == syntax.Value || !ofCommand || !ofRole {
			continue
		}
		shown := false
		for i, test := range r.Tests {
			if r.Scan != nil && comesFrom(test.Expr, p, using) {
				r.Tests[i].Policy, shown = p.Name, true
			}
		}
		if !shown && !x.asService() {
			// Several policies are ORed, so a further one does not narrow the read.
			for _, test := range r.TestsOf(using) {
				if test.Policy = p.Name; len(r.policies) > 0 {
					test = access.Test{Expr: test.Expr, Policy: p.Name}
				}
				r.Tests = append(r.Tests, test)
			}
		}
		if shown || !x.asService() {
			r.policies = append(r.policies, p)
		}
	}
}

// comesFrom tells a plan's condition that a policy made: it has what the policy's
// functions or subqueries turn into, or else just the policy's columns.
func comesFrom(condition *syntax.Expr, p record.Policy, using *syntax.Expr) bool {
	if len(callsOf(condition, p)) > 0 {
		return true
	}
	hasSubquery := len(using.Find(syntax.Subquery)) > 0
	if len(condition.Find(syntax.Subplan)) > 0 && (hasSubquery || len(p.Functions) > 0) {
		return true
	}
	own, columns := using.Find(syntax.Column), condition.Find(syntax.Column)
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *syntax.Expr) bool {
		return !slices.ContainsFunc(own, func(o *syntax.Expr) bool { return o.Name == c.Name })
	})
}

// callsOf lists the calls of a policy's own functions in an expression.
func callsOf(e *syntax.Expr, p record.Policy) []*syntax.Expr {
	return slices.DeleteFunc(e.Find(syntax.Call), func(call *syntax.Expr) bool {
		return !slices.ContainsFunc(p.Functions, func(function string) bool { return syntax.ParseExpr(function).Name == call.Name })
	})
}

// leakproof reports whether a test may be applied before a policy's, and so use an index.
func leakproof(t access.Test, table record.Table) bool {
	if t.Policy != "" {
		return true
	}
	if t.Kind == access.Either {
		return !slices.ContainsFunc(slices.Concat(t.Arms...), func(t access.Test) bool { return !leakproof(t, table) })
	}
	if t.Key == nil || t.Kind == access.Prefix || t.Kind == access.Pattern || t.Kind == access.Contains {
		return false
	}
	key, ok := index.KeyOf(t.Key, table)
	return ok && key.Bare
}

// bar makes opaque the tests that must wait for a policy.
func (r *read) bar() {
	for i, t := range r.Tests {
		if len(r.policies) > 0 && t.Kind != access.Opaque && !leakproof(t, r.Table) {
			r.barred, r.Tests[i] = append(r.barred, t), access.Test{Expr: t.Expr}
		}
	}
}
