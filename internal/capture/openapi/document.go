package openapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// object is a mapping of a file as it was written, before its types are known.
// Its values are objects, lists, strings, booleans, json.Numbers and nil.
type object = map[string]any

var (
	jsonComment = regexp.MustCompile(`(?m)(^|[,{\[]\s)\s*/[/*]`)
	errTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", maxFileDepth)
	errTooLarge = fmt.Errorf("more than the limit of %d values, with aliases and $refs expanded", maxFileValues)
)

// parse reads JSON or YAML. What only looks like JSON, with a comma too many,
// is often still YAML.
func parse(content []byte) (any, error) {
	text := textfile.Unfence(textfile.Decode(content))
	if start := bytes.TrimSpace(text); !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("/")) {
		return parseYAML(text)
	}
	tree, err := parseJSON(text)
	if err != nil {
		// Comments would pass for parts of keys.
		if tree, yamlErr := parseYAML(text); yamlErr == nil && !jsonComment.Match(text) {
			return tree, nil
		}
	}
	return tree, err
}

func parseJSON(text []byte) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isSyntax && strings.Contains(err.Error(), "max depth"), err == nil && deeperThan(tree, maxFileDepth):
		return nil, errTooDeep
	case isSyntax:
		return nil, fmt.Errorf("line %d: not valid JSON: %w", textfile.Line(text, int(syntax.Offset)), err)
	case err != nil:
		return nil, fmt.Errorf("line %d: the JSON is cut short", textfile.Line(text, len(text)))
	case decoder.More():
		return nil, fmt.Errorf("line %d: more follows the JSON: import one document", textfile.Line(text, int(decoder.InputOffset())))
	}
	return tree, nil
}

func deeperThan(tree any, levels int) bool {
	if levels < 0 {
		return true
	}
	for _, child := range objectOf(tree) {
		if deeperThan(child, levels-1) {
			return true
		}
	}
	for _, child := range listOf(tree) {
		if deeperThan(child, levels-1) {
			return true
		}
	}
	return false
}

func parseYAML(text []byte) (any, error) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var next yaml.Node
	if decoder.Decode(&next) == nil && len(next.Content[0].Content) > 0 {
		return nil, fmt.Errorf("line %d: a second YAML document starts: import one at a time", next.Line)
	}
	left := maxFileValues
	return fromYAML(root.Content[0], 0, &left)
}

// fromYAML gives what the same file would give as JSON. The library's own
// decoding refuses repeated keys, and makes times of dates and octals of postcodes.
func fromYAML(node *yaml.Node, depth int, left *int) (any, error) {
	if *left--; *left < 0 {
		return nil, errTooLarge
	}
	if depth > maxFileDepth {
		return nil, errTooDeep
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode:
		return fromYAML(node.Alias, depth+1, left)
	case node.Kind == yaml.SequenceNode, node.Kind == yaml.MappingNode:
		children := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if children[i], err = fromYAML(child, depth+1, left); err != nil {
				return nil, err
			}
		}
		if node.Kind == yaml.SequenceNode {
			return children, nil
		}
		return mappingOf(node.Content, children), nil
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case (tag == "!!int" || tag == "!!float") && isNumber(node.Value):
		return json.Number(node.Value), nil
	}
	return node.Value, nil
}

func mappingOf(nodes []*yaml.Node, values []any) object {
	mapping := object{}
	for i := 0; i+1 < len(nodes); i += 2 {
		if nodes[i].ShortTag() != "!!merge" {
			mapping[nodes[i].Value] = values[i+1]
			continue
		}
		for _, merged := range append(listOf(values[i+1]), values[i+1]) {
			for key, value := range objectOf(merged) {
				if _, own := mapping[key]; !own {
					mapping[key] = value
				}
			}
		}
	}
	return mapping
}

func isNumber(text string) bool {
	return text != "" && strings.Trim(text, "0123456789+-.eE") == "" && json.Valid([]byte(text))
}

func objectOf(value any) object {
	mapping, _ := value.(object)
	return mapping
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// textOf also takes a number, as in `swagger: 2.0` or a parameter named 1.
func textOf(value any) string {
	if number, ok := value.(json.Number); ok {
		return string(number)
	}
	text, _ := value.(string)
	return text
}
