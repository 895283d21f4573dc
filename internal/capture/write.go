package capture

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// write gives one request as a mix of one, and several as a flow in their order.
func (t *traffic) write(anonymizer *anonymize.Anonymizer) (*Imported, error) {
	vars := &variables{}
	origin := t.requests[0].origin
	root := mapping()
	target := set(root, "target", text(vars.use("TARGET", "the service to load, such as http://localhost:8080")))
	target.LineComment = "captured from " + origin
	if t.any(func(r request) bool { return r.insecure }) {
		set(root, "insecure", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
	}
	if t.any(func(r request) bool { return r.http2 }) {
		set(root, "http2", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
	}
	if t.any(func(r request) bool { return r.basic }) {
		basic := set(set(root, "auth", mapping()), "basic", mapping())
		set(basic, "username", text(vars.use("BASIC_USER", "the user of basic authentication")))
		set(basic, "password", text(vars.use("BASIC_PASSWORD", "that user's password")))
	}
	t.hide(vars, anonymizer)

	key, shared := "requests", []scenario.Header(nil)
	if len(t.requests) > 1 {
		key, shared = "flow", t.sharedHeaders()
		setHeaders(root, shared)
	}
	list := set(root, key, &yaml.Node{Kind: yaml.SequenceNode})
	for _, r := range t.requests {
		item := mapping()
		set(item, "method", text(r.method))
		set(item, "path", text(r.path))
		setHeaders(item, slices.DeleteFunc(r.headers, func(h scenario.Header) bool { return slices.Contains(shared, h) }))
		if textfile.IsBinary(r.body) || !utf8.Valid(r.body) {
			set(item, "body_base64", text(base64.StdEncoding.EncodeToString(r.body)))
		} else if len(r.body) > 0 {
			set(item, "body", text(literal(string(r.body))))
		}
		list.Content = append(list.Content, item)
	}

	var out bytes.Buffer
	out.WriteString("# Set these in the environment:\n")
	for _, v := range vars.list {
		fmt.Fprintf(&out, "#   %s: %s\n", v.Name, strings.Map(printable, v.Meaning))
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, fmt.Errorf("writing the scenario: %w", err)
	}
	if out.Len() > scenario.MaxScenarioMB<<20 {
		return nil, fmt.Errorf("the scenario would be larger than the limit of %d MB: filter the capture", scenario.MaxScenarioMB)
	}
	return &Imported{YAML: out.Bytes(), Requests: len(t.requests), Variables: vars.list, Warnings: t.warnings}, nil
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return -1
}

func (t *traffic) any(test func(request) bool) bool { return slices.ContainsFunc(t.requests, test) }

// hide takes personal data and credentials out of the requests, whose paths and
// headers are scenario text from then on.
func (t *traffic) hide(vars *variables, anonymizer *anonymize.Anonymizer) {
	if anonymizer != nil {
		anonymizer.Study(func() {
			for _, r := range t.requests {
				r.anonymized(anonymizer)
			}
		})
		anonymizer.Header("Host", hostOf(t.requests[0].origin)) // a comment names it
	}
	for i := range t.requests {
		r := &t.requests[i]
		for j, h := range r.headers {
			r.headers[j].Value = string(textfile.Decode([]byte(h.Value)))
		}
		if anonymizer != nil {
			*r = r.anonymized(anonymizer)
		} else if holdsCredentials(r.body) {
			t.warnf("a body seems to hold a password or a token, and --keep-data keeps it: do not share the scenario")
		}
		r.path = vars.text(scenario.PercentEncode(r.path))
		for j, h := range r.headers {
			r.headers[j].Value = vars.header(h)
		}
		// HTTP/2 sends a header for each cookie, and one variable stands for them all.
		r.headers = slices.CompactFunc(r.headers, func(a, b scenario.Header) bool { return a == b && isSecretHeader(a) })
	}
}

// anonymized leaves the credentials in headers alone, for variables to take their place.
func (r request) anonymized(anonymizer *anonymize.Anonymizer) request {
	contentType, _ := r.header("Content-Type")
	r.path, r.body, r.headers = anonymizer.URL(r.path), anonymizer.Body(r.body, contentType), slices.Clone(r.headers)
	for i, h := range r.headers {
		if isSecretHeader(h) {
			anonymizer.Header(h.Name, "")
		} else {
			r.headers[i].Value = anonymizer.Header(h.Name, h.Value)
		}
	}
	return r
}

// sharedHeaders returns those that each request has once, with the same value.
func (t *traffic) sharedHeaders() []scenario.Header {
	return slices.DeleteFunc(slices.Clone(t.requests[0].headers), func(h scenario.Header) bool {
		return t.any(func(r request) bool {
			return !slices.Contains(r.headers, h) || len(scenario.OverrideHeaders(r.headers, []scenario.Header{h})) != len(r.headers)
		})
	})
}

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
