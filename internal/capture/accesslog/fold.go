package accesslog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/anonymize"
)

// seen is one distinct request, on its way down the tree of paths.
type seen struct {
	method, location, query string
	// rest is the part of location that is still to be folded, from its slash.
	rest  string
	count float64
}

// segment returns the one at a depth from 0.
func (s *seen) segment(depth int) string {
	rest := s.location[1:]
	for range depth {
		_, rest, _ = strings.Cut(rest, "/")
	}
	segment, _, _ := strings.Cut(rest, "/")
	return segment
}

func (s *seen) next() string {
	segment, _, _ := strings.Cut(s.rest[1:], "/")
	return segment
}

func total(requests []*seen) (sum float64) {
	for _, s := range requests {
		sum += s.count
	}
	return sum
}

// node is a folded path, with all requests to it and below it.
type node struct {
	parent *node
	depth  int // of its segment; -1 for the root
	branch
	requests []*seen
	// guides are the paths of the Guide that lead here, as segments.
	guides [][]string
}

// branch is a fixed word, or a key of some shape with word as its extension.
type branch struct {
	isKey bool
	shape Shape
	word  string
}

// endpoint is the requests of one method to one node.
type endpoint struct {
	method   string
	node     *node
	requests []*seen
	count    float64
}

// folder turns paths into endpoints, from the root down. The requests below all
// values of a key are judged together, so /users/ann/posts teaches /users/bob/posts.
type folder struct {
	anonymizer *anonymize.Anonymizer
	// A word with fewer requests than rareBelow is never written, as it may be somebody's.
	rareBelow float64
	endpoints []endpoint
}

func (f *folder) fold(n *node) {
	ended, below := map[string][]*seen{}, []*seen(nil)
	counts := map[string]float64{}
	for _, s := range n.requests {
		if s.rest == "" {
			ended[s.method] = append(ended[s.method], s)
		} else {
			below = append(below, s)
			counts[s.next()] += s.count
		}
	}
	for _, method := range slices.Sorted(maps.Keys(ended)) {
		if count := total(ended[method]); count >= f.rareBelow || len(n.guides) > 0 {
			f.endpoints = append(f.endpoints, endpoint{method, n, ended[method], count})
		}
	}
	branches := f.branches(n, counts)
	var children []*node
	byBranch := map[branch]*node{}
	for _, s := range below {
		segment := s.next()
		b := branches[segment]
		if byBranch[b] == nil {
			byBranch[b] = &node{parent: n, depth: n.depth + 1, branch: b, guides: n.guidesTo(b)}
			children = append(children, byBranch[b])
		}
		s.rest = s.rest[1+len(segment):]
		byBranch[b].requests = append(byBranch[b].requests, s)
	}
	for _, child := range children {
		if total(child.requests) >= f.rareBelow || len(child.guides) > 0 {
			f.fold(child)
		}
	}
}

func (n *node) guidesTo(b branch) (guides [][]string) {
	for _, guide := range n.guides {
		if len(guide) > n.depth+1 {
			if segment := guide[n.depth+1]; b.isKey && strings.Contains(segment, "{") || !b.isKey && segment == b.word {
				guides = append(guides, guide)
			}
		}
	}
	return guides
}

// branches decides for each segment below n whether it is a word or a key's value.
func (f *folder) branches(n *node, counts map[string]float64) map[string]branch {
	branches := make(map[string]branch, len(counts))
	var words []string
	var values [Date + 1]int
	asValue := func(segment string) {
		stem, suffix := cutExtension(segment)
		branches[segment] = branch{true, shapeOf(stem), suffix}
		values[branches[segment].shape]++
	}
	for segment := range counts {
		branches[segment] = branch{word: segment}
		stem, _ := cutExtension(segment)
		switch {
		case segment == "", f.anonymizer.IsToldToKeep(segment), len(n.guidesTo(branch{word: segment})) > 0:
		case isDigits(stem), dataShape.MatchString(stem):
			asValue(segment)
		case !isRouteWord(stem):
			words = append(words, segment)
		case !f.anonymizer.Keeps("/" + segment):
			asValue(segment)
		}
	}
	areValues := len(n.guidesTo(branch{isKey: true})) > 0 || f.areValues(n, words, counts, values[Text])
	for _, word := range words {
		if areValues || counts[word] >= f.rareBelow && !f.anonymizer.Keeps("/"+n.word+"/"+word) {
			asValue(word)
		}
	}
	// Among slugs and hashes, some look like numbers or dates by chance, and among numbers some like dates.
	commonest := Shape(slices.Index(values[:], slices.Max(values[:])))
	for segment, b := range branches {
		if b.isKey && (commonest == Text || commonest == Number && b.shape == Date && isDigits(strings.TrimSuffix(segment, b.word))) {
			branches[segment] = branch{true, commonest, b.word}
		}
	}
	return branches
}

// How many different words a place may have before they are taken for values.
const (
	maxWordsInCollection = 8  // after /products
	maxWords             = 30 // after /products/{id}
	maxWordsAtMount      = 80 // after /api
)

// areValues tells slugs and names from the words of routes, by their number and their place.
func (f *folder) areValues(n *node, words []string, counts map[string]float64, textValues int) bool {
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	switch {
	case !n.isKey && people.MatchString(n.word):
		return true
	case !n.isKey && isCollection(n.word):
		// A value beside them, or several words that hardly occur, is the tip of a longer list.
		return len(words) > maxWordsInCollection || textValues > len(words) || len(words) >= 3 && counts[words[len(words)-3]] < f.rareBelow
	case n.isKey || !mount.MatchString(n.word):
		return len(words)+textValues > maxWords && (len(words) > maxWords/2 || n.isKey && n.shape == Text)
	}
	// Scanners try hundreds of words here, but those are a small part of the traffic.
	tail := 0.0
	for _, word := range words[min(len(words), maxWordsAtMount):] {
		tail += counts[word]
	}
	return tail > total(n.requests)/10
}

// keys returns the nodes on the way to n that are keys, from the root down.
func (n *node) keys() []*node {
	return slices.DeleteFunc(n.lineage(), func(n *node) bool { return !n.isKey })
}

func (n *node) lineage() []*node {
	if n.parent == nil {
		return nil
	}
	return append(n.parent.lineage(), n)
}

// value returns what a request has in the place of a key.
func (n *node) value(s *seen) string { return strings.TrimSuffix(s.segment(n.depth), n.word) }

// keyName takes the Guide's name for a key, or else makes one of the word before it.
func (n *node) keyName() string {
	if len(n.guides) > 0 {
		_, name, _ := strings.Cut(n.guides[0][n.depth], "{")
		if name, _, _ = strings.Cut(name, "}"); !vagueName.MatchString(name) {
			return columnName(name)
		}
	}
	if n.parent.isKey {
		return keyName("", n.shape)
	}
	return keyName(n.parent.word, n.shape)
}
