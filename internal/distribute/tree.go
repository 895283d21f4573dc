package distribute

import (
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases let a small file stand for a huge or an endless one.
const (
	maxNodes = maxConfigMapBytes
	maxDepth = 200
)

// flatten copies a tree with its aliases written out, so that any part can be
// dropped or changed alone, and without comments, which may hold old passwords.
func flatten(root *yaml.Node) (*yaml.Node, error) {
	budget := maxNodes
	var copyOf func(node *yaml.Node, depth int) *yaml.Node
	copyOf = func(node *yaml.Node, depth int) *yaml.Node {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		if budget--; depth > maxDepth {
			budget = -1
		}
		flat := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
		if isNull(node) && node.Value == "" {
			flat.Value = "null" // in braces, an empty one would come back as a string
		}
		for _, child := range node.Content {
			if budget >= 0 {
				flat.Content = append(flat.Content, copyOf(child, depth+1))
			}
		}
		return flat
	}
	if flat := copyOf(root, 0); budget >= 0 {
		return flat, nil
	}
	return nil, errors.New("the scenario is too deep or too large for the 1 MiB of a ConfigMap")
}

func isNull(node *yaml.Node) bool  { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
func isMerge(node *yaml.Node) bool { return node.ShortTag() == "!!merge" }

// withoutExperiment drops the keys that a run never reads, and with them their
// files, variables and shell commands.
func withoutExperiment(node *yaml.Node) *yaml.Node {
	kept := *node
	kept.Content = nil
	if node.Kind != yaml.MappingNode { // a list of mappings to merge
		for _, item := range node.Content {
			kept.Content = append(kept.Content, withoutExperiment(item))
		}
		return &kept
	}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := pair[0].Value; {
		case isMerge(pair[0]):
			kept.Content = append(kept.Content, pair[0], withoutExperiment(pair[1]))
		case !strings.HasPrefix(key, "x-") && !slices.Contains([]string{"variants", "reset", "restart", "repeats"}, key):
			kept.Content = append(kept.Content, pair...)
		}
	}
	return &kept
}

// scalars yields each value with the keys that lead to it, as in "auth.bearer".
// Lists and merges add nothing to that path.
func scalars(root *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) { walk(root, "", yield) }
}

func walk(node *yaml.Node, at string, yield func(string, *yaml.Node) bool) bool {
	if node.Kind == yaml.ScalarNode {
		return isNull(node) || yield(at, node)
	}
	for i, child := range node.Content {
		childAt := at
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			if key := node.Content[i-1]; !isMerge(key) {
				childAt = strings.TrimPrefix(at+"."+key.Value, ".")
			}
		}
		if !walk(child, childAt, yield) {
			return false
		}
	}
	return true
}

func lastKey(at string) string { return at[strings.LastIndexByte(at, '.')+1:] }

func encode(w io.Writer, documents ...any) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return err
		}
	}
	return encoder.Close()
}
