package scenario

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases let a small file stand for a huge one, so these count expanded values.
const (
	maxDepth  = 200
	maxValues = 10_000_000
)

// decoder walks a YAML tree. It keeps the first mistake and gives zero values
// from then on, so that the code for each section reads like the section.
// Decoding into tagged structs would lose the lines and quote secrets in errors.
type decoder struct {
	file, dir string
	lookupEnv func(string) (string, bool)
	places    map[string]string
	variables map[string]string
	err       error
}

// value is a node with the keys that lead to it. Its node is nil if it is absent.
type value struct {
	d    *decoder
	node *yaml.Node
	path string
}

// entry is one key of a mapping.
type entry struct {
	name  string
	key   value
	value value
}

// inspect refuses a tree that is too deep, too large or circular, or that lost a value.
func (d *decoder) inspect(node *yaml.Node, depth int, budget *int) {
	*budget--
	switch {
	case d.err != nil:
	case depth > maxDepth:
		value{d, node, ""}.failf("nested deeper than the limit of %d levels", maxDepth)
	case *budget < 0:
		value{d, node, ""}.failf("more than the limit of %d values: move large bodies to a body_file", maxValues)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"),
		node.Anchor != "" && isNull(node) && node.Value == "":
		// YAML takes such a password for a tag or an anchor, and leaves the value empty.
		value{d, node, ""}.failf("a value starts with ! or &, which YAML does not read as text: put quotes around it")
	default:
		for _, child := range resolve(node).Content {
			d.inspect(child, depth+1, budget)
		}
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// set reports whether there is a value to read.
func (v value) set() bool { return v.node != nil && v.d.err == nil && !isNull(v.node) }

func (v value) is(kind yaml.Kind) bool { return v.set() && v.node.Kind == kind }

func (v value) place() string {
	place := v.d.file
	if v.node != nil {
		place += fmt.Sprintf(":%d", v.node.Line)
	}
	if v.path != "" {
		place += ": " + v.path
	}
	return place
}

func (v value) failf(format string, args ...any) { v.check(fmt.Errorf(format, args...)) }

func (v value) check(err error) {
	if err != nil && v.d.err == nil {
		v.d.err = fmt.Errorf("%s: %w", v.place(), err)
	}
}

// list takes a lone value for a list of one.
func (v value) list() []value {
	if !v.set() {
		return nil
	}
	if !v.is(yaml.SequenceNode) {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = value{v.d, resolve(node), v.path}
	}
	return items
}

// entries returns a mapping's keys in order, with those merged in by "<<" last.
func (v value) entries() []entry {
	if !v.set() {
		return nil
	}
	if !v.is(yaml.MappingNode) {
		v.failf("expected keys with values, as in `key: value`")
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := value{v.d, resolve(pair[0]), v.path}
		name := key.node.Value
		item := value{v.d, resolve(pair[1]), strings.TrimPrefix(v.path+"."+name, ".")}
		switch {
		case key.node.Kind != yaml.ScalarNode:
			key.failf("expected a plain key; put quotes around a value that starts with {{")
		case key.node.ShortTag() == "!!merge":
			for _, source := range (value{v.d, item.node, v.path}).list() {
				merged = append(merged, source.entries()...)
			}
		case lines[name] > 0:
			key.failf("%q is already set on line %d", name, lines[name])
		default:
			lines[name] = key.node.Line
			own = append(own, entry{name, key, item})
		}
	}
	for _, e := range merged {
		if lines[e.name] == 0 {
			lines[e.name] = e.key.node.Line
			own = append(own, e)
		}
	}
	return own
}

// section is a mapping whose keys are fixed.
type section struct {
	value
	byName map[string]value
}

// section refuses any key but the given ones. Those that start with "x-" are
// the user's own, as a home for anchors.
func (v value) section(keys []string) section {
	s := section{v, map[string]value{}}
	if v.set() && !v.is(yaml.MappingNode) {
		v.failf("expected a mapping with keys such as %s", strings.Join(keys[:min(len(keys), 4)], ", "))
	}
	for i, e := range v.entries() {
		if !slices.Contains(keys, e.name) && !strings.HasPrefix(e.name, "x-") {
			if i > 0 && v.node.Style&yaml.FlowStyle != 0 && isNull(e.value.node) && !strings.ContainsAny(e.name, ":=") {
				// This "key" may be the rest of a password, so it is not quoted.
				e.key.failf("within {…} a comma ends a value: put quotes around text with a comma, and [ ] around a list")
			}
			e.key.check(unknownKey(e.name, keys))
		}
		s.byName[e.name] = e.value
	}
	return s
}

func (s section) get(key string) value {
	if v, ok := s.byName[key]; ok {
		return v
	}
	return value{d: s.d}
}

// need is get for a key that must be there.
func (s section) need(key string) value {
	v := s.get(key)
	if !v.set() || v.is(yaml.ScalarNode) && strings.TrimSpace(v.node.Value) == "" {
		s.failf("%s is missing", key)
	}
	return v
}

// atMostOne refuses keys that exclude each other.
func (s section) atMostOne(keys ...string) {
	first := ""
	for _, key := range keys {
		if v := s.get(key); v.set() && first != "" {
			v.failf("use %s or %s, not both", first, key)
		} else if v.set() {
			first = key
		}
	}
}
