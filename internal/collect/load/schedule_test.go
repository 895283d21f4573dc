package load

import (
	"math"
	"slices"
	"testing"
	"time"
)

func dueBefore(s schedule, of shard, end time.Duration) (times []time.Duration) {
	for due := range s.arrivals(of) {
		if due >= end {
			break
		}
		times = append(times, due)
	}
	return times
}

func TestRandomArrivalsHaveTheirCountAndExponentialGaps(t *testing.T) {
	s := schedule{rate: 200, warmup: time.Second, random: 100 * time.Second, seed: [2]uint64{7}}
	times := dueBefore(s, shard{0, 1}, 101*time.Second)
	if warm := len(dueBefore(s, shard{0, 1}, time.Second)); warm != 200 || len(times) != 20_200 || !slices.IsSorted(times) {
		t.Fatalf("%d arrivals in the warm-up and %d in all; want 200 and 20200, in order", warm, len(times))
	}
	for _, gaps := range []float64{0.1, 1, 3} {
		var longer float64
		for i := range len(times) - 1 {
			if (times[i+1]-times[i]).Seconds()*s.rate > gaps {
				longer++
			}
		}
		if got, want := longer/float64(len(times)), math.Exp(-gaps); math.Abs(got-want) > 0.01 {
			t.Errorf("%.3f of the gaps exceed %v mean ones; want %.3f", got, gaps, want)
		}
	}
}

func TestShardsTogetherSendTheRandomArrivalsOfOneProcess(t *testing.T) {
	s := schedule{rate: 33.3, warmup: 700 * time.Millisecond, random: 4 * time.Second, seed: [2]uint64{1, 2}}
	whole := dueBefore(s, shard{0, 1}, 10*time.Second)
	var joined []time.Duration
	for i := range 3 {
		joined = append(joined, dueBefore(s, shard{i, 3}, 10*time.Second)...)
	}
	if slices.Sort(joined); !slices.Equal(joined, whole) {
		t.Errorf("three shards send %d arrivals that are not the %d of one", len(joined), len(whole))
	}
	if s.seed[0]++; slices.Equal(whole, dueBefore(s, shard{0, 1}, 10*time.Second)) {
		t.Error("another seed gives the same arrivals")
	}
}
