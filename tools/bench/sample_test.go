//go:build linux

package main

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRoundsTakeTurnsAndGiveTheirMedian(t *testing.T) {
	var order string
	named := func(name string, megabytes ...float64) contender {
		return func(context.Context) (s sample, _ error) {
			order += name
			s.residentMB, megabytes = megabytes[0], megabytes[1:]
			return s, nil
		}
	}
	all, err := interleave(t.Context(), 3, named("a", 9, 1, 2), named("b", 5, 70, 6))
	if err != nil || order != "abbaab" {
		t.Fatalf("they ran as %s (%v), want abbaab", order, err)
	}
	got := []float64{all[0].median(sample.peakResident), all[1].median(sample.peakResident), all[0][:2].median(sample.peakResident)}
	if !slices.Equal(got, []float64{2, 6, 5}) {
		t.Errorf("the medians are %v, want 2, 6 and 5", got)
	}
}

func TestTheTrueP99AgreesWithEachRequestsWait(t *testing.T) {
	const run, frozen, thawed = 3 * time.Second, time.Second, 2 * time.Second
	var waits []time.Duration
	for due := time.Duration(0); due < run; due += 100 * time.Microsecond {
		if waits = append(waits, 0); due >= frozen && due < thawed {
			waits[len(waits)-1] = thawed - due
		}
	}
	slices.Sort(waits)
	if got, want := p99AfterFreeze(thawed-frozen, run), waits[len(waits)*99/100-1]; got != want {
		t.Errorf("p99 is %v, want %v", got, want)
	}
}

func TestATargetWithoutAFigureIsNotMet(t *testing.T) {
	var out strings.Builder
	printTargets(&out, []target{{"under", "×", 1, 2}, {"over", "×", 3, 2}, {"missing", "×", math.NaN(), 2}})
	if text := out.String(); strings.Count(text, "| yes |") != 1 || strings.Count(text, "| **no** |") != 2 {
		t.Errorf("want one met and two not:\n%s", text)
	}
}
