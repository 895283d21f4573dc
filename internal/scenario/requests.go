package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readTraffic reads the target and the requests, which depend on each other: a
// target's path is the one request if there are none, and else their prefix.
func readTraffic(top section, s *Scenario) {
	top.atMostOne("requests", "flow")
	list, target := top.get("requests"), top.get("target")
	if s.Flow = top.get("flow").set(); s.Flow {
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
	if !list.set() {
		request := getRequest(target.remember(address.path))
		request.Headers = shared
		s.Requests = []Request{request}
		return
	}
	if strings.ContainsAny(address.path, "?{") {
		target.failf("a query or a {{template}} belongs in each request's path, not in the target")
	}
	s.Target += strings.TrimRight(address.path, "/")

	uses := map[string]int{}
	for _, item := range list.list() {
		request, named := readRequest(item, shared, s.Flow)
		if named && uses[request.Name] > 0 {
			item.failf("two requests are named %q: their figures could not be told apart", request.Name)
		}
		if uses[request.Name]++; uses[request.Name] > 1 {
			request.Name += fmt.Sprintf(" #%d", uses[request.Name])
		}
		// Weight 0 switches a request off, which the load need not know of.
		if request.Weight > 0 {
			s.Requests = append(s.Requests, request)
		}
	}
	if len(s.Requests) == 0 {
		list.failf("expected at least one request with a weight above 0")
	}
}

func readRequest(v value, shared []Header, inFlow bool) (r Request, named bool) {
	if v.is(yaml.ScalarNode) {
		v = requestFromLine(v)
	}
	if !v.set() {
		v.failf("expected a request, as in {method: GET, path: /orders}")
	}
	s := v.section(sectionKeys["request"])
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
		if r.Weight = weight.number(); inFlow && r.Weight != 1 {
			weight.failf("a flow runs each request once, in order; weights belong under `requests:`")
		}
	}
	if len(r.Capture) > 0 && !inFlow {
		s.get("capture").failf("only a flow has later requests to use the value: write `flow:` in place of `requests:`")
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
	for _, status := range statuses.numbers() {
		if !statusClass.MatchString(status.word()) {
			expect.Statuses = append(expect.Statuses, status.integer(100, 599))
			continue
		}
		for i := range 100 {
			expect.Statuses = append(expect.Statuses, 100*int(status.word()[0]-'0')+i)
		}
	}
	return expect
}

var captureName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

func readCaptures(v value) []Capture {
	var captures []Capture
	for _, e := range v.entries() {
		if !captureName.MatchString(e.name) {
			e.key.expected("a name of letters, digits and underscores")
		}
		capture, jsonPath := Capture{Name: strings.ToLower(e.name)}, e.value
		if !e.value.is(yaml.ScalarNode) {
			s := e.value.section(sectionKeys["capture"])
			s.atMostOne("json", "header")
			jsonPath, capture.Header = s.get("json"), s.get("header").word()
		}
		if capture.JSON = dottedPath(jsonPath.word()); capture.JSON == "" && !isToken(capture.Header) {
			e.key.failf("say where %q comes from, as in {json: order.id} or {header: Location}", e.name)
		}
		captures = append(captures, capture)
	}
	return captures
}

var arrayIndex = regexp.MustCompile(`\[(\d+)\]`)

// dottedPath turns JSONPath's $.items[0].id into items.0.id.
func dottedPath(path string) string {
	path = arrayIndex.ReplaceAllString(path, ".$1")
	return strings.TrimPrefix(strings.TrimPrefix(path, "$."), ".")
}
