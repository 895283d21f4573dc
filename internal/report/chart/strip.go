package chart

import (
	"slices"
	"unicode/utf8"
)

// Strip names the stretches of a plot's axis, in a ribbon above its panels.
type Strip struct {
	Title     string
	Stretches []Stretch
}

// Stretch is a part of a Strip. The legend gives its Kind, so it needs no room for a label.
type Stretch struct {
	From, To float64
	Kind     string
	Color    Color
	// Labels are its names, the longest first. It shows the first that fits.
	Labels []string
}

// How many characters fit across a strip, at the least.
const (
	wideChars  = 100
	phoneChars = 42
)

type placedStretch struct {
	placedSpan
	Wide, Phone string
}

type placedStrip struct {
	Title     string
	Legend    []Key
	Stretches []placedStretch
}

func (s Strip) place(x scale) placedStrip {
	placed := placedStrip{Title: s.Title}
	for _, stretch := range s.Stretches {
		fitting := func(across float64) string {
			for _, label := range stretch.Labels {
				if float64(utf8.RuneCountInString(label)) <= (x.at(stretch.To)-x.at(stretch.From))/100*across {
					return label
				}
			}
			return ""
		}
		for _, span := range x.placeSpans([]Span{{From: stretch.From, To: stretch.To, Color: stretch.Color}}, leastBar) {
			placed.Stretches = append(placed.Stretches, placedStretch{span, fitting(wideChars), fitting(phoneChars)})
		}
		if key := (Key{stretch.Kind, stretch.Color, Tint}); !slices.Contains(placed.Legend, key) {
			placed.Legend = append(placed.Legend, key)
		}
	}
	return placed
}
