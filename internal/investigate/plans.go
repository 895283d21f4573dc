package investigate

import (
	"context"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/run"
)

// readPlans records why the costly statements are so, once. Every investigation
// ends with it, and a step that needs the plans may call it sooner. An interrupted
// one asks the database nothing more.
func (v *investigation) readPlans(ctx context.Context) {
	if v.planned {
		return
	}
	v.planned = true
	v.session.CompleteTexts(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		return
	}
	var wanted []run.Wanted
	for _, costly := range consult(v, (*diagnose.Diagnosis).Costly) {
		wanted = append(wanted, run.Wanted{Node: costly.Node, Statement: costly.Statement, Text: costly.Text, Role: costly.Role, Database: costly.Database})
	}
	v.session.ReadPlans(ctx, wanted)
}
