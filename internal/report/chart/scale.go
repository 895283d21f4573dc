package chart

import (
	"math"
	"strconv"
)

// scale maps values from low to high onto 0 to 100.
type scale struct {
	low, high float64
}

// extend widens the scale to hold v, unless v is not a finite number.
func (s *scale) extend(v float64) {
	if !math.IsNaN(v) && !math.IsInf(v, 0) {
		s.low, s.high = min(s.low, v), max(s.high, v)
	}
}

// at is v's place, kept within the scale.
func (s scale) at(v float64) float64 {
	place := (v - s.low) / (s.high - s.low) * 100
	if math.IsNaN(place) {
		return 0
	}
	return min(max(place, 0), 100)
}

func (s scale) percent(v float64) string {
	return decimal(s.at(v)) + "%"
}

// down is v's place from the top of a vertical scale.
func (s scale) down(v float64) string {
	return decimal(100 - s.at(v))
}

// step is a round distance that cuts the scale into at most parts parts.
func (s scale) step(parts float64) float64 {
	least := (s.high - s.low) / parts
	if least <= 0 || math.IsInf(least, 0) {
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 2.5, 5} {
		if factor*power >= least*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

// rounded widens the scale to whole steps, and gives an empty one a size.
func (s scale) rounded(parts float64) scale {
	step := s.step(parts)
	low := math.Floor(s.low/step) * step
	return scale{low, max(math.Ceil(s.high/step)*step, low+step)}
}

// ticks are the round values within the scale.
func (s scale) ticks(parts float64) []float64 {
	step := s.step(parts)
	var ticks []float64
	for i := math.Ceil(s.low/step - 1e-9); i*step <= s.high+step*1e-9 && len(ticks) <= int(parts); i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// Ticks labels at most seven round values from low to high.
func Ticks(low, high float64, format func(float64) string) []Rule {
	var rules []Rule
	for _, v := range (scale{low, high}).ticks(6) {
		rules = append(rules, Rule{At: v, Label: format(v)})
	}
	return rules
}

func decimal(v float64) string {
	return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64)
}

// placedRule is a Rule at its place on a horizontal scale.
type placedRule struct {
	X, Label string
	Color    Color
	// Anchor keeps a label near an edge from running over it.
	Anchor string
	// Minor labels are hidden where there is little room.
	Minor bool
}

func (s scale) place(rules ...Rule) []placedRule {
	placed := make([]placedRule, len(rules))
	every := (len(rules) + 4) / 5
	for i, rule := range rules {
		anchor := "middle"
		if at := s.at(rule.At); at < 1 {
			anchor = "start"
		} else if at > 96 {
			anchor = "end"
		}
		placed[i] = placedRule{s.percent(rule.At), rule.Label, rule.Color, anchor, i%every != 0}
	}
	return placed
}

// placeNotes is place for labels that stand beside their line, on its roomier side.
func (s scale) placeNotes(rules ...Rule) []placedRule {
	placed := s.place(rules...)
	for i, rule := range rules {
		if placed[i].Anchor = "start"; s.at(rule.At) > 50 {
			placed[i].Anchor = "end"
		}
	}
	return placed
}

// placedSpan is a Span at its place on a horizontal scale.
type placedSpan struct {
	Span
	X, Width string
	// Cut is set when it runs past the end of the scale.
	Cut bool
}

// placeSpans leaves out empty spans, and keeps the others at least least wide.
func (s scale) placeSpans(spans []Span, least float64) []placedSpan {
	var placed []placedSpan
	for _, span := range spans {
		if span.To > span.From {
			width := max(s.at(span.To)-s.at(span.From), least)
			x := min(s.at(span.From), 100-width)
			placed = append(placed, placedSpan{span, decimal(x) + "%", decimal(width) + "%", span.To > s.high*1.0001})
		}
	}
	return placed
}
