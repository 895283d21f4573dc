package demo

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestOnlySheddingIsExcused(t *testing.T) {
	for name, test := range map[string]struct {
		ok, refused, failed int64
		warnings            int
	}{"shedding": {10, 90, 90, 1}, "timeouts too": {10, 60, 90, 2}, "no database": {0, 90, 90, 2}} {
		r := &result.Result{Warnings: []string{"MOST REQUESTS FAILED at 500", "another"}, Steps: []result.Step{
			{Figures: result.Figures{OK: test.ok, Failed: test.failed, Statuses: map[int]int64{503: test.refused}}},
		}}
		if ExcuseRefusals(r); len(r.Warnings) != test.warnings {
			t.Errorf("%s: got %q", name, r.Warnings)
		}
	}
}

func TestOnlySQLiteIsExcusedAnIdleDatabase(t *testing.T) {
	stage := Stage{Scenario: &scenario.Scenario{Variants: []scenario.Variant{
		{Name: "pool"}, {Name: "sqlite", Env: map[string]string{"FILES_INVENTORY": "sqlite"}},
	}}}
	idle := func() *result.Result {
		return &result.Result{Warnings: []string{"the service does not seem to use the database lab"}}
	}
	e := &result.Experiment{Variants: []result.Variant{{Name: "pool", Result: idle()}, {Name: "sqlite", Result: idle()}}}
	if stage.ExcuseVariants(e); len(e.Variants[0].Result.Warnings) != 1 || len(e.Variants[1].Result.Warnings) != 0 {
		t.Errorf("got %q and %q", e.Variants[0].Result.Warnings, e.Variants[1].Result.Warnings)
	}
}
