package script

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

var formName = regexp.MustCompile(`^[\w.%\[\]-]+$`)

// isFormLike recognises a body such as a=1&b=2.
func isFormLike(body string) bool {
	name, rest, found := strings.Cut(body, "=")
	return found && !strings.Contains(strings.TrimSuffix(rest, "\n"), "\n") && formName.MatchString(name)
}

// Request is one compiled request.
type Request struct {
	Info record.RequestInfo
	// NeedsToken is set when it carries the OAuth2 token.
	NeedsToken bool
	// EndsPass is set on the last request of a flow, and on each of a mix.
	EndsPass bool

	path    *template.Template
	headers []header
	// host and cookie are nil unless the scenario sets those headers.
	host, cookie *template.Template
	// authorized is set when it has an Authorization header of its own.
	authorized bool
	body       *template.Template

	// shape is the request without its bytes. Rendered holds it whole for each
	// target, if it is the same every time.
	shape    wire.Request
	rendered []wire.Request

	statuses []int
	contains []byte
	captures []capture
	// needsLogin is set when the reply may show that the login has expired.
	needsLogin bool
	// sendsForm is set when a reply that asks for a password is a failure.
	sendsForm bool
}

type header struct {
	name  string
	value *template.Template
}

// compile takes the names that are known by the time the request is sent.
func (s *Script) compile(spec scenario.Request, known []string, oauth2 bool) (*Request, error) {
	method := cmp.Or(spec.Method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(method) {
		return nil, fmt.Errorf("%q is not an HTTP method; use one such as GET or POST", method)
	}
	r := &Request{
		Info:     record.RequestInfo{Name: nameOf(spec), Method: method, Think: spec.Think},
		statuses: spec.Expect.Statuses,
		contains: []byte(spec.Expect.Body),
	}
	r.shape = wire.Request{Method: method, KeepBody: spec.Expect.Body != ""}
	r.needsLogin = s.expiry != nil && s.expiry.needsLogin(spec)
	for _, source := range spec.Capture {
		c, err := compileCapture(source, slices.Index(s.captures, template.Normalize(source.Name)))
		if err != nil {
			return nil, fmt.Errorf("capture %s: %w", source.Name, err)
		}
		r.captures = append(r.captures, c)
		r.shape.KeepBody = r.shape.KeepBody || c.needsBody()
	}
	r.shape.KeepHeader = s.keepsCookies() || r.shape.KeepBody || len(r.captures) > 0

	compile := func(text string, place template.Place) (*template.Template, error) {
		if err := template.Check(text, known); err != nil {
			return nil, err
		}
		r.Info.Varies = r.Info.Varies || template.Has(text)
		return s.scope.Compile(text, place)
	}
	var err error
	if r.path, err = compile("/"+strings.TrimPrefix(spec.Path, "/"), template.URL); err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	headers := withDefaults(spec)
	for _, h := range headers {
		if err := r.addHeader(h, compile); err != nil {
			return nil, err
		}
	}
	contentType, _ := find(headers, "Content-Type")
	if r.body, err = compile(spec.BodyText(), template.BodyPlace(contentType)); err != nil {
		return nil, fmt.Errorf("body: %w", err)
	}

	r.NeedsToken = oauth2 && !r.authorized
	if !r.Info.Varies && !r.NeedsToken {
		for i := range s.targets {
			r.rendered = append(r.rendered, *s.NewUser(0).render(r, i, ""))
		}
	}
	return r, nil
}

func (r *Request) addHeader(h scenario.Header, compile func(string, template.Place) (*template.Template, error)) error {
	if !httpguts.ValidHeaderFieldName(h.Name) {
		return fmt.Errorf("%q is not a header name; use letters, digits and hyphens", h.Name)
	}
	if !httpguts.ValidHeaderFieldValue(h.Value) {
		return fmt.Errorf("header %s holds a line break or control character; remove it", h.Name)
	}
	name := http.CanonicalHeaderKey(h.Name)
	if name == "Accept-Encoding" && r.shape.KeepBody && strings.Contains(h.Value, "gzip") {
		// A browser offers encodings too that the body could not be read in.
		h.Value = "gzip"
	}
	value, err := compile(h.Value, template.Header)
	if err != nil {
		return fmt.Errorf("header %s: %w", h.Name, err)
	}
	switch {
	case name == "Content-Length", name == "Transfer-Encoding":
		// The body as it is sent decides these.
	case name == "Host":
		r.host = value
	case name == "Cookie" && r.cookie == nil:
		r.cookie = value
	default:
		r.authorized = r.authorized || name == "Authorization"
		r.shape.Close = r.shape.Close || name == "Connection" && strings.EqualFold(h.Value, "close")
		r.headers = append(r.headers, header{h.Name, value})
	}
	return nil
}

// withDefaults adds the headers that the scenario leaves unsaid.
func withDefaults(spec scenario.Request) []scenario.Header {
	headers := slices.Clone(spec.Headers)
	add := func(name, value string) {
		if _, found := find(headers, name); !found {
			headers = append(headers, scenario.Header{Name: name, Value: value})
		}
	}
	add("User-Agent", "chokepoint")
	add("Accept", "*/*")
	if _, typed := find(headers, "Content-Type"); typed {
		return headers
	}
	if template.IsJSON(spec.BodyText()) {
		add("Content-Type", "application/json")
	} else if isFormLike(spec.BodyText()) {
		add("Content-Type", "application/x-www-form-urlencoded")
	}
	return headers
}

func find(headers []scenario.Header, name string) (value string, found bool) {
	for _, h := range headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value, true
		}
	}
	return "", false
}
