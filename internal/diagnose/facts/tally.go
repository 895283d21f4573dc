package facts

import (
	"cmp"
	"maps"
	"slices"
)

// Tally sums weights by key. Its methods go through the keys in order, so that
// ties and rounding fall the same way every time.
type Tally[K cmp.Ordered] map[K]float64

// Sum is the weight of all keys.
func (t Tally[K]) Sum() float64 {
	var sum float64
	for _, key := range Keys(t) {
		sum += t[key]
	}
	return sum
}

// Ranked returns the keys, the heaviest first.
func (t Tally[K]) Ranked() []K {
	keys := Keys(t)
	slices.SortStableFunc(keys, func(a, b K) int { return cmp.Compare(t[b], t[a]) })
	return keys
}

// Most returns the heaviest key and its share of the whole; zeros when empty.
func (t Tally[K]) Most() (key K, share float64) {
	if len(t) == 0 {
		return key, 0
	}
	key = t.Ranked()[0]
	return key, Ratio(t[key], t.Sum())
}

// Top returns the heaviest key.
func (t Tally[K]) Top() K {
	key, _ := t.Most()
	return key
}

// Times returns a copy with every weight multiplied.
func (t Tally[K]) Times(factor float64) Tally[K] {
	scaled := make(Tally[K], len(t))
	for key, weight := range t {
		scaled[key] = weight * factor
	}
	return scaled
}

// Keys returns a map's keys in order.
func Keys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
