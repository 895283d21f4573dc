package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// ShareRose reports whether newHits of newTotal is a larger share than oldHits
// of oldTotal beyond chance, by Fisher's one-sided exact test. The normal
// approximation is far off at the small levels that many tests leave to each.
func ShareRose(oldHits, oldTotal, newHits, newTotal int64, level float64) bool {
	n, m, hits := float64(oldTotal), float64(newTotal), float64(oldHits+newHits)
	if oldHits < 0 || oldHits > oldTotal || newHits > newTotal || float64(newHits)*n <= float64(oldHits)*m {
		return false
	}
	k, choose := float64(newHits), combin.LogGeneralizedBinomial
	var chance float64
	for term := math.Exp(choose(m, k) + choose(n, hits-k) - choose(n+m, hits)); term > 1e-9*level; k++ {
		chance += term
		term *= (m - k) * (hits - k) / ((k + 1) * (n - hits + k + 1))
	}
	return chance <= level
}

// Estimate is a positive figure with a relative standard error that is known
// beforehand, as a count's is.
type Estimate struct{ Value, Error float64 }

// CompareEstimates returns the change from before to after, with its interval at
// the given level. It is zero unless before is positive.
func CompareEstimates(before, after Estimate, level float64) Change {
	if before.Value <= 0 {
		return Change{}
	}
	ratio := after.Value / before.Value
	return bounded(ratio-1, math.Log(max(ratio, zeroShare)), distuv.UnitNormal.Quantile(1-level/2)*math.Hypot(before.Error, after.Error))
}
