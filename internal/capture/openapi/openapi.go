// Package openapi owns the turning of an OpenAPI 2, 3.0 or 3.1 document into
// requests: their values, their credentials, and which of them are unsafe or
// useless to send. It opens no connection, and no file outside the spec's folder.
package openapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
)

// MaxMB is the size past which a spec, with the files that it names, is refused.
const MaxMB = 64

const (
	maxFileDepth  = 200
	maxFileValues = 10_000_000
	// bytesPerValue is the length of text that counts as one more value.
	bytesPerValue = 16
	maxWarnings   = 20
)

// Spec is what a document says of its requests.
type Spec struct {
	// Version is the document's version of OpenAPI.
	Version string
	// Origin is the scheme and host of its server, if it names one.
	Origin string
	// Operations are in the order of their paths.
	Operations []*Operation
	Warnings   []string

	document *openapi3.T
}

// Operation is a method on a path.
type Operation struct {
	Method string
	// Route is the path with its {keys}, after the server's base path.
	Route string

	// base is the start of Route that comes from the server.
	base, origin string
	*openapi3.Operation
}

// Name is how an operation is called in a scenario and its figures.
func (o *Operation) Name() string { return o.Method + " " + o.Route }

// Source is a document, and where it lies.
type Source struct {
	Content []byte
	// Name is the document's name in Folder, which holds all that its $refs may
	// name. A nil Folder holds nothing.
	Name   string
	Folder fs.FS
	// Host picks among its servers; empty means the first.
	Host string
}

var (
	yamlKey  = regexp.MustCompile(`(?m)^\s*["']?(openapi|swagger|swaggerVersion)["']?\s*:\s*["']?\d|^(paths|components|definitions):\s*$`)
	jsonKeys = strings.Fields("openapi swagger swaggerVersion paths components definitions basePath consumes produces securityDefinitions")
)

// Is reports whether a file that starts so is a spec. Many are sorted by key,
// so the version may come megabytes later.
func Is(start []byte) (is bool) {
	if !bytes.HasPrefix(start, []byte("{")) {
		return yamlKey.Match(start) && !bytes.HasPrefix(start, []byte("curl"))
	}
	gjson.ParseBytes(start).ForEach(func(key, value gjson.Result) bool {
		// A Postman collection has an info too, but no title in it.
		is = slices.Contains(jsonKeys, key.Str) || key.Str == "info" && (value.Get("title").Exists() || !gjson.Valid(value.Raw) && !value.Get("name").Exists())
		return !is
	})
	return is
}

// Read reads a document. It ignores what is amiss with a warning, wherever
// the rest still says what to send.
func Read(source Source) (*Spec, error) {
	tree, err := parse(source.Content)
	if err != nil {
		return nil, err
	}
	root := objectOf(tree)
	s := &Spec{Version: cmp.Or(textOf(root["openapi"]), textOf(root["swagger"]), textOf(root["swaggerVersion"]))}
	if major, _, _ := strings.Cut(s.Version, "."); s.Version == "" {
		return nil, errors.New("expected `openapi` or `swagger`, with the version, at the top level of an OpenAPI document")
	} else if major != "2" && major != "3" {
		return nil, fmt.Errorf("this is OpenAPI %.10q: convert it to version 2, 3.0 or 3.1", s.Version)
	}
	t := &tidier{
		files:   files{folder: source.Folder, trees: map[string]any{source.Name: tree}, errs: map[string]error{}, bytes: len(source.Content)},
		swagger: s.Version[0] == '2', warnf: s.warnf, left: maxFileValues, schemas: object{}, names: map[[2]string]string{},
	}
	if s.document, err = t.load(located{value: tree, file: source.Name}); err != nil {
		return nil, fmt.Errorf("reading OpenAPI %.10s: %w", s.Version, err)
	}
	if err := s.listOperations(source.Host); err != nil {
		return nil, err
	}
	if len(s.Operations) == 0 {
		return nil, errors.New(strings.Join(append([]string{"the spec has no operation under `paths`"}, s.Warnings...), "; "))
	}
	return s, nil
}

func (s *Spec) warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if len(s.Warnings) == maxWarnings {
		text = "the spec has more such flaws, which are not listed"
	}
	if len(s.Warnings) <= maxWarnings && !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}

func (s *Spec) listOperations(host string) error {
	origin, base, found := chooseServer(s.document.Servers, host)
	if !found {
		s.warnf("none of the spec's servers is %s: the first gives the base path", host)
	}
	s.Origin = origin
	paths, names := s.document.Paths.Map(), map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for _, method := range methods {
			o := &Operation{Method: method, origin: origin, base: base, Operation: paths[path].GetOperation(method)}
			if o.Operation == nil {
				continue
			}
			if o.Servers != nil && len(*o.Servers) > 0 {
				o.origin, o.base, _ = chooseServer(*o.Servers, cmp.Or(host, hostOf(origin)))
			}
			// Specs tell operations of one path apart by a fragment.
			route, _, _ := strings.Cut(path, "#")
			if o.Route = o.base + route; names[o.Name()] {
				s.warnf("skipped %s %.120q, which is the same request as another", method, path)
				continue
			}
			names[o.Name()], s.Operations = true, append(s.Operations, o)
		}
	}
	if len(s.Operations) > maxOperations {
		return fmt.Errorf("the spec has more than the limit of %d operations", maxOperations)
	}
	return nil
}

var (
	// A server's URL may hold {variables}, which net/url refuses.
	serverParts = regexp.MustCompile(`^(?:([^/]*//)(?:[^/]*@)?([^/?#]*)|([^/?#]*[.:][^/?#.]+))?([^?#]*)`)
	routeKey    = regexp.MustCompile(`\{((?:[^{}]|\{[^{}]*\})+)\}`)
)

func chooseServer(servers openapi3.Servers, host string) (origin, base string, found bool) {
	for i, server := range servers {
		address := routeKey.ReplaceAllStringFunc(strings.TrimSpace(server.URL), func(key string) string {
			if variable := server.Variables[strings.Trim(key, "{}")]; variable != nil {
				return variable.Default
			}
			return key
		})
		parts := serverParts.FindStringSubmatch(address)
		name := strings.ToLower(parts[2] + parts[3][strings.LastIndex(parts[3], "@")+1:])
		found = host == "" || strings.HasPrefix(name+":", hostOf(strings.ToLower(host))+":")
		if i == 0 || found {
			origin, base = parts[1]+name, strings.TrimSuffix("/"+strings.TrimLeft(parts[4], "./"), "/")
		}
		if strings.HasPrefix(address, "{") && origin == "" { // {baseUrl}/v1
			_, base, _ = strings.Cut(base, "}")
		}
		if found {
			break
		}
	}
	return origin, base, found || len(servers) == 0
}

func hostOf(origin string) string { return origin[strings.LastIndex(origin, "/")+1:] }
