package demo

import (
	"net/http"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/lab/files"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The diagnosis knows nothing of the lab, so it takes two things that the lab's
// services do on purpose for mistakes in the set-up. These functions withdraw
// those warnings, and change no figure.

// ExcuseRefusals is for a run of the pool service, whose policy sheds what the
// pool can't serve. The warning stands if anything failed in another way.
func ExcuseRefusals(r *result.Result) {
	if top := r.TopStep(); top.OK > 0 && top.Statuses[http.StatusServiceUnavailable] == top.Failed {
		withdraw(r, "MOST REQUESTS FAILED")
	}
}

// ExcuseSQLite is for a run of the files service with its inventory in SQLite.
func ExcuseSQLite(r *result.Result) {
	withdraw(r, "the service does not seem to use the database")
	r.Verdict.Summary = strings.Replace(r.Verdict.Summary, "Check that --db names the one that the service uses.",
		"That is as it should be: the inventory is in SQLite, inside the service.", 1)
}

// ExcuseVariants applies ExcuseSQLite to those of the stage's variants that use it.
func (s *Stage) ExcuseVariants(e *result.Experiment) {
	for _, asked := range s.Scenario.Variants {
		i := slices.IndexFunc(e.Variants, func(v result.Variant) bool { return v.Name == asked.Name && v.Result != nil })
		if i >= 0 && asked.Env["FILES_INVENTORY"] == string(files.SQLite) {
			ExcuseSQLite(e.Variants[i].Result)
		}
	}
}

func withdraw(r *result.Result, start string) {
	r.Warnings = slices.DeleteFunc(r.Warnings, func(warning string) bool { return strings.HasPrefix(warning, start) })
}
