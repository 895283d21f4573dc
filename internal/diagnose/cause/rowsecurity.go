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

// rowSecurity finds a policy that runs for each row, lacks an index, or keeps one from use.
func (x *exam) rowSecurity(r *read) []Cause {
	if len(r.policies) == 0 {
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(r.Tests), func(t access.Test) bool { return t.Policy != "" })
	needs := x.design(r)
	helps, _ := x.helps(r, needs)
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
	if !x.large(r) || r.via != nil || index.ShareOf(own, r.Table).Value < marks.Negligible {
		return nil
	}
	var causes []Cause
	wanted := index.Design(r.Table, r.barred, nil, x.Catalogue.Collation)
	if len(wanted) > 0 && x.CallMS >= marks.ScanMS {
		// Where its index is there, the barrier is what surprises. Else the policy's own index comes first.
		if _, exists := index.Existing(&access.Read{Table: r.Table, Tests: r.barred}, wanted[0]); exists || len(missing) == 0 {
			barrier := c
			barrier.Variant, barrier.Expression, barrier.Slows = PolicyBarrier, wanted[0].Keys()[0].SQL, x.slowed(scaled(marks.Eased, r.weight))
			causes = append(causes, barrier)
		}
	}
	if r.whole && len(missing) > 0 && index.TotalShare(needs).Value < marks.Negligible {
		if c.Variant, c.needs = PolicyColumn, missing; causes != nil {
			c.Suspected, c.Slows = true, x.slowed(scaled(marks.Guessed, r.weight))
		}
		causes = append(causes, c)
	}
	return causes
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
