package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// slidesPerWindow is how many moves take a window past its own length.
const slidesPerWindow = 20

// worstWindow finds the stretch of a step that is worst for one threshold.
type worstWindow struct {
	threshold threshold.Threshold
	slider    *facts.Slider
	worst     *result.Window
	reading   threshold.Reading
}

func newWorstWindow(t threshold.Threshold) *worstWindow {
	return &worstWindow{
		threshold: t,
		slider:    &facts.Slider{Length: t.Window, Slide: t.Window / slidesPerWindow, Name: t.Request, Least: t.LeastRequests()},
	}
}

func (w *worstWindow) add(v *facts.Stretch) {
	if v == nil {
		return
	}
	t := w.threshold
	window := windowOf(v, t)
	switch {
	case v.Silent && t.BrokenByWait(v.Last.Length()):
		window = result.Window{Threshold: t.Text, Period: explain.When(v.Last), Figures: figures(&record.Requests{}), Silent: true}
	case v.Total.Scheduled < w.slider.Least:
		return
	}
	if reading := t.In(window); w.worst == nil || t.Worse(reading, w.reading) {
		w.worst, w.reading = &window, reading
	}
}

// result has a value receiver since the step may go on, and its last window with it.
func (w worstWindow) result(step result.Step) result.Window {
	if w.add(w.slider.Latest()); w.worst != nil {
		return *w.worst
	}
	return result.Window{Threshold: w.threshold.Text, Figures: step.Figures, Throughput: step.Throughput, Requests: step.Requests}
}

func windowOf(v *facts.Stretch, t threshold.Threshold) result.Window {
	of := func(r *record.Requests) result.Figures {
		f := figures(r)
		f.PercentilesMS = percentiles(r.OK, t)
		return f
	}
	window := result.Window{Threshold: t.Text, Period: explain.When(v.Period), Figures: of(v.Total), Throughput: v.Throughput}
	for _, r := range v.Requests {
		share := facts.Ratio(float64(r.OK.Count()), float64(window.OK))
		window.Requests = append(window.Requests, result.Request{Name: r.Name, Figures: of(r), Throughput: share * v.Throughput})
	}
	return window
}
