package cause

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// jit finds a statement that is compiled at each call, for much of its time.
func (s Statement) jit() []Cause {
	if s.root() == nil || s.Plan.JITFunctions == 0 || s.CallMS == 0 {
		return nil
	}
	functions := float64(s.Plan.JITFunctions)
	spent := scaled(marks.CompileMS, functions)
	// A call that is quicker than its compiling runs another plan than the one that was read.
	if s.CallMS < spent.Low {
		return nil
	}
	optimized := s.Plan.JITOptimized && s.CallMS >= functions*marks.OptimizeMS.Low
	if optimized {
		spent = scaled(marks.OptimizeMS, functions)
	}
	part := partOf(spent, s.CallMS)
	if part.High < marks.Half {
		return nil
	}
	c := Cause{
		Kind: result.JIT, Slows: s.slowed(part), Suspected: part.Value < marks.Much,
		SQL:     []string{"ALTER SYSTEM SET jit = off;", "SELECT pg_reload_conf();"},
		Trial:   &result.Trial{Settings: map[string]string{"jit": "off"}, Role: s.Role},
		Figures: Figures{Functions: s.Plan.JITFunctions, Optimized: optimized, Role: s.Role},
	}
	if s.Role != "" {
		c.SQL = []string{"ALTER ROLE " + sqltext.QuoteName(s.Role) + " SET jit = off;"}
	}
	return []Cause{c}
}
