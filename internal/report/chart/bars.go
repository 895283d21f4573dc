package chart

import "html/template"

// Bars is rows of horizontal marks on one scale, which always holds zero. It
// draws plain and stacked bars, timelines, and estimates with their intervals.
type Bars struct {
	Rows []Row
	// Max ends the scale, and a bar that passes it ends in an arrow. With 0
	// the scale holds everything.
	Max float64
	// Format labels the axis; without it there is none.
	Format func(float64) string
	// Rules and Bands run through every row.
	Rules  []Rule
	Bands  []Span
	Legend []Key
	// Dense packs the rows tightly, for dozens with short labels.
	Dense bool
}

// Row is one row of Bars. Its label, detail and value say in words all that
// its marks show, which are hidden from a screen reader.
type Row struct {
	Label, Detail, Value string
	// Heading starts a group of rows.
	Heading string
	// Strong marks the row that matters most, and Code a label that is SQL.
	Strong, Code bool
	Bars         []Span
	// Whiskers are drawn as thin lines, for intervals.
	Whiskers []Span
	Points   []Point
}

// Point is a Dot or a Diamond on a row.
type Point struct {
	At    float64
	Shape Shape
	Color Color
	Tip   string
}

// Stack lays bars end to end.
func (r *Row) Stack(length float64, color Color, tip string) {
	var from float64
	if len(r.Bars) > 0 {
		from = r.Bars[len(r.Bars)-1].To
	}
	if length > 0 {
		r.Bars = append(r.Bars, Span{from, from + length, color, tip})
	}
}

// leastBar keeps a tiny bar visible, as a percentage of the scale.
const leastBar = 0.25

type placedPoint struct {
	Point
	X string
}

type placedRow struct {
	Row
	Bars, Whiskers []placedSpan
	Points         []placedPoint
}

// HTML draws the chart.
func (b Bars) HTML() (template.HTML, error) {
	x := b.scale()
	drawing := struct {
		Bars
		Rows         []placedRow
		Ticks, Rules []placedRule
		Bands        []placedSpan
		Values       values
	}{Bars: b, Values: b.values(), Rules: x.placeNotes(b.Rules...), Bands: x.placeSpans(b.Bands, leastBar)}
	if b.Format != nil {
		drawing.Ticks = x.place(Ticks(x.low, x.high, b.Format)...)
	}
	for _, row := range b.Rows {
		placed := placedRow{Row: row, Bars: x.placeSpans(row.Bars, leastBar), Whiskers: x.placeSpans(row.Whiskers, leastBar)}
		for _, point := range row.Points {
			placed.Points = append(placed.Points, placedPoint{point, x.percent(point.At)})
		}
		drawing.Rows = append(drawing.Rows, placed)
	}
	return render("bars", drawing)
}

func (b Bars) scale() scale {
	if b.Max > 0 {
		return scale{0, b.Max}
	}
	var x scale
	for _, rule := range b.Rules {
		x.extend(rule.At)
	}
	for _, row := range b.Rows {
		for _, spans := range [][]Span{row.Bars, row.Whiskers} {
			for _, span := range spans {
				x.extend(span.From)
				x.extend(span.To)
			}
		}
		for _, point := range row.Points {
			x.extend(point.At)
		}
	}
	margin := (x.high - x.low) * 0.02
	if x.low < 0 {
		x.low -= margin
	}
	x.high += margin
	return x
}
