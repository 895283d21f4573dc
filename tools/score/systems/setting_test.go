package systems

import (
	"reflect"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestAStepIsAppliedAsItIsWritten(t *testing.T) {
	shop := GrowingCases(1)[0]
	stock := shop.fixes[0].table.object()
	for _, c := range []struct {
		step result.PlanStep
		want string
	}{
		{result.PlanStep{Remedy: "lock-last", Limit: result.RowLock, Object: stock, Request: "checkout"}, "checkout-lock-last"},
		{result.PlanStep{Remedy: "spread-row", Limit: result.RowLock, Object: stock}, "checkout-spread"},
		{result.PlanStep{Remedy: "give-back", Limit: result.Pooler, Request: "checkout"}, "checkout-call-outside"},
		{result.PlanStep{Remedy: "index", Limit: result.DBCPU, Request: "search"}, "index"},
		{result.PlanStep{Remedy: "index", Limit: result.DBCPU, Request: "search", SQL: "ANALYZE;\nVACUUM;\n"}, "ANALYZE;, VACUUM;"},
		{result.PlanStep{Remedy: "raise-pool", Limit: result.Pool, Replicas: 3, Pool: 7}, "replicas=3, pool=7"},

		{result.PlanStep{Remedy: "lock-last", Limit: result.RowLock, Object: stock, Request: "cart"}, ""},
		{result.PlanStep{Remedy: "lock-last", Limit: result.RowLock, Object: "public.other", Request: "checkout"}, ""},
		{result.PlanStep{Remedy: "lock-last", Limit: result.TableLock, Object: stock, Request: "checkout"}, ""},
		{result.PlanStep{Remedy: "index", Limit: result.DBCPU}, ""},
		{result.PlanStep{Remedy: "raise-pool", Limit: result.Pool}, ""},
	} {
		got, applied := shop.Apply(Setting{}, c.step)
		if applied != (c.want != "") || applied && got.String() != c.want || !applied && got.Changes() != nil {
			t.Errorf("%+v gives %s (applied: %t), want %q", c.step, got, applied, c.want)
		}
	}
}

func TestEveryChangeOfACaseChangesIt(t *testing.T) {
	for _, g := range GrowingCases(1) {
		if _, err := g.Parse(g.Solution); err != nil {
			t.Error(err)
		}
		settings := []Setting{{Replicas: 9}, {Pool: 99}}
		for _, f := range g.fixes {
			if f.sql == "" {
				settings = append(settings, Setting{Fixes: []string{f.name}})
			}
		}
		for _, s := range settings {
			if reflect.DeepEqual(g.sized(s), g.sized(Setting{})) {
				t.Errorf("%s is the same with %s", g.Name, s)
			}
		}
	}
}
