package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
)

// tally sums weights by key. Its methods go through the keys in order, so that
// ties and rounding fall the same way every time.
type tally[K cmp.Ordered] map[K]float64

func (t tally[K]) sum() float64 {
	var sum float64
	for _, key := range sortedKeys(t) {
		sum += t[key]
	}
	return sum
}

// ranked returns the keys, the heaviest first.
func (t tally[K]) ranked() []K {
	keys := sortedKeys(t)
	slices.SortStableFunc(keys, func(a, b K) int { return cmp.Compare(t[b], t[a]) })
	return keys
}

// most returns the heaviest key and its share of the whole; zeros when empty.
func (t tally[K]) most() (key K, share float64) {
	if len(t) == 0 {
		return key, 0
	}
	key = t.ranked()[0]
	return key, facts.Ratio(t[key], t.sum())
}

func (t tally[K]) top() K {
	key, _ := t.most()
	return key
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
