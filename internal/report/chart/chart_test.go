package chart

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/chokepoint/chokepoint/internal/units"
)

func TestARoundedScaleHoldsItsValuesAndHasFewTicks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		high := rapid.Float64Range(1e-4, 1e9).Draw(t, "high")
		s := scale{0, high}.rounded(4)
		ticks := s.ticks(4)
		if s.high < high*(1-1e-9) || s.high > high*2 || len(ticks) < 2 || len(ticks) > 5 || ticks[0] != 0 || s.at(ticks[len(ticks)-1]) < 99.99 {
			t.Fatalf("0 to %v became %v with ticks %v", high, s, ticks)
		}
	})
}

func TestStackedAreasRestOnEachOtherAndBreakAtGaps(t *testing.T) {
	x, gap := []float64{0, 1, 2, 3, 4}, math.NaN()
	placed := Panel{Stacked: true, Format: units.Number, Height: 72, Series: []Series{
		{X: x, Y: []float64{1, 1, gap, 1, 1}}, {X: x, Y: []float64{1, 3, gap, 3, 3}},
	}}.place(scale{0, 4})
	if got, want := placed.Series[1].Path, "M0,50 25,0 25,75 0,75 M75,0 100,0 100,75 75,75"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBarsArePlacedToScaleAndMarkedWhenCut(t *testing.T) {
	var row Row
	for _, length := range []float64{2.5, 0, 20} {
		row.Stack(length, Blue, "")
	}
	want := []placedSpan{{row.Bars[0], "0%", "25%", false}, {row.Bars[1], "25%", "75%", true}}
	if got := (scale{0, 10}).placeSpans(row.Bars, leastBar); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAChartNeedsNoStyleAttributeAndEscapesItsText(t *testing.T) {
	const text = `<b onclick="x">`
	html, err := Bars{Legend: []Key{{Name: text}}, Rows: []Row{{Label: text, Bars: []Span{{To: 1, Tip: text}}}}}.HTML()
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(html), "style=") || strings.Count(string(html), "&lt;b onclick") != 4 {
		t.Errorf("got %s", html)
	}
}
