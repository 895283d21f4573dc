package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/report"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// checkScenario is `run --check`. It fails if a run would measure the wrong thing.
func checkScenario(ctx context.Context, env *Env, sc *scenario.Scenario, asJSON bool) error {
	check, err := run.Check(ctx, run.Config{Scenario: sc})
	if err != nil {
		return blame(err)
	}
	if asJSON {
		err = writeJSON(env.Stdout, check)
	} else {
		err = report.CheckText(env.Stdout, check)
	}
	return cmp.Or(checkError(check), err)
}

func checkError(check *result.Check) error {
	var errs []error
	for _, reply := range check.Replies {
		if reply.Error != "" {
			errs = append(errs, fmt.Errorf("the request %s failed: %s", reply.Name, reply.Error))
		}
	}
	if check.MissingGrant != "" {
		errs = append(errs, fmt.Errorf("the database role cannot see other roles' activity; as a superuser, run: %s", check.MissingGrant))
	}
	for _, node := range check.Nodes {
		if node.MissingGrant != "" && node.Name != record.NodeDatabase {
			errs = append(errs, fmt.Errorf("the role on %s cannot see other roles' activity; as a superuser on its primary, run: %s", node.Name, node.MissingGrant))
		}
	}
	return errors.Join(errs...)
}
