package accesslog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// maxEndpoints is how many methods and paths a scenario gets; the rest count as rare.
const maxEndpoints = 300

// mix is a log folded into routes.
type mix struct {
	options Options
	// grain is how many requests one row of the tally stands for, at the least.
	grain, rareBelow float64
	columns          columns
	// supplied holds the keys of a path up to a node, if the user has to give them.
	supplied map[*node][]*Key

	all []Route
	// needed names the columns that the requests which are on read.
	needed []string
	// Both count requests: those on no route, and those whose form of query was left out.
	rare, otherQueries float64
}

func newMix(options Options, requests []*seen, grain float64, guidePaths []string) *mix {
	sum := total(requests)
	// In a log of a few lines, nothing is rare.
	m := &mix{options: options, grain: grain, rareBelow: max(min(5, sum/50), sum/10_000), supplied: map[*node][]*Key{}, rare: sum}
	root := &node{depth: -1, requests: requests}
	for _, path := range guidePaths {
		root.guides = append(root.guides, strings.Split(strings.TrimPrefix(path, "/"), "/"))
	}
	f := &folder{anonymizer: options.Anonymizer, rareBelow: m.rareBelow}
	f.fold(root)
	slices.SortStableFunc(f.endpoints, func(a, b endpoint) int { return cmp.Compare(b.count, a.count) })
	for _, e := range f.endpoints[:min(len(f.endpoints), maxEndpoints)] {
		m.all = append(m.all, m.routes(e, m.segments(e))...)
		m.rare -= e.count
	}
	return m
}

func (m *mix) segments(e endpoint) (segments []Part) {
	keys := m.keys(e)
	for _, n := range e.node.lineage() {
		part := Part{Word: n.word}
		if n.isKey {
			part.Key, keys = keys[0], keys[1:]
		}
		segments = append(segments, part)
	}
	return segments
}

// enoughToFit is how many requests an endpoint needs for a fit of its own.
// With fewer, it takes that of all requests to the key.
const enoughToFit = 100

// keys fits those of an endpoint's path. If one cannot be made up, all come
// from the same row of the user's data, so that they go together.
func (m *mix) keys(e endpoint) (keys []*Key) {
	nodes := e.node.keys()
	supplied := m.options.Keys != nil
	for i, n := range nodes {
		requests := e.requests
		if e.count < enoughToFit {
			requests = n.requests
		}
		key := m.fit(n, requests)
		supplied = supplied || key.Supplied || i > 0 && belongsTo(requests, n, nodes[i-1])
		keys = append(keys, key)
	}
	if !supplied || len(nodes) == 0 {
		return keys
	}
	// A file that the user writes should have few columns, but ours can keep each endpoint's skew.
	if m.options.Keys != nil && e.count >= enoughToFit {
		return m.supply(nodes, e.requests)
	}
	last := nodes[len(nodes)-1]
	if m.supplied[last] == nil {
		m.supplied[last] = m.supply(nodes, last.requests)
	}
	return m.supplied[last]
}

func (m *mix) fit(n *node, requests []*seen) *Key {
	v := valuesOf(requests, n.value)
	// The id in /sessions/7 is no credential, but the text in /reset-password/… is.
	if n.shape != Number && !n.parent.isKey && secret.IsName(n.parent.word) || n.shape == Text && v.holdSecrets() {
		return &Key{Name: n.keyName(), Secret: true}
	}
	return v.fit(n.keyName(), n.shape, m.grain)
}

func (m *mix) supply(nodes []*node, requests []*seen) (keys []*Key) {
	var inFile []*Key
	var sources []*node
	for _, n := range nodes {
		key := m.fit(n, requests)
		if keys = append(keys, key); !key.Secret {
			key.Supplied, inFile, sources = true, append(inFile, key), append(sources, n)
		}
	}
	if len(inFile) > 0 {
		m.columns.add(columnGroup{keys: inFile, values: valuesOf(requests, func(s *seen) string {
			cells := make([]string, len(sources))
			for i, n := range sources {
				cells[i] = n.value(s)
			}
			return strings.Join(cells, "/")
		})})
	}
	return keys
}
