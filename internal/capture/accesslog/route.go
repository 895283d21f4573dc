// Package accesslog owns the reading of web servers' access logs, and their
// folding into routes with counts and fitted keys. It reads a stream in bounded
// memory, and writes no value of a key, but to the file that a user asks for.
package accesslog

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

// Route is the requests of one method, folded path and set of query parameters.
type Route struct {
	Method string
	// Segments are what lies between the slashes. A path that ends in a slash,
	// as "/" does, has an empty last one.
	Segments []Part
	Query    []Parameter
	Count    int64
}

// Part is a fixed word, or a key with perhaps a fixed word after it, such as ".json".
type Part struct {
	Key  *Key
	Word string
}

// Parameter is one name of a query, with its value.
type Parameter struct {
	Name string
	Part
}

// Shape is what the values of a key look like.
type Shape int

// Only a Number can be made up.
const (
	Text Shape = iota
	Number
	UUID
	Date
)

// Key is a place in a route whose value varies.
type Key struct {
	// Name is its column in the user's data, such as order_id.
	Name  string
	Shape Shape
	// Supplied keys come from a data file, and Secret ones from a variable.
	Supplied, Secret bool
	// Distinct counts its values in the log, or in the sample of a large one.
	Distinct int64
	// Even is set if no value is more frequent than chance explains.
	Even bool
	// HottestShare is the most frequent value's part of the requests, from 0 to 1.
	HottestShare float64
	// Low and High are the rounded range of a Number. Exponent is that of the
	// Zipf law over it that gives Low the HottestShare; 0 is uniform.
	Low, High int64
	Exponent  float64
}

// Pattern gives the path as in /orders/{order_id}.
func (r Route) Pattern() string { return r.path(braced) }

func braced(key *Key) string { return "{" + key.Name + "}" }

func (r Route) query(spell func(*Key) string) string {
	var query strings.Builder
	separator := "?"
	for _, p := range r.Query {
		query.WriteString(separator + p.Name + "=" + p.text(spell))
		separator = "&"
	}
	return query.String()
}

// Keys lists each once.
func (r Route) Keys() (keys []*Key) {
	parts := slices.Clone(r.Segments)
	for _, p := range r.Query {
		parts = append(parts, p.Part)
	}
	for _, part := range parts {
		if part.Key != nil && !slices.Contains(keys, part.Key) {
			keys = append(keys, part.Key)
		}
	}
	return keys
}

func (r Route) path(spell func(*Key) string) string {
	var path strings.Builder
	for _, segment := range r.Segments {
		path.WriteString("/" + segment.text(spell))
	}
	return path.String()
}

func (p Part) text(spell func(*Key) string) string {
	if p.Key == nil {
		return p.Word
	}
	return spell(p.Key) + p.Word
}

// Guide is what another source, such as an OpenAPI file, knows of the service.
// Its zero value knows nothing. Log.Fill(draft, guide) takes it.
type Guide struct {
	// Paths are whole paths as in /api/orders/{id}. They say which segments are keys.
	Paths []string
	// Complete, if it is set, sees each route's request, which has its name,
	// path and weight. It may change anything, and reports whether the request
	// now has the body that it needs, if any. Otherwise a POST, PUT or PATCH is
	// switched off. A DELETE is switched off in any case.
	Complete func(route Route, request *draft.Request) bool
	// Done, if it is set, is called once the draft has all the requests, in that order.
	Done func()
}
