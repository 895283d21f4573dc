package main

import (
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

const (
	// leastGain is what a fix must give to show that its limit was the limit. It
	// is well above the noise between two runs of one form.
	leastGain = 1.2
	// leastScaling is the part of the growth in users that throughput must
	// follow, to show that nothing caps it.
	leastScaling = 0.5
	// briefMS is a response time so short that the generator's own time between
	// two requests is no longer small beside it.
	briefMS = 5
)

// steadyThroughput is what a short step's throughput would be over a long one.
// A count is coarse when users move in step, and it swings with how many of a
// rare, slow request were drawn. Little's law, over the mix's true weights, has
// neither fault. Where it does not apply, the count stands.
func steadyThroughput(step result.Step, header record.Header) float64 {
	// Requests that are long beside the step end sooner, in the drain after it.
	long := 5*step.LatencyMS.Mean > 1000*step.Seconds
	if step.Users == 0 || step.Failed > 0 || step.LatencyMS.Mean < briefMS || long {
		return step.Throughput
	}
	var weights, totalMS float64
	for _, info := range header.Requests {
		weight, meanMS := info.Weight, step.LatencyMS.Mean
		if header.Flow || len(header.Requests) == 1 {
			weight = 1
		}
		if i := slices.IndexFunc(step.Requests, func(r result.Request) bool { return r.Name == info.Name && r.OK > 0 }); i >= 0 {
			meanMS = step.Requests[i].LatencyMS.Mean
		}
		weights += weight
		totalMS += weight * (meanMS + 1000*info.Think.Seconds())
	}
	if totalMS == 0 {
		return step.Throughput
	}
	return 1000 * float64(step.Users) * weights / totalMS
}

// doubt says why the measurements do not show the case's truth, or is empty.
// It reads only the steps' figures, never the verdict.
func (o outcome) doubt() string {
	if o.result == nil {
		return ""
	}
	top, steps := o.result.TopStep(), o.result.Steps
	switch {
	case o.Truth.Trial != nil && o.Truth.Trial.Effect == subject.Futile:
		if o.FixedThroughput >= leastGain*top.Throughput {
			return fmt.Sprintf("the futile fix gives %.2f times the throughput", o.FixedThroughput/top.Throughput)
		}
	case o.FixedThroughput > 0:
		// At a fixed rate that was kept up with, a fix can only save time.
		quicker := top.Rate > 0 && o.FixedMeanMS > 0 && top.LatencyMS.Mean >= leastGain*o.FixedMeanMS
		if !quicker && o.FixedThroughput < leastGain*top.Throughput {
			return fmt.Sprintf("the fix gives only %.2f times the throughput", o.FixedThroughput/top.Throughput)
		}
	case o.Truth.Limit == result.None && o.Truth.Also == "" && len(steps) > 1 && top.Users > 0:
		before := steps[len(steps)-2]
		users, growth := float64(top.Users)/float64(before.Users), top.Throughput/before.Throughput
		if growth < leastScaling*users {
			return fmt.Sprintf("%.0f times the users give only %.2f times the throughput", users, growth)
		}
	}
	return ""
}
