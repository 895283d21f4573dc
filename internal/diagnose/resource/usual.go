package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Usual are the changes that people make without asking what the limit is.
type Usual struct {
	// LargerPool is what a larger pool saves, beside its capacity.
	LargerPool, Pooler, NoFlush model.Change
}

// UsualChanges sizes them for a run.
func UsualChanges(s *study.Study) Usual {
	u := Usual{Pooler: poolingFixes(s)[1].Change.On(s.Run.Node)}
	// A pooler has requests wait where the server would refuse them.
	u.Pooler.Removed = []model.ID{{Kind: ConnectionLimit}}
	if s.Reconnects().ResponseMS == 0 {
		u.LargerPool = *pooling(s, 1)
	}
	u.NoFlush = model.Change{
		Removed: []model.ID{{Kind: model.Kind(result.WALFlush)}},
		Saved:   []model.Saving{{Costs: everywhere | model.Hold, MS: waitMS(s, result.PartCommit)}},
	}
	return u
}
