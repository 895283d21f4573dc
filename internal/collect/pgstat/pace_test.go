package pgstat

import (
	"testing"
	"time"
)

// simulate runs the pace for a minute against a server on which every sample
// shows a waiter, and returns the second half's rates and share of a core.
func simulate(backends int, sampleCost, locksCost time.Duration) (samples, readings, share float64) {
	start := time.Unix(0, 0)
	p := pace{backends: backends, since: start}
	var spent time.Duration
	for now := start; now.Sub(start) < time.Minute; now = now.Add(p.pause(false)) {
		cost, read := sampleCost, 0.0
		if p.wantsLocks(now) {
			cost, read = cost+locksCost, 1
		}
		spent += cost
		if now.Sub(start) > 30*time.Second {
			samples, readings, share = samples+1.0/30, readings+read/30, share+cost.Seconds()/30
		}
		if now.Sub(p.since) >= countersInterval {
			p.adjust(now, spent)
		}
	}
	return samples, readings, share
}

func TestThePaceFollowsTheCost(t *testing.T) {
	const us = time.Microsecond
	for name, c := range map[string]struct {
		backends                          int
		sampleCost, locksCost             time.Duration
		minSamples, minReadings, maxShare float64
	}{
		"cheap":            {20, 100 * us, 200 * us, 18, 8, 0.01},
		"dear":             {20, 400 * us, 400 * us, 10, 7.5, 0.01},
		"many backends":    {200, 1600 * us, 2300 * us, 6, 5, 0.04},
		"struggling":       {20, 10_000 * us, 10_000 * us, 0.8, 0.8, 0.04},
		"struggling, many": {500, 20_000 * us, 20_000 * us, 0.4, 0.4, 0.045},
	} {
		samples, readings, share := simulate(c.backends, c.sampleCost, c.locksCost)
		if samples < c.minSamples || samples > 22 || readings < c.minReadings || readings > 10 || share > c.maxShare {
			t.Errorf("%s: %.1f samples and %.1f lock readings a second, for %.2f%% of a core", name, samples, readings, 100*share)
		}
	}
}

func TestAShortLoneStepKeepsItsBudget(t *testing.T) {
	const length = 3 * time.Second
	for cost, fewest := range map[time.Duration]int{100 * time.Microsecond: 300, 450 * time.Microsecond: 180, 600 * time.Microsecond: 140} {
		const steps = 20 // which even out the random pauses
		var samples int
		for range steps {
			start, spent := time.Unix(0, 0), time.Duration(0)
			p := pace{since: start, holds: true}
			for now := start; now.Sub(start) < length; now = now.Add(cost + p.pause(true)) {
				if samples, spent = samples+1, spent+cost; now.Sub(p.since) >= countersInterval {
					p.adjust(now, spent)
				}
			}
		}
		samples /= steps
		if share := float64(samples) * cost.Seconds() / length.Seconds(); samples < fewest || share > 0.04 {
			t.Errorf("at %v each: %d samples, for %.2f%% of a core", cost, samples, 100*share)
		}
	}
}
