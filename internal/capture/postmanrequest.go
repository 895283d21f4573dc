package capture

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

var (
	address         = regexp.MustCompile(`^(?s)(?:([^/?#]*)://)?([^/?#]*)([^#]*)`)
	leadingVariable = regexp.MustCompile(`^\{\{([^{}]*)\}\}`)
)

// locate finds a step's origin, and leaves the variables in the rest of its
// URL. A host that no variable gives keeps its name, as in {{baseUrl}}.
func (s *scope) locate(st *step) {
	s.current = st
	text := strings.TrimSpace(st.URL)
	for range maxVariableDepth {
		parts := address.FindStringSubmatch(text)
		head := text[:len(parts[0])-len(parts[3])]
		filled := variable.ReplaceAllStringFunc(head, func(match string) string {
			name := match[2 : len(match)-2]
			if v := s.defined(name); v.Value != "" && v.Type != "secret" && len(text)+len(v.Value) < 1<<16 && (!secret.IsName(name) || strings.HasPrefix(v.Value, "http")) {
				return strings.TrimSpace(v.Value)
			}
			return match
		})
		if filled == head {
			break
		}
		if strings.HasSuffix(filled, "/") {
			text = filled + strings.TrimPrefix(parts[3], "/")
		} else {
			text = filled + parts[3]
		}
	}
	parts := address.FindStringSubmatch(text)
	host, rest := parts[2], parts[3]
	if at := strings.LastIndex(host, "@"); at >= 0 {
		host, st.basic = host[at+1:], true
	}
	// In {{baseUrl}}orders, the variable ends in a slash.
	if first := leadingVariable.FindString(host); first != "" && parts[1] == "" && !strings.ContainsAny(host, ".:") {
		host, rest = first, "/"+strings.TrimPrefix(host[len(first):]+rest, "/")
	}
	if st.path = "/" + strings.TrimPrefix(rest, "/"); strings.Contains(host, "{{") {
		st.origin = host
	} else if host != "" {
		st.origin = strings.ToLower(cmp.Or(parts[1], "http") + "://" + host)
	}
}

// build gives the request that Postman would send.
func (s *scope) build(st *step) request {
	s.current = st
	r := request{method: st.Method}
	location, query, hasQuery := strings.Cut(st.path, "?")
	if r.path = s.expand(location, "url"); hasQuery {
		r.addQuery(variable.ReplaceAllStringFunc(query, func(match string) string {
			return strings.NewReplacer("&", "%26", "#", "%23").Replace(s.expand(match, "url"))
		}))
	}
	for _, p := range st.Headers {
		h := scenario.Header{Name: s.expand(strings.TrimSpace(p.Key), ""), Value: strings.TrimSpace(p.Value)}
		if s.draft.HasMark(h.Name) || h.Name == "Postman-Token" {
			continue
		}
		h.Value = s.within(nil, h.Value, "", draft.IsSecretHeader(h))
		r.headers = append(r.headers, h)
	}
	s.setBody(&r, st)
	s.authorize(&r, st)
	return r
}

func (s *scope) setBody(r *request, st *step) {
	switch body := st.Body; body.Mode {
	case "raw":
		r.defaultHeader("Content-Type", body.ContentType)
		contentType, _ := r.header("Content-Type")
		escape := ""
		if start := strings.TrimSpace(body.Text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
			escape = "json"
		} else if strings.HasPrefix(contentType, formType) {
			escape = "url"
		}
		r.body = []byte(s.expand(body.Text, escape))
	case "urlencoded":
		var pairs []string
		for _, f := range body.Fields {
			pairs = append(pairs, url.QueryEscape(s.expand(f.Key, "url"))+"="+url.QueryEscape(s.expand(f.Value, "url")))
		}
		r.defaultHeader("Content-Type", formType)
		r.body = []byte(strings.Join(pairs, "&"))
	case "formdata":
		s.setFormData(r, st, body.Fields)
	case "graphql":
		query, _ := json.Marshal(s.expand(body.Text, "json")) // a string always encodes
		variables := cmp.Or(strings.TrimSpace(s.expand(body.Variables, "json")), "{}")
		r.defaultHeader("Content-Type", "application/json")
		r.body = []byte(`{"query": ` + string(query) + `, "variables": ` + variables + `}`)
	case "file":
		st.out.Off = "it sends a file, which the collection does not hold: add body_file"
	}
}

// setFormData reads no file: a collection may come from anyone, and name any path.
func (s *scope) setFormData(r *request, st *step, fields []postman.Pair) {
	var parts []part
	for _, f := range fields {
		p := part{name: s.expand(f.Key, ""), contentType: f.ContentType, content: s.expand(f.Value, "")}
		if f.Type == "file" {
			p.fileName, p.content = "file", ""
			st.out.Off = "it uploads a file, which the collection does not hold: put its content in the body"
		}
		parts = append(parts, p)
	}
	// The boundary is fixed, as one made from the parts would change with their marks.
	r.headers = scenario.OverrideHeaders(r.headers, []scenario.Header{{Name: "Content-Type", Value: "multipart/form-data; boundary=chokepoint-form-boundary"}})
	r.setMultipart(parts)
}
