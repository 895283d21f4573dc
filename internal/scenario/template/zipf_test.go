package template

import (
	"fmt"
	"math"
	"strconv"
	"testing"
)

// harmonic sums rank⁻ˢ to n: the first terms one by one, and the rest as an integral.
func harmonic(n, s float64) (sum float64) {
	exact := min(n, 10_000)
	for k := 1.0; k <= exact; k++ {
		sum += math.Pow(k, -s)
	}
	if s == 1 {
		return sum + math.Log((n+0.5)/(exact+0.5))
	}
	return sum + (math.Pow(n+0.5, 1-s)-math.Pow(exact+0.5, 1-s))/(1-s)
}

func TestZipfGivesEachKeyItsShare(t *testing.T) {
	const draws = 20_000
	for _, n := range []int64{1, 3, 1000, 5_000_000_000} {
		for exponent, s := range map[string]float64{"": 1, "0": 0, "0.5": 0.5, "0.9999999": 0.9999999, "1.3": 1.3, "4": 4, "1e6": 1e6} {
			text := fmt.Sprintf("{{zipf -1 %d %s}}", n-2, exponent)
			compiled, values := compile(t, NewScope(nil, nil), text, Plain), &Values{}
			within := map[int64]float64{1: 0, 2: 0, 10: 0, n/2 + 1: 0, n: 0}
			for seq := range uint64(draws) {
				values.Start(7, seq)
				key, _ := strconv.ParseInt(string(compiled.Append(nil, values)), 10, 64)
				if key < -1 || key > n-2 {
					t.Fatalf("%s gave %d", text, key)
				}
				for rank := range within {
					if key+2 <= rank {
						within[rank]++
					}
				}
			}
			for rank, count := range within {
				want := harmonic(float64(min(rank, n)), s) / harmonic(float64(n), s)
				if got := count / draws; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/draws)+1.0/draws {
					t.Errorf("%s: the hottest %d keys have %.4f, want %.4f", text, rank, got, want)
				}
			}
		}
	}
}

func TestZipfRefusesWhatIsNoRange(t *testing.T) {
	for _, text := range []string{"", "1", "9 1", "1 9 -1", "1 9 nan", "1 9 inf", "1 9 0,8", "1 9 1 1", "0 9223372036854775807"} {
		if Check("{{zipf "+text+"}}", nil) == nil {
			t.Errorf("{{zipf %s}} is accepted", text)
		}
	}
}
