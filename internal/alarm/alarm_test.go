package alarm

import (
	"testing"
	"time"
)

func TestAnAlarmNeverWakesEarlyUnlessClosed(t *testing.T) {
	for _, a := range []Alarm{Precise(), Portable()} {
		for _, d := range []time.Duration{0, 1, 50 * time.Microsecond, 5 * time.Millisecond} {
			start := time.Now()
			a.Sleep(d)
			if slept := time.Since(start); slept < d {
				t.Errorf("%T slept %v of %v", a, slept, d)
			}
		}
		start := time.Now()
		time.AfterFunc(time.Millisecond, a.Close)
		a.Sleep(time.Minute)
		a.Close()
		a.Sleep(time.Minute)
		if slept := time.Since(start); slept >= time.Minute {
			t.Errorf("%T slept %v though closed", a, slept)
		}
	}
}
