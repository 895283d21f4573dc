package draft

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Written is a scenario with what the user should know about it.
type Written struct {
	YAML []byte
	// Requests counts them all, and Off those that are switched off.
	Requests, Off int
	// Variables are those that the scenario needs from the environment.
	Variables       []Variable
	Notes, Warnings []string
}

// Write prints the scenario, which uses the draft up. Without an anonymizer,
// bodies stay byte for byte.
func (d *Draft) Write(anonymizer *anonymize.Anonymizer) (*Written, error) {
	root := mapping()
	target := set(root, "target", text(d.variables.use(Variable{"TARGET", "the service to load, such as http://localhost:8080"})))
	if d.Origin != "" {
		target.LineComment = comment("captured from " + d.Origin)
	}
	if d.Insecure {
		set(root, "insecure", bare("true"))
	}
	if d.HTTP2 {
		set(root, "http2", bare("true"))
	}
	d.setAuth(root)
	d.setData(root)

	requests, common := d.all(), &Request{Headers: d.Headers}
	d.hide(append([]*Request{common}, requests...), anonymizer)
	shared := sharedHeaders(requests)
	setHeaders(root, scenario.OverrideHeaders(common.Headers, shared))
	written := &Written{Requests: len(requests)}
	for _, r := range requests {
		r.Headers = slices.DeleteFunc(r.Headers, func(h scenario.Header) bool { return slices.Contains(shared, h) })
		if r.Off != "" {
			written.Off++
		}
	}
	d.setRequests(root, "setup", d.Setup)
	d.setRequests(root, "requests", d.Requests)
	d.setRequests(root, "flow", d.Flow)
	d.setFlows(root)

	var out bytes.Buffer
	for _, line := range d.Comments {
		out.WriteString(comment(line) + "\n")
	}
	out.WriteString("# Set these in the environment:\n")
	for _, v := range d.variables {
		fmt.Fprintf(&out, "#   %s: %s\n", v.Name, v.Meaning)
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, fmt.Errorf("writing the scenario: %w", err)
	}
	if out.Len() > scenario.MaxScenarioMB<<20 {
		return nil, fmt.Errorf("the scenario would be larger than the limit of %d MB: filter the capture", scenario.MaxScenarioMB)
	}
	written.YAML, written.Variables, written.Notes, written.Warnings = out.Bytes(), d.variables, forTerminal(d.Notes), forTerminal(d.Warnings)
	return written, nil
}

// forTerminal drops the control characters of the names that messages quote.
func forTerminal(messages []string) []string {
	for i, message := range messages {
		lines := strings.Split(message, "\n")
		for j, line := range lines {
			lines[j] = strings.Map(printable, line)
		}
		messages[i] = strings.Join(lines, "\n")
	}
	return messages
}

func (d *Draft) setAuth(root *yaml.Node) {
	switch auth := d.Auth; {
	case auth.Bearer != "":
		d.setPlain(set(root, "auth", mapping()), "bearer", auth.Bearer)
	case auth.Basic != nil:
		basic := set(set(root, "auth", mapping()), "basic", mapping())
		d.setPlain(basic, "username", auth.Basic.Username)
		d.setPlain(basic, "password", auth.Basic.Password)
	case auth.OAuth2 != nil:
		oauth2 := set(set(root, "auth", mapping()), "oauth2", mapping())
		d.setPlain(oauth2, "token_url", auth.OAuth2.TokenURL)
		d.setPlain(oauth2, "grant", auth.OAuth2.Grant)
		d.setPlain(oauth2, "client_id", auth.OAuth2.ClientID)
		d.setPlain(oauth2, "client_secret", auth.OAuth2.ClientSecret)
		d.setPlain(oauth2, "username", auth.OAuth2.Username)
		d.setPlain(oauth2, "password", auth.OAuth2.Password)
		d.setPlain(oauth2, "audience", auth.OAuth2.Audience)
		d.setList(oauth2, "scopes", auth.OAuth2.Scopes)
	}
}

func (d *Draft) setData(root *yaml.Node) {
	if d.DataOrder == "" {
		d.setPlain(root, "data", d.DataFile)
		return
	}
	data := set(root, "data", mapping())
	d.setPlain(data, "file", d.DataFile)
	d.setPlain(data, "order", d.DataOrder)
}

func (d *Draft) setFlows(root *yaml.Node) {
	if len(d.Flows) == 0 {
		return
	}
	list := set(root, "flows", &yaml.Node{Kind: yaml.SequenceNode})
	for _, flow := range d.Flows {
		item := mapping()
		item.HeadComment = comment(flow.Comment)
		d.setPlain(item, "name", flow.Name)
		setWeight(item, flow.Weight, "")
		d.setRequests(item, "requests", flow.Requests)
		list.Content = append(list.Content, item)
	}
}

func (d *Draft) setRequests(parent *yaml.Node, key string, requests []Request) {
	if len(requests) == 0 {
		return
	}
	list := set(parent, key, &yaml.Node{Kind: yaml.SequenceNode})
	for _, r := range requests {
		item := mapping()
		item.HeadComment = comment(r.Comment)
		d.setPlain(item, "name", r.Name)
		set(item, "method", text(r.Method))
		set(item, "path", text(r.Path))
		setHeaders(item, r.Headers)
		if isBinary(r.Body) {
			set(item, "body_base64", text(base64.StdEncoding.EncodeToString(r.Body)))
		} else if len(r.Body) > 0 {
			set(item, "body", text(string(r.Body)))
		}
		setWeight(item, r.Weight, r.Off)
		d.setReply(item, r)
		if r.Think > 0 {
			set(item, "think", text(r.Think.String()))
		}
		list.Content = append(list.Content, item)
	}
}

// setReply writes what is expected of the reply, and what is taken from it.
func (d *Draft) setReply(item *yaml.Node, r Request) {
	if len(r.Expect.Status) > 0 || r.Expect.Body != "" {
		expect := set(item, "expect", mapping())
		d.setList(expect, "status", r.Expect.Status)
		d.setPlain(expect, "body", r.Expect.Body)
	}
	if len(r.Captures) > 0 {
		captures := set(item, "capture", mapping())
		for _, c := range r.Captures {
			source := set(captures, c.Name, mapping())
			source.Style = yaml.FlowStyle
			d.setPlain(source, c.From, c.Expression)
			d.setPlain(source, "pattern", c.Pattern)
		}
	}
}

// sharedHeaders returns those that each of several requests has once, with the same value.
func sharedHeaders(requests []*Request) []scenario.Header {
	if len(requests) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(requests[0].Headers), func(h scenario.Header) bool {
		return slices.ContainsFunc(requests, func(r *Request) bool {
			return !slices.Contains(r.Headers, h) || len(scenario.OverrideHeaders(r.Headers, []scenario.Header{h})) != len(r.Headers)
		})
	})
}

func setWeight(item *yaml.Node, weight float64, off string) {
	if off != "" {
		set(item, "weight", bare("0")).LineComment = comment(strings.ReplaceAll(off, "\n", " "))
	} else if weight > 0 {
		set(item, "weight", bare(strconv.FormatFloat(weight, 'f', -1, 64)))
	}
}
