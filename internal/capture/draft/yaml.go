package draft

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// setPlain leaves an empty value out.
func (d *Draft) setPlain(parent *yaml.Node, key, value string) {
	if value != "" {
		set(parent, key, text(d.spellPlain(value)))
	}
}

func (d *Draft) setList(parent *yaml.Node, key string, values []string) {
	if len(values) == 0 {
		return
	}
	list := set(parent, key, &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle})
	for _, value := range values {
		node := text(d.spellPlain(value))
		if _, err := strconv.Atoi(value); err == nil && !d.HasMark(value) {
			node = bare(value)
		}
		list.Content = append(list.Content, node)
	}
}

// comment starts each line with "#", and lets nothing else end one.
func comment(lines string) string {
	var out []string
	for line := range strings.Lines(lines) {
		out = append(out, strings.TrimSpace("# "+strings.Map(printable, line)))
	}
	return strings.Join(out, "\n")
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return -1
}

func bare(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func setHeaders(parent *yaml.Node, headers []scenario.Header) {
	if len(headers) == 0 {
		return
	}
	node := set(parent, "headers", mapping())
	byName := map[string]*yaml.Node{}
	for _, h := range headers {
		switch earlier := byName[h.Name]; {
		case earlier == nil:
			byName[h.Name] = set(node, h.Name, text(h.Value))
		case earlier.Kind == yaml.ScalarNode:
			*earlier = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{text(earlier.Value), text(h.Value)}}
		default:
			earlier.Content = append(earlier.Content, text(h.Value))
		}
	}
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func set(parent *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	parent.Content = append(parent.Content, text(key), value)
	return value
}

// text forces escapes where YAML's more readable styles would change a byte.
func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if strings.TrimLeft(value, " \n") != value || strings.ContainsFunc(value, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
