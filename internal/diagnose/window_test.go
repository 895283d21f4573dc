package diagnose

import (
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestAWindowFindsWhatItsStepHides(t *testing.T) {
	usual := steadyAt(20)
	slow := spell(usual, state{perSecond: 20, latencyMS: 20, payMS: 900}, 290, 20) // astride two minutes
	failing := spell(usual, state{perSecond: 20, latencyMS: 20, failing: 1}, 100, 4)
	outage := spell(usual, state{perSecond: 20, failing: 1}, 100, 40)
	frozen := spell(usual, state{frozen: true}, 200, 40)
	// Three "pay" a minute are too few for a p95, in the slow spell as elsewhere.
	rare := spell(steadyAt(0.5), state{perSecond: 0.5, latencyMS: 20, payMS: 900}, 200, 120)
	for _, c := range []struct {
		at     func(float64) state
		text   string
		passed bool
		detail string
	}{
		{slow, "p95 < 300ms", true, ""},
		{slow, "p95 < 300ms in any 20s", false, " for pay"},
		{slow, "p95{pay} < 300ms in any 1m", false, "in the 1m0s from 4m"},
		{slow, "p95{browse} < 300ms in any 20s", true, "in the 20s from"},
		{slow, "p99.9 < 300ms", false, "p99.9 was 9"},
		{slow, "p99.9{browse} < 300ms in any 1m", true, "p99.9 was"},
		{slow, "p95 < 300ms in any 1h", true, "over the whole step of 10m0s"},
		{slow, "p95{other} < 300ms in any 1m", false, `no request named "other"`},
		{failing, "failed < 1%", true, ""},
		{failing, "failed < 1% in any 1m", false, "failed was "},
		{failing, "failed < 120 in any 1m", true, ""},
		{failing, "failed < 40 in any 1m", false, ""},
		{outage, "p95 < 300ms in any 30s", false, "no request succeeded"},
		{frozen, "p95 < 300ms", true, ""},
		{frozen, "p95 < 300ms in any 30s", false, "none was answered"},
		{frozen, "p95 < 1m in any 30s", true, ""},
		{frozen, "throughput > 16", true, ""},
		{frozen, "throughput > 16 in any 30s", false, "throughput was 0 a second"},
		{frozen, "throughput{pay} > 1 in any 30s", false, "throughput was 0 a second"},
		{slow, "throughput{pay} > 1 in any 1m", true, ""},
		{rare, "p95{pay} < 300ms in any 10s", false, "p95 was 9"},
		{rare, "p95{browse} < 300ms in any 10s", true, ""},
		{rare, "failed == 0 in any 1s", true, ""},
	} {
		if got := (soak{seconds: 600, at: c.at}).play(c.text).Result().Thresholds[0]; got.Passed != c.passed || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: passed=%v, %s; want %v and %q", c.text, got.Passed, got.Detail, c.passed, c.detail)
		}
	}
}

func TestTheLastWindowHasTheRequestsThatEndInTheDrain(t *testing.T) {
	play := func(peek bool) *script {
		s := soak{seconds: 61.5, at: func(float64) state { return steadyAt(20) }}.play("max < 1s in any 20s")
		if peek {
			s.Result()
		}
		late := record.Requests{Name: "pay"}
		late.OK.Add(3 * time.Second)
		s.at += 3 * time.Second
		s.emit(record.Record{Load: &record.Load{Span: 3 * time.Second, EndedOK: 1, Requests: []record.Requests{late}}})
		return s
	}
	r := play(false).Result()
	if got := r.Thresholds[0]; got.Passed || got.Request != "pay" || got.When.AtSeconds+got.When.Seconds != 61.5 {
		t.Errorf("got %+v in %+v", got, got.When)
	}
	if !reflect.DeepEqual(play(true).Result().Steps, r.Steps) {
		t.Error("a look at the result during the run changed the final one")
	}
}

func TestFollowingAStepTakesNoMoreMemoryTheLongerItLasts(t *testing.T) {
	kept := func(hours float64) float64 {
		s := soak{seconds: 3600 * hours, at: func(float64) state { return state{perSecond: 2} }}.play("p95 < 1s in any 1m", "p99{never} < 1s in any 10s")
		var with, without runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&with)
		s.follower = follower{}
		runtime.GC()
		runtime.ReadMemStats(&without)
		runtime.KeepAlive(s)
		return float64(with.HeapAlloc) - float64(without.HeapAlloc)
	}
	// Each half second kept would take over 100 bytes, and 8 hours have 57,600.
	if bytes := kept(8); bytes > 1e6 {
		t.Errorf("8 hours keep %.0f bytes", bytes)
	}
}
