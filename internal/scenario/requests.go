package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// readTraffic reads the target and the requests, which depend on each other: a
// target's path is the one request if there are none, and else their prefix.
func readTraffic(top section, s *Scenario) {
	top.atMostOne("requests", "flow", "flows")
	list, flows, target := top.get("requests"), top.get("flows"), top.get("target")
	if s.Flow = top.get("flow").set() || flows.set(); s.Flow {
		list = top.get("flow")
	}
	address := targetURL{path: "/"}
	if target.set() {
		var err error
		address, err = splitURL(strings.TrimSpace(target.templateText()))
		target.check(err)
		s.Target = address.origin
		if s.Auth == (Auth{}) {
			s.Auth.Basic = address.basic
		}
	}
	shared := readHeaders(top.get("headers"))
	if top.get("setup").set() && template.Has(s.Auth.Bearer) {
		// Each user has its own token, so it is a header like any other.
		bearer := Header{"Authorization", top.get("auth").remember("Bearer " + s.Auth.Bearer)}
		shared, s.Auth.Bearer = OverrideHeaders([]Header{bearer}, shared), ""
	}
	readSetup(top, s, shared)
	if !list.set() && !flows.set() {
		request := getRequest(target.remember(address.path))
		request.Headers = shared
		s.Requests = []Request{request}
		return
	}
	if strings.ContainsAny(address.path, "?{") {
		target.failf("a query or a {{template}} belongs in each request's path, not in the target")
	}
	s.Target += strings.TrimRight(address.path, "/")
	if flows.set() {
		s.Requests, s.Flows = readFlows(flows, shared)
	} else {
		s.Requests = readRequests(list, shared, s.Flow)
	}
}

func readRequests(list value, shared []Header, inFlow bool) (requests []Request) {
	uses := map[string]int{}
	for _, item := range list.list() {
		request, named := readRequest(item, shared, inFlow)
		if named && uses[request.Name] > 0 {
			item.failf("two requests are named %q: their figures could not be told apart", request.Name)
		}
		if uses[request.Name]++; uses[request.Name] > 1 {
			request.Name += fmt.Sprintf(" #%d", uses[request.Name])
		}
		// Weight 0 switches a request off, which the load need not know of.
		if request.Weight > 0 {
			requests = append(requests, request)
		}
	}
	if len(requests) == 0 {
		list.failf("expected at least one request with a weight above 0")
	}
	return requests
}

func readRequest(v value, shared []Header, inFlow bool) (r Request, named bool) {
	if v.is(yaml.ScalarNode) {
		v = requestFromLine(v)
	}
	if !v.set() {
		v.failf("expected a request, as in {method: GET, path: /orders}")
	}
	s := v.section(sectionKeys["request"])
	if weight := s.get("weight"); weight.set() && weight.number() == 0 {
		// A request that is not sent needs none of its variables.
		lookupEnv := v.d.lookupEnv
		defer func() { v.d.lookupEnv = lookupEnv }()
		v.d.lookupEnv = func(name string) (string, bool) {
			content, _ := lookupEnv(name)
			return content, true
		}
	}
	path := s.get("path")
	r = Request{
		Name:    s.get("name").word(),
		Method:  strings.ToUpper(s.get("method").word()),
		Path:    path.remember(readPath(path, strings.TrimSpace(path.templateText()))),
		Headers: OverrideHeaders(shared, readHeaders(s.get("headers"))),
		Weight:  1,
		Expect:  readExpect(s.get("expect")),
		Capture: readCaptures(s.get("capture")),
		Think:   s.get("think").duration(),
	}
	readBody(s, &r)
	if r.Method == "" && r.Body != nil {
		r.Method = "POST"
	}
	r.Method = cmp.Or(r.Method, "GET")
	if !IsMethod(r.Method) {
		s.get("method").expected("an HTTP method such as GET or POST")
	}
	if weight := s.get("weight"); weight.set() {
		if r.Weight = weight.number(); inFlow && r.Weight != 1 && r.Weight != 0 {
			weight.failf("a flow runs each request once, in order; weights belong to the requests of a mix, or to whole `flows:`")
		}
	}
	if len(r.Capture) > 0 && !inFlow {
		s.get("capture").failf("only a flow has later requests to use the value: write `flow:` in place of `requests:`, or move a login to `setup:`")
	}
	named = r.Name != ""
	// Names reach reports, so they show ${NAME} rather than what it holds.
	r.Name = cmp.Or(r.Name, requestName(r.Method, cmp.Or(path.literal(), "/")))
	return r, named
}

// requestFromLine turns "/health" or "DELETE /carts/1" into its mapping.
func requestFromLine(v value) value {
	method, path, _ := strings.Cut(strings.TrimSpace(v.literal()), " ")
	if !IsMethod(method) {
		method, path = "GET", v.literal()
	} else if path == "" {
		v.expected("a path such as /orders, or a mapping such as {method: POST, path: /orders}")
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode, Line: v.node.Line}
	for _, text := range []string{"method", method, "path", strings.TrimSpace(path)} {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: v.node.Line})
	}
	return value{v.d, mapping, v.path}
}

func readPath(v value, text string) string {
	if scheme.MatchString(text) {
		v.failf("expected a path such as /orders, not a whole URL: the scheme and host go in `target`")
	}
	return wirePath(text)
}

// readHeaders takes a mapping, where a list repeats a header, or a list of
// "Name: value" lines.
func readHeaders(v value) []Header {
	var headers []Header
	for _, item := range v.list() {
		if item.is(yaml.ScalarNode) {
			header, err := ParseHeader(item.templateText())
			item.check(err)
			headers = append(headers, Header{header.Name, item.remember(header.Value)})
			continue
		}
		for _, e := range item.entries() {
			values := e.value.list()
			if values == nil {
				values = []value{e.value}
			}
			for _, each := range values {
				header := Header{e.name, each.remember(strings.TrimSpace(each.templateText()))}
				e.key.check(header.validate())
				headers = append(headers, header)
			}
		}
	}
	return headers
}

// OverrideHeaders returns base without the names that overrides has, and then
// overrides.
func OverrideHeaders(base, overrides []Header) []Header {
	kept := slices.DeleteFunc(slices.Clone(base), func(h Header) bool { return hasHeader(overrides, h.Name) })
	return append(kept, overrides...)
}

func hasHeader(headers []Header, name string) bool {
	return slices.ContainsFunc(headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
}

var statusClass = regexp.MustCompile(`^[1-5][xX]{2}$`)

func readExpect(v value) Expect {
	var expect Expect
	statuses := v
	if v.is(yaml.MappingNode) {
		s := v.section(sectionKeys["expect"])
		statuses, expect.Body = s.get("status"), s.get("body").text()
	}
	expect.Statuses = readStatuses(statuses)
	return expect
}

func readStatuses(v value) (statuses []int) {
	for _, status := range v.numbers() {
		if !statusClass.MatchString(status.word()) {
			statuses = append(statuses, status.integer(100, 599))
			continue
		}
		for i := range 100 {
			statuses = append(statuses, 100*int(status.word()[0]-'0')+i)
		}
	}
	return statuses
}
