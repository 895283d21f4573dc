package record

import (
	"maps"
	"slices"
)

// Completion says that a statement whose text the server cut is another one,
// whose whole text came from the tap or pg_stat_statements. It follows both
// their Statement records, and holds for earlier samples too.
type Completion struct {
	Cut   StatementID `json:"cut"`
	Whole StatementID `json:"whole"`
}

// Origin counts the sightings of a statement with one set of comment tags, since
// the Origin before it of the same two. No other part of a comment is kept.
type Origin struct {
	Statement StatementID `json:"statement"`
	Code      Code        `json:"code"`
	Count     int64       `json:"count"`
}

// Code is where in a service a statement came from, as its comment tags say.
type Code struct {
	Route      string `json:"route,omitempty"`
	Controller string `json:"controller,omitempty"`
	Action     string `json:"action,omitempty"`
	Job        string `json:"job,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Function   string `json:"function,omitempty"`
}

// The bounds of Origins: the places kept of one statement, and the statements.
const (
	maxPlaces = 16
	maxPlaced = 2048
)

// Origins counts sightings for Origin records. It keeps to the first places that
// it saw, so tags that never repeat can't swell a recording. The zero value is
// ready to use.
type Origins struct {
	byStatement map[StatementID][]Origin
}

// Add counts the sightings, unless they have no tags or there is no room.
func (o *Origins) Add(seen Origin) {
	places, known := o.byStatement[seen.Statement]
	if i := slices.IndexFunc(places, func(p Origin) bool { return p.Code == seen.Code }); i >= 0 {
		places[i].Count += seen.Count
		return
	}
	if seen.Code == (Code{}) || len(places) == maxPlaces || !known && len(o.byStatement) == maxPlaced {
		return
	}
	if o.byStatement == nil {
		o.byStatement = map[StatementID][]Origin{}
	}
	o.byStatement[seen.Statement] = append(places, seen)
}

// Take returns the counts since the Take before.
func (o *Origins) Take() (taken []Origin) {
	for _, id := range slices.Sorted(maps.Keys(o.byStatement)) {
		for i, place := range o.byStatement[id] {
			if place.Count > 0 {
				taken, o.byStatement[id][i].Count = append(taken, place), 0
			}
		}
	}
	return taken
}
