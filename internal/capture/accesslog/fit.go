package accesslog

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"
)

// values counts the requests for each value of a key.
type values map[string]float64

func valuesOf(requests []*seen, value func(*seen) string) values {
	v := values{}
	for _, s := range requests {
		v[value(s)] += s.count
	}
	return v
}

// shape is Text unless all values have the same.
func (v values) shape() Shape {
	var has [Date + 1]bool
	for value := range v {
		has[shapeOf(value)] = true
	}
	if first := slices.Index(has[:], true); first >= 0 && !slices.Contains(has[first+1:], true) {
		return Shape(first)
	}
	return Text
}

// fit describes a key without any of its values. One count in v stands for up
// to grain requests, since the tally may be a sample.
func (v values) fit(name string, shape Shape, grain float64) *Key {
	key := &Key{Name: name, Shape: shape, Distinct: int64(len(v)), Supplied: true}
	var sum, hottest float64
	for _, count := range v {
		sum, hottest = sum+count, max(hottest, count)
	}
	size := float64(len(v))
	if shape == Number {
		low, high := v.bounds()
		size = float64(high - low + 1)
		key.Low, key.High = roundInwards(low, high)
		// A range of one number would be a real id.
		key.Supplied = key.Low > key.High || key.Low == key.High && key.Low >= harmlessBelow || high >= harmlessBelow && v.areScattered(size, grain)
	}
	if key.Even = isChance(hottest, sum, size, grain); key.Even {
		key.HottestShare = 1 / size
		return key
	}
	key.HottestShare = hottest / sum
	if !key.Supplied {
		key.Exponent = exponentFor(key.HottestShare, float64(key.High-key.Low+1))
	}
	return key
}

// areScattered reports whether requests keep to a few numbers of a wide range, as
// with postcodes. Numbers that are drawn from all of it would mostly come once.
func (v values) areScattered(size, grain float64) bool {
	once := 0
	for _, count := range v {
		if count < 2*grain {
			once++
		}
	}
	return size > 20*float64(len(v)) && 10*once < len(v)
}

// isChance reports whether so many equally likely values would give one of them
// that count in more than one log of a thousand. Some value is always the most
// frequent, and taking its luck for skew would make up a hot row.
func isChance(hottest, sum, size, grain float64) bool {
	draws := math.Round(hottest / grain)
	return draws <= 1 || size*distuv.Poisson{Lambda: sum / grain / size}.Survival(draws-1) > 0.001 || hottest <= 1.05*sum/size
}

// bounds leaves out the few numbers that lie far from all others.
func (v values) bounds() (low, high int64) {
	numbers := make([]int64, 0, len(v))
	for value := range maps.Keys(v) {
		number, _ := strconv.ParseInt(value, 10, 64) // the shape says that it is one
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	few := (len(numbers) + 30) / 50
	low, high = numbers[few], numbers[len(numbers)-1-few]
	reach := 3 * (high - low)
	first, _ := slices.BinarySearch(numbers, low-reach)
	end, _ := slices.BinarySearch(numbers, high+reach+1)
	return numbers[first], numbers[end-1]
}

// harmlessBelow is the anonymiser's bound: a number of three digits is nobody's.
const harmlessBelow = 1000

// roundInwards hides the ends of a range, which are real ids, and takes in none
// that may not exist. It costs up to 4% of a wide range, and all of a narrow one.
func roundInwards(low, high int64) (int64, int64) {
	step := int64(10)
	for step*10 <= (high-low)/50 {
		step *= 10
	}
	if low >= harmlessBelow {
		if low == high {
			return 1, 0
		}
		low = (low + step - 1) / step * step
	}
	if high >= harmlessBelow {
		high = high / step * step
	}
	return low, high
}

// maxExponent gives the hottest value 99.6%.
const maxExponent = 8

// exponentFor finds the Zipf law over n values whose first has that share.
func exponentFor(share, n float64) float64 {
	low, high := 0.0, float64(maxExponent)
	for high-low > 1e-4 {
		if middle := (low + high) / 2; share*harmonic(n, middle) > 1 {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Round(low*1000) / 1000
}

// harmonic sums k⁻ˢ for k from 1 to n, past the first terms as an integral.
func harmonic(n, s float64) (sum float64) {
	const terms = 100
	for k := 1.0; k <= min(n, terms); k++ {
		sum += math.Pow(k, -s)
	}
	if n <= terms {
		return sum
	}
	from, to := terms+0.5, n+0.5
	if s == 1 {
		return sum + math.Log(to/from)
	}
	return sum + (math.Pow(to, 1-s)-math.Pow(from, 1-s))/(1-s)
}

// belongsTo reports whether each inner value goes with one outer value, as an
// order does with its customer. Such a pair cannot be drawn apart.
func belongsTo(requests []*seen, inner, outer *node) bool {
	owners, shared, outers := map[string]string{}, map[string]bool{}, map[string]bool{}
	for _, s := range requests {
		value, owner := inner.value(s), outer.value(s)
		if earlier, known := owners[value]; known && earlier != owner {
			shared[value] = true
		}
		owners[value], outers[owner] = owner, true
	}
	return len(outers) > 1 && len(shared)*100 < len(owners)
}
