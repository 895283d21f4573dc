// Package chart draws bars and plots as HTML with inline SVG. It knows nothing
// of results.
//
// Horizontal positions are percentages and text is never scaled, so a chart
// fills any width and stays legible on a phone, with no script. It writes no
// style attribute, so it works under a strict Content-Security-Policy: its
// looks all come from Stylesheet.
package chart

import (
	_ "embed" // for the template, stylesheet and script
	"html/template"
	"strings"
)

var (
	// Stylesheet styles the charts. The page sets the variables --text,
	// --muted, --line, --surface and --mono.
	//go:embed chart.css
	Stylesheet string

	// Script shows a shape's Tip at once under the pointer, a finger or the arrow
	// keys, also in charts added later. Without it the browser shows the tip its own way.
	//go:embed tips.js
	Script string

	//go:embed chart.html
	source    string
	templates = template.Must(template.New("").Parse(source))
)

// Color is one of a palette that the colour-blind can tell apart: Okabe and
// Ito's, then some of Paul Tol's. Each has a light and a dark form.
type Color string

// The palette.
const (
	Blue      Color = "blue"
	Vermilion Color = "vermilion"
	Green     Color = "green"
	Orange    Color = "orange"
	Sky       Color = "sky"
	Pink      Color = "pink"
	Wine      Color = "wine"
	Indigo    Color = "indigo"
	Olive     Color = "olive"
	Sand      Color = "sand"
	Purple    Color = "purple"
	Brown     Color = "brown"
	Grey      Color = "grey"
	Slate     Color = "slate"
)

// Nth gives the i-th of several series its colour. It leaves out Vermilion and
// Grey, which callers keep for trouble and for the remainder.
func Nth(i int) Color {
	order := []Color{Orange, Pink, Blue, Green, Sky, Indigo, Olive, Wine}
	return order[i%len(order)]
}

// Shape is how a legend's entry is drawn.
type Shape string

// The shapes of a Key. The zero value is a filled square.
const (
	Stroke  Shape = "stroke"
	Dashes  Shape = "dashes"
	Dot     Shape = "dot"
	Diamond Shape = "diamond"
	Shade   Shape = "shade"
	Tint    Shape = "tint"
)

// Key is one entry of a legend.
type Key struct {
	Name  string
	Color Color
	Shape Shape
}

// Rule is a labelled line across a chart.
type Rule struct {
	At    float64
	Label string
	// Color tells one rule of a Plot from another. Its label is then in the legend.
	Color Color
}

// Span is a stretch of the horizontal axis. Its Tip may have several lines.
type Span struct {
	From, To float64
	Color    Color
	Tip      string
}

func render(name string, data any) (template.HTML, error) {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, name, data); err != nil {
		return "", err
	}
	return template.HTML(b.String()), nil
}
