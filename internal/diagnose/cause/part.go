package cause

import "github.com/chokepoint/chokepoint/internal/diagnose/marks"

// scaled multiplies a range by a figure.
func scaled(r marks.Range, by float64) marks.Range {
	return marks.Range{Low: r.Low * by, Value: r.Value * by, High: r.High * by}
}

// partOf turns an estimated time into its part of a measured one, of which some always stays.
func partOf(spentMS marks.Range, wholeMS float64) marks.Range {
	r := scaled(spentMS, 1/wholeMS)
	return marks.Range{Low: min(r.Low, marks.Mended.Low), Value: min(r.Value, marks.Mended.Value), High: min(r.High, marks.Mended.High)}
}

// slowed is the list of a cause that slows this statement alone.
func (s Statement) slowed(part marks.Range) []Slowed {
	return []Slowed{{Statement: s.ID, Part: part, CallMS: s.CallMS, Share: s.Share}}
}
