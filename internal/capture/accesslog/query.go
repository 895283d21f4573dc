package accesslog

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/secret"
)

const (
	// maxChoices is how many values of a parameter are written out, as in ?sort=price.
	maxChoices = 6
	// maxQueries is how many requests one endpoint becomes.
	maxQueries    = 12
	maxParameters = 32
)

func (s *seen) parameters() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		number := 0
		for pair := range strings.SplitSeq(s.query, "&") {
			name, value, _ := strings.Cut(pair, "=")
			if number++; name == "" || number > maxParameters || !yield(name, value) {
				return
			}
		}
	}
}

// parameter says how one name of an endpoint's queries is written.
type parameter struct {
	// choices are written as they are. Any other value is the key's, or left out if there is none.
	choices map[string]bool
	key     *Key
}

// routes gives an endpoint's most frequent forms of query, which share the count of all.
func (m *mix) routes(e endpoint, segments []Part) []Route {
	parameters := m.parameters(e)
	forms := map[string]*Route{}
	counts := map[string]float64{}
	for _, s := range e.requests {
		route := Route{Method: e.method, Segments: segments}
		for name, value := range s.parameters() {
			if p := parameters[name]; p.choices[value] {
				route.Query = append(route.Query, Parameter{name, Part{Word: value}})
			} else if p.key != nil && value != "" {
				route.Query = append(route.Query, Parameter{name, Part{Key: p.key}})
			}
		}
		slices.SortStableFunc(route.Query, func(a, b Parameter) int { return cmp.Compare(a.Name, b.Name) })
		form := route.query(braced)
		// The frequent forms come early, and the rest would only take memory.
		if forms[form] == nil && len(forms) < 1000*maxQueries {
			forms[form] = &route
		}
		if forms[form] != nil {
			counts[form] += s.count
		}
	}
	order := slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	order = order[:min(len(order), maxQueries)]
	covered := 0.0
	for _, form := range order {
		covered += counts[form]
	}
	m.otherQueries += e.count - covered
	var routes []Route
	for _, form := range order {
		forms[form].Count = int64(counts[form]*e.count/covered + 0.5)
		routes = append(routes, *forms[form])
	}
	return routes
}

// parameters leaves out the names that are rare or look like data.
func (m *mix) parameters(e endpoint) map[string]parameter {
	uses := map[string]float64{}
	for _, s := range e.requests {
		for name := range s.parameters() {
			uses[name] += s.count
		}
	}
	common := max(m.rareBelow, e.count/200)
	byName := map[string]values{}
	for _, s := range e.requests {
		for name, value := range s.parameters() {
			if uses[name] >= common {
				if byName[name] == nil {
					byName[name] = values{}
				}
				byName[name][value] += s.count
			}
		}
	}
	parameters := map[string]parameter{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if m.options.Anonymizer.Keeps("/?" + name) {
			parameters[name] = m.parameter(name, byName[name], uses[name])
		}
	}
	return parameters
}

func (m *mix) parameter(name string, v values, uses float64) parameter {
	if secret.IsName(name) || v.holdSecrets() {
		return parameter{key: &Key{Name: name, Secret: true}}
	}
	p := parameter{choices: map[string]bool{"": v[""] >= m.rareBelow}}
	chosen := v[""]
	delete(v, "")
	if len(v) == 0 {
		return p
	}
	shape := v.shape()
	key := v.fit(columnName(name), shape, m.grain)
	// Pages 1 to 5 are one request, but a limit of 20, 50 or 100 is three.
	if isRange := !key.Supplied && len(v) > 2 && key.High-key.Low < 2*key.Distinct; !isRange {
		frequent := slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Or(cmp.Compare(v[b], v[a]), cmp.Compare(a, b)) })
		for _, value := range frequent[:min(len(frequent), maxChoices)] {
			if v[value] >= m.rareBelow && m.options.Anonymizer.Keeps("/?"+name+"="+value) {
				p.choices[value], chosen = true, chosen+v[value]
			}
		}
		if chosen >= 0.98*uses {
			return p
		}
	}
	if key.Supplied = key.Supplied || m.options.Keys != nil; key.Supplied {
		m.columns.add(columnGroup{[]*Key{key}, v, true})
	}
	return parameter{choices: map[string]bool{"": p.choices[""]}, key: key}
}

// holdSecrets finds web tokens, and links with a credential as in ?next=….
func (v values) holdSecrets() bool {
	for value := range v {
		if strings.Contains(value, secret.JWTStart) && secret.JWT.MatchString(value) || strings.ContainsAny(value, "%=") && draft.HoldsSecret(value) {
			return true
		}
	}
	return false
}
