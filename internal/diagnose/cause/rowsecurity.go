package cause

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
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

// rowSecurity finds a policy that runs for each row, lacks an index, or keeps one from use.
func (x *exam) rowSecurity(r *read) []Cause {
	if len(r.policies) == 0 {
		return nil
	}
	allowed := slices.DeleteFunc(slices.Clone(r.Tests), func(t access.Test) bool { return !leakproof(t, r.Table) })
	own := slices.DeleteFunc(slices.Clone(allowed), func(t access.Test) bool { return t.Policy != "" })
	needs := x.design(r, allowed)
	helps, _ := x.helps(r, needs)
	narrows := helps && index.TotalShare(needs).Value < marks.Negligible
	var missing []index.Need
	for _, n := range needs {
		if _, exists := index.Existing(r.Read, n); helps && !exists && !n.Hidden() {
			missing = append(missing, n)
		}
	}
	c := x.of(r, result.RowSecurity, PolicyPerRow, marks.Mended)
	c.Name, c.Suspected = r.policies[0].Name, !x.asService()

	// The statement's own cheap tests come first, so the policy sees only what they keep.
	checked := r.Size * index.ShareOf(own, r.Table).Value * r.loops()
	if r.via != nil {
		checked = min(checked, r.wanted)
	}
	scanMS := 0.0
	if r.whole {
		scanMS = r.stored() * marks.RowMS.Value
	}
	if checked >= marks.FewMatches && x.CallMS >= max(marks.ScanMS, checked*marks.DearRowMS, scanMS/marks.Much) && x.perRow(r, &c) {
		if c.SQL != nil {
			c.needs = missing
		} else {
			c.Slows = x.slowed(scaled(marks.Eased, r.weight))
		}
		return []Cause{c}
	}
	if !x.large(r) || !r.whole {
		return nil
	}
	if len(missing) > 0 && narrows && index.ShareOf(own, r.Table).Value >= marks.Negligible && r.via == nil {
		c.Variant, c.needs = PolicyColumn, missing
		return []Cause{c}
	}
	barred := slices.DeleteFunc(slices.Clone(r.Tests), func(t access.Test) bool { return leakproof(t, r.Table) })
	if unbarred := x.design(r, barred); !narrows && len(unbarred) > 0 && len(unbarred[0].Tests) > 0 {
		c.Variant, c.Expression, c.Slows = PolicyBarrier, unbarred[0].Keys()[0].SQL, x.slowed(scaled(marks.Eased, r.weight))
		return []Cause{c}
	}
	r.Tests = allowed // an index for the others would not be used
	return nil
}

// perRow reports whether a policy runs a function or a subquery for each row. It
// writes the policy anew where the call is the same for all rows.
func (x *exam) perRow(r *read, c *Cause) bool {
	for _, p := range r.policies {
		using := syntax.ParseExpr(p.Using)
		calls := callsOf(using, p)
		runs := len(calls) > 0 || slices.ContainsFunc(using.Find(syntax.Call), func(e *syntax.Expr) bool { return e.Name == "exists" })
		if x.asService() {
			runs = slices.ContainsFunc(r.Scan.Filters, func(filter *syntax.Expr) bool {
				inlined := len(calls) > 0 && comesFrom(filter, p, using) && len(filter.Find(syntax.Call)) > 0
				return inlined || comesFrom(filter, p, using) && slices.ContainsFunc(filter.Find(syntax.Subplan), func(e *syntax.Expr) bool { return e.Name == "subplan" })
			})
		}
		if !runs {
			continue
		}
		if c.Name = p.Name; len(calls) == 0 {
			return true
		}
		c.Function = calls[0].Name + "()"
		if slices.ContainsFunc(calls, func(call *syntax.Expr) bool { return len(call.Find(syntax.Column)) > 0 }) {
			return true
		}
		c.Expression = calls[0].Text
		if !slices.ContainsFunc(sqltext.Words(p.Using), func(w sqltext.Word) bool { return w.Kind == sqltext.Value }) {
			c.SQL = []string{"ALTER POLICY " + sqltext.QuoteName(p.Name) + " ON " + r.Table.SQL + " USING (" + calledOnce(p, calls) + ");"}
		}
		return true
	}
	return false
}

// calledOnce puts each outermost call in a subquery, which the server runs once a statement.
func calledOnce(p record.Policy, calls []*syntax.Expr) string {
	var text strings.Builder
	at := 0
	for _, call := range calls {
		if call.Start < at {
			continue
		}
		once := "(SELECT " + call.Text + ")"
		if strings.HasSuffix(p.Using[:call.Start], "ANY (") { // ANY (SELECT …) would compare with the array itself
			once = "COALESCE(" + once + ")"
		}
		text.WriteString(p.Using[at:call.Start] + once)
		at = call.Start + len(call.Text)
	}
	return text.String() + p.Using[at:]
}
