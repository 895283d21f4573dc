package script

import (
	"math"
	"testing"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestOnlyAnIndependentDrawLetsARareRequestComeTwiceInARow(t *testing.T) {
	s := &Script{shares: []float64{0.2, 1}, passes: []scenario.Flow{{From: 0}, {From: 1}}}
	for independent, want := range map[bool]float64{false: 0, true: 0.2 * 0.2} {
		const passes = 50_000
		var rare, twice float64
		for pass := range uint64(passes) {
			if s.First(pass, independent) == 0 {
				rare++
				twice += float64(1 - s.First(pass+1, independent))
			}
		}
		if math.Abs(rare/passes-0.2) > 0.01 || math.Abs(twice/passes-want) > 0.004 {
			t.Errorf("independent %v: %.3f are rare, and %.3f twice in a row; want 0.2 and %.3f", independent, rare/passes, twice/passes, want)
		}
	}
}
