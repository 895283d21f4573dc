package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/explain/why"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

func (c Case) causes() (findings []result.Finding) {
	for _, found := range c.Causes {
		f, id := why.Finding(found, c.quote), found.Slows[0].Statement
		f.Suspected, f.SQL = found.Suspected, strings.Join(found.SQL, "\n")
		findings = append(findings, c.about(id, of(c.ClassOf(id), []result.Finding{f}))...)
	}
	return findings
}

// about ties findings to a statement, and to its place in the code.
func (c Case) about(id record.StatementID, findings []result.Finding) []result.Finding {
	for i := range findings {
		findings[i].Statement, findings[i].Code = c.Statement(id).Text, Code(c.Study, id)
	}
	return findings
}

// Code writes where a statement comes from, as exactly as its tags say; "" if it has none.
func Code(s *study.Study, id record.StatementID) string {
	code := s.Run.Origin(id)
	switch {
	case code.File != "" && code.Line > 0:
		return fmt.Sprintf("%s:%d", code.File, code.Line)
	case code.File != "" && code.Function != "":
		return code.File + ":" + code.Function
	case code.Controller != "" && code.Action != "":
		return code.Controller + "#" + code.Action
	}
	return cmp.Or(code.File, code.Function, code.Job, code.Controller, code.Action, code.Route)
}

// mended returns the cause that a step removes, or nil.
func (c Case) mended(step model.Step) *cause.Cause {
	if step.Remedy != resource.Mend {
		return nil
	}
	return &c.on(step.Of.Server).Causes[int(step.Count)]
}

// causeLine gives the verdict the reason behind its first fix.
func (c Case) causeLine(plan []model.Step) []string {
	if len(plan) == 0 || c.mended(plan[0]) == nil {
		return nil
	}
	return why.Finding(*c.mended(plan[0]), c.quote).Evidence[:1]
}

// explained reports whether a cause says more of a scan than the counters can.
func (c Case) explained(scan study.Scan) bool {
	return slices.ContainsFunc(c.Causes, func(found cause.Cause) bool { return found.Object == scan.Table || found.Other == scan.Table }) ||
		c.CauseOf(scan.Statement) != nil
}

// cutStatements warns of the requests' statements of which only the start is known.
func (c Case) cutStatements() string {
	db := c.Top.DB
	var cut float64
	for _, times := range []map[record.StatementID]float64{db.Running, db.Locked, db.IdleAfter} {
		for id, backends := range times {
			if c.Statement(id).Partial {
				cut = max(cut, backends)
			}
		}
	}
	if cut == 0 || cut < marks.Negligible*db.Busy {
		return ""
	}
	if c.Tapped() {
		return "only the start of a long statement is known, so its end was not judged"
	}
	return fmt.Sprintf("the server cut the text of a statement at %s (track_activity_query_size), so its end was not judged; "+
		"--tap or pg_stat_statements completes it, or raise that setting", units.Bytes(cmp.Or(c.Setting("track_activity_query_size"), 1024)))
}

// unplanned lists the privileges without which a costly statement's plan could not be read.
func (c Case) unplanned() (out []string) {
	var grants []string
	for _, costly := range c.Costly() {
		plan := c.Run.Plans[costly.ID]
		if plan != nil && plan.Refusal != nil && plan.Refusal.Grant != "" && c.Top.DB.Running[costly.ID] >= marks.Minor*c.Top.DB.Busy &&
			!slices.Contains(grants, plan.Refusal.Grant) {
			grants = append(grants, plan.Refusal.Grant)
		}
	}
	if grants == nil {
		return nil
	}
	return []string{"the plans of the costliest statements" + c.where() + " (run: " + strings.Join(grants, " ") + ")"}
}
