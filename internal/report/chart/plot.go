package chart

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"strings"
)

// Plot is one or more panels, one above the other, on one horizontal axis.
type Plot struct {
	From, To float64
	Ticks    []Rule
	// Axis names the horizontal axis.
	Axis   string
	Panels []Panel
	// Rules and Bands run through every panel; the first labels the rules.
	Rules []Rule
	Bands []Span
	// Legend explains the bands, in the first panel's.
	Legend []Key
	Strip  Strip
	// Columns hold the tips, each for its stretch of all panels. There is one for each point of a series.
	Columns []Span
	// Tabled is set when a table beside it has its values, so that it needs none of its own.
	Tabled bool
}

// Panel is series that share a vertical scale, which always holds zero.
type Panel struct {
	Title  string
	Series []Series
	// Stacked draws the series as areas, each on top of the one before. They
	// must then have the same X.
	Stacked bool
	// Limit is a dashed level, such as a ceiling; without a label there is none.
	Limit Rule
	// Levels are further ones.
	Levels []Rule
	// Max is the most that the scale need hold; a point above it is an arrow at the top. With 0 it holds everything.
	Max    float64
	Format func(float64) string
	// Height is in pixels.
	Height float64
}

// Series is a line through points. A Y that is NaN leaves a gap.
type Series struct {
	Name  string
	Color Color
	X, Y  []float64
	// Dots marks each point.
	Dots bool
	// Bridged joins the line across a gap of one point.
	Bridged bool
}

type placedDot struct {
	X, Y string
	// Cut is set when it lies above the scale.
	Cut bool
}

type placedSeries struct {
	Color Color
	Path  string
	Dots  []placedDot
}

type placedLevel struct {
	Y, Label string
	Color    Color
}

type placedPanel struct {
	Panel
	Legend       []Key
	Series       []placedSeries
	Grid, Levels []placedLevel
}

// HTML draws the chart.
func (p Plot) HTML() (template.HTML, error) {
	x := scale{p.From, p.To}
	drawing := struct {
		Axis           string
		Panels         []placedPanel
		Ticks, Rules   []placedRule
		Strip          placedStrip
		Values         values
		Bands, Columns []placedSpan
	}{
		Axis: p.Axis, Ticks: x.place(p.Ticks...), Rules: x.place(p.Rules...), Strip: p.Strip.place(x), Values: p.values(),
		Bands: x.placeSpans(p.Bands, 0), Columns: x.placeSpans(p.Columns, 0),
	}
	for _, panel := range p.Panels {
		drawing.Panels = append(drawing.Panels, panel.place(x))
	}
	if len(drawing.Panels) > 0 {
		legend := &drawing.Panels[0].Legend
		for _, rule := range p.Rules {
			if rule.Color != "" {
				*legend = append(*legend, Key{rule.Label, rule.Color, Dashes})
			}
		}
		*legend = append(*legend, p.Legend...)
	}
	return render("plot", drawing)
}

func (p Panel) place(x scale) placedPanel {
	tops := p.tops()
	var y scale
	levels := slices.DeleteFunc(append([]Rule{p.Limit}, p.Levels...), func(r Rule) bool { return r.Label == "" })
	for _, level := range levels {
		y.extend(level.At * 1.05)
	}
	for _, top := range tops {
		for _, v := range top {
			y.extend(v)
		}
	}
	if p.Max > 0 {
		y.high = min(y.high, p.Max)
	}
	parts := max(math.Floor(p.Height/36), 2)
	y = y.rounded(parts)

	placed := placedPanel{Panel: p}
	for _, v := range y.ticks(parts) {
		placed.Grid = append(placed.Grid, placedLevel{Y: y.down(v) + "%", Label: p.Format(v)})
	}
	for i, s := range p.Series {
		key, floor := Key{s.Name, s.Color, Stroke}, []float64(nil)
		if p.Stacked {
			key.Shape, floor = "", make([]float64, len(s.Y))
			if i > 0 {
				floor = tops[i-1]
			}
		}
		if s.Name != "" {
			placed.Legend = append(placed.Legend, key)
		}
		placed.Series = append(placed.Series, s.place(x, y, tops[i], floor))
	}
	for _, level := range levels {
		placed.Levels = append(placed.Levels, placedLevel{Y: y.down(level.At) + "%", Color: level.Color})
		placed.Legend = append(placed.Legend, Key{level.Label, cmp.Or(level.Color, Slate), Dashes})
	}
	return placed
}

// tops is the height at which each series is drawn.
func (p Panel) tops() [][]float64 {
	tops := make([][]float64, len(p.Series))
	for i, s := range p.Series {
		for j, v := range s.Y {
			if p.Stacked && i > 0 {
				v += tops[i-1][j]
			}
			if s.Bridged && math.IsNaN(v) && j > 0 && j+1 < len(s.Y) {
				v = (s.Y[j-1] + s.Y[j+1]) / 2
			}
			tops[i] = append(tops[i], v)
		}
	}
	return tops
}

// place draws the series as a line or, given a floor, as the area above that.
func (s Series) place(x, y scale, top, floor []float64) placedSeries {
	placed := placedSeries{Color: s.Color}
	var path strings.Builder
	point := func(i int, v float64) { path.WriteString(decimal(x.at(s.X[i])) + "," + y.down(v) + " ") }
	for _, run := range runs(top) {
		path.WriteString("M")
		for i := run.first; i <= run.last; i++ {
			point(i, top[i])
			// A point between two gaps makes no line, and would go unseen.
			if s.Dots || run.first == run.last {
				placed.Dots = append(placed.Dots, placedDot{x.percent(s.X[i]), y.down(top[i]) + "%", top[i] > y.high})
			}
		}
		for i := run.last; floor != nil && i >= run.first; i-- {
			point(i, floor[i])
		}
	}
	placed.Path = strings.TrimSpace(path.String())
	return placed
}

type run struct{ first, last int }

// runs finds the stretches of values between gaps.
func runs(values []float64) []run {
	var found []run
	for i, v := range values {
		switch last := len(found) - 1; {
		case math.IsNaN(v):
		case last >= 0 && found[last].last == i-1:
			found[last].last = i
		default:
			found = append(found, run{i, i})
		}
	}
	return found
}
