package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
)

// joinTwins makes a fix reach every server that has the same one. A statement is
// mended wherever it runs, and servers that share a load have their pools sized alike.
func joinTwins(all []model.Resource) {
	for _, r := range all {
		for _, fix := range r.Fixes {
			reached := []string{r.Server}
			for _, other := range all {
				i := slices.IndexFunc(other.Fixes, func(f model.Fix) bool {
					same := fix.Statement != 0 || other.Kind == r.Kind && other.Object == r.Object && other.Sure >= marks.Half
					return f.Remedy == fix.Remedy && f.Statement == fix.Statement && f.Change != nil && same
				})
				if i < 0 || fix.Change == nil || slices.Contains(reached, other.Server) {
					continue
				}
				twin := *other.Fixes[i].Change
				twin.With, twin.Grows = nil, twin.Grows&^(model.WithReplicas|model.WithServiceHost)
				fix.Change.With, reached = append(fix.Change.With, twin), append(reached, other.Server)
			}
		}
	}
}
