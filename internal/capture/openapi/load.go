package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
)

// methods are those that are imported, in the order in which they are written.
var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

// streams is the extension that marks an operation whose reply never ends.
const streams = "x-streams"

// load has the library read a tidy copy of a document, as OpenAPI 3.
func (t *tidier) load(root located) (*openapi3.T, error) {
	source := objectOf(root.value)
	field := func(value any, kind string) any { return t.copy(root.with(value), kind) }
	document := object{
		"info":     object{"title": "", "version": ""},
		"security": field(source["security"], "[]requirement"),
		"paths":    t.copyPaths(root.with(source["paths"]), field(source["consumes"], "[]text")),
		"swagger":  "2.0",
	}
	if t.swagger {
		document["definitions"] = t.schemas
		document["securityDefinitions"] = swaggerSchemes(objectOf(field(source["securityDefinitions"], "{}scheme")))
	} else {
		delete(document, "swagger")
		components, _ := t.follow(root.with(source["components"])) // a failure leaves no schemes, which is said
		schemes, _ := t.follow(components.with(objectOf(components.value)["securitySchemes"]))
		document["openapi"], document["servers"] = "3.1.0", field(source["servers"], "[]server")
		document["components"] = object{"schemas": t.schemas, "securitySchemes": t.copy(schemes, "{}scheme")}
	}
	if t.copyWaiting(); t.left < 0 {
		return nil, errTooLarge
	}
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	if !t.swagger {
		var loaded openapi3.T
		if err := json.Unmarshal(text, &loaded); err != nil {
			return nil, err
		}
		return &loaded, nil
	}
	var old openapi2.T
	if err := json.Unmarshal(text, &old); err != nil {
		return nil, err
	}
	return convert(&old, source)
}

// convert gives the library the named schemas one by one, and the paths with
// stand-ins for them, so that it never walks a cycle.
func convert(old *openapi2.T, source object) (*openapi3.T, error) {
	schemas := openapi2conv.ToV3Schemas(old.Definitions)
	for name := range old.Definitions {
		old.Definitions[name] = &openapi2.SchemaRef{Value: &openapi2.Schema{}}
	}
	loaded, err := openapi2conv.ToV3(old)
	if err != nil {
		return nil, err
	}
	loaded.Components.Schemas = schemas
	address := "/" + strings.TrimPrefix(textOf(source["basePath"]), "/")
	if host := strings.TrimSuffix(textOf(source["host"]), "/"); strings.Contains(host, "://") {
		address = host + address
	} else if host != "" {
		address = textOf(append(listOf(source["schemes"]), "https")[0]) + "://" + host + address
	}
	loaded.Servers = openapi3.Servers{{URL: address}}
	return loaded, nil
}

func (t *tidier) copyPaths(from located, consumes any) object {
	from, err := t.follow(from)
	if err != nil {
		t.warnf("%v", err)
	}
	paths := object{}
	for _, route := range slices.Sorted(maps.Keys(objectOf(from.value))) {
		item, err := t.follow(from.with(objectOf(from.value)[route]))
		if strings.HasPrefix(route, "x-") {
			continue
		} else if err != nil {
			t.warnf("skipped %.120q: %v", route, err)
		}
		operations := object{}
		for _, key := range slices.Sorted(maps.Keys(objectOf(item.value))) {
			method := strings.ToUpper(key)
			if slices.Contains([]string{"OPTIONS", "TRACE", "QUERY", "ADDITIONALOPERATIONS"}, method) {
				t.warnf("skipped the operations under `%s`", key)
			}
			if !slices.Contains(methods, method) {
				continue
			}
			if operation, err := t.copyOperation(item, key, consumes); err != nil {
				t.warnf("skipped %s %.120q: %v", method, route, err)
			} else {
				operations[strings.ToLower(key)] = operation
			}
		}
		paths["/"+strings.TrimPrefix(route, "/")] = operations
	}
	return paths
}

// copyOperation gives an operation the parameters and servers of its path too.
func (t *tidier) copyOperation(item located, method string, consumes any) (object, error) {
	from, err := t.follow(item.with(objectOf(item.value)[method]))
	if err != nil || objectOf(from.value) == nil {
		return nil, cmp.Or(err, errors.New("it is not a mapping"))
	}
	operation := t.copyKeys(from, "operation")
	if servers := t.copy(item.with(objectOf(item.value)["servers"]), "[]server"); operation["servers"] == nil && servers != nil {
		operation["servers"] = servers
	}
	var parameters []any
	seen := map[string]bool{}
	for _, owner := range []located{from, item} {
		for _, listed := range listOf(objectOf(owner.value)["parameters"]) {
			parameter, err := t.copyParameter(owner.with(listed))
			if err != nil {
				operation[unreadable] = t.unreadable(err)[unreadable]
			} else if id := fmt.Sprint(parameter["in"], " ", parameter["name"]); parameter != nil && !seen[id] {
				seen[id], parameters = true, append(parameters, parameter)
			}
		}
	}
	operation["parameters"] = parameters
	if onlyStreams(objectOf(from.value)) {
		operation[streams] = true
	}
	if t.swagger {
		t.swaggerBody(operation, consumes)
	}
	return operation, nil
}

var places = keys("path:path query:query header:header cookie:cookie body:body formdata:formData")

func (t *tidier) copyParameter(from located) (object, error) {
	from, err := t.follow(from)
	if err != nil {
		return nil, err
	}
	parameter := t.copyKeys(from, "parameter")
	in := places[strings.ToLower(strings.TrimSpace(textOf(parameter["in"])))]
	if parameter["in"] = in; in == "" || textOf(parameter["name"]) == "" && in != "body" || !t.swagger && (in == "body" || in == "formData") {
		t.warnf("ignored a parameter without `name` or `in`, or with an `in` that its version of OpenAPI lacks")
		return nil, nil
	}
	// OpenAPI 2 puts the schema's keys on the parameter, and so do many specs of version 3.
	own := maps.Clone(objectOf(from.value))
	delete(own, "examples")
	if inner, _ := t.follow(from.with(own["schema"])); t.swagger && parameter["in"] != "body" {
		maps.Copy(own, objectOf(inner.value))
	}
	if t.swagger {
		schema := objectOf(t.copy(from.with(own), "schema"))
		if schema == nil {
			return nil, errTooLarge
		}
		return swaggerParameter(parameter, schema), nil
	}
	if parameter["schema"] == nil && own["type"] != nil {
		parameter["schema"] = t.copy(from.with(own), "schema")
	}
	return parameter, nil
}

func onlyStreams(operation object) bool {
	types := slices.Collect(maps.Keys(objectOf(objectOf(objectOf(operation["responses"])["200"])["content"])))
	for _, name := range listOf(operation["produces"]) {
		types = append(types, textOf(name))
	}
	return objectOf(operation["responses"])["101"] != nil ||
		len(types) > 0 && !slices.ContainsFunc(types, func(name string) bool { return !strings.HasPrefix(name, "text/event-stream") })
}
