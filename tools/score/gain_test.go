package main

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestSteadyThroughputUsesTheTrueWeights(t *testing.T) {
	figures := func(ok int64, meanMS float64) result.Figures {
		return result.Figures{OK: ok, LatencyMS: result.Latency{Mean: meanMS}}
	}
	// The slow request was drawn twice as often as its weight says.
	step := result.Step{Users: 16, Seconds: 1, Throughput: 533, Figures: figures(500, 30), Requests: []result.Request{
		{Name: "quick", Figures: figures(400, 10)}, {Name: "slow", Figures: figures(100, 110)},
	}}
	header := record.Header{Requests: []record.RequestInfo{{Name: "quick", Weight: 9}, {Name: "slow", Weight: 1}}}
	if got := steadyThroughput(step, header); got != 800 {
		t.Errorf("got %v, want 16 users / 20 ms", got)
	}
	step.Failed = 1
	if got := steadyThroughput(step, header); got != 533 {
		t.Errorf("with failures got %v, want the count", got)
	}
}
