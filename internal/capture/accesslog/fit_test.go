package accesslog

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

// cumulative sums k⁻ˢ term by term.
func cumulative(n int, s float64) []float64 {
	sums, sum := make([]float64, n), 0.0
	for k := range sums {
		sum += math.Pow(float64(k+1), -s)
		sums[k] = sum
	}
	return sums
}

var fitted = regexp.MustCompile(`/orders/\{\{(?:int|zipf) (\d+) (\d+) ?([\d.]*)\}\}`)

func TestTheHottestKeyGetsItsTrueShareWithinAFifth(t *testing.T) {
	for i, c := range []struct {
		keys, requests int
		exponent       float64
		// hot, if it is set, goes to one key, as no Zipf law would have it.
		hot float64
	}{
		{10, 1000, 0, 0}, {1000, 2000, 0, 0}, {1000, 30_000, 0, 0}, {100_000, 10_000, 0, 0},
		{50, 10_000, 0.3, 0}, {1000, 30_000, 0.5, 0}, {20_000, 20_000, 0.8, 0}, {100, 2000, 1, 0}, {100_000, 10_000, 1, 0},
		{5000, 5000, 1.3, 0}, {5000, 5000, 2, 0}, {10_000, 10_000, 0, 0.3}, {10_000, 20_000, 0, 0.02},
		{1_000_000, 350_000, 0.5, 0}, // more distinct requests than the tally holds
	} {
		random := rand.New(rand.NewPCG(uint64(i), 7))
		sums, ids := cumulative(c.keys, c.exponent), random.Perm(c.keys)
		log := New(Options{})
		for range c.requests {
			rank, _ := slices.BinarySearch(sums, random.Float64()*sums[c.keys-1])
			if random.Float64() < c.hot {
				rank = 0
			}
			log.add(entry{method: "GET", target: "/orders/" + strconv.Itoa(1+ids[rank])})
		}
		if thinned := log.tally.threshold > 1; thinned != (c.requests > maxRows) || len(log.tally.rows) > maxRows {
			t.Errorf("%+v: the tally has %d rows, and the threshold %v", c, len(log.tally.rows), log.tally.threshold)
		}
		var d draft.Draft
		if err := log.Fill(&d, Guide{}); err != nil {
			t.Fatal(err)
		}
		written, err := d.Write(nil)
		if err != nil {
			t.Fatal(err)
		}
		match := fitted.FindStringSubmatch(string(written.YAML))
		if match == nil {
			t.Fatalf("%+v: %s", c, written.YAML)
		}
		var low, high int
		var exponent float64
		_, _ = fmt.Sscan(match[1]+" "+match[2]+" "+match[3], &low, &high, &exponent) // int has no exponent
		got, want := 1/cumulative(high-low+1, exponent)[high-low], c.hot+(1-c.hot)/sums[c.keys-1]
		t.Logf("%+v: %s is off by %+.1f%%", c, match[0], 100*(got/want-1))
		if math.Abs(got/want-1) > 0.2 || low < 1 || high > c.keys {
			t.Errorf("%+v: %s gives %.3g, want %.3g", c, match[0], got, want)
		}
	}
}

func TestAThinnedTallyKeepsItsSums(t *testing.T) {
	counts, hosts := newTally(), []*host{{}, {}}
	const requests = 3 * maxRows
	for i := range requests {
		// The second host comes late, as a batch job at night does.
		counts.add(hosts[i/(requests*9/10)], strconv.AppendInt(nil, int64(i), 10))
	}
	sums := map[*host]float64{}
	for _, r := range counts.rows {
		sums[r.host] += r.count / requests
	}
	if math.Abs(sums[hosts[0]]-0.9) > 0.01 || math.Abs(sums[hosts[1]]-0.1) > 0.005 {
		t.Errorf("the shares are %v and %v, want 0.9 and 0.1", sums[hosts[0]], sums[hosts[1]])
	}
}

func TestThePeakOutlivesTheHoursThatAreForgotten(t *testing.T) {
	r, h := rates{}, &host{}
	for range 3 {
		r.add(h, 1)
	}
	for second := range int64(4 * 2 * maxHours) {
		r.add(h, 3600+second*900)
	}
	if len(r) > maxHours {
		t.Errorf("%d hours are held", len(r))
	}
	if r.settle(0); h.peak.second != 3 {
		t.Errorf("the peak is %v, want 3", h.peak)
	}
}
