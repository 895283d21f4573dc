package openapi

import (
	"maps"
	"slices"
	"strings"
)

// asSwagger rewrites what a schema of OpenAPI 2 has borrowed from version 3.
func asSwagger(schema object) {
	for _, key := range []string{"oneOf", "anyOf"} {
		if branches := listOf(schema[key]); len(branches) > 0 {
			schema["allOf"] = append(listOf(schema["allOf"]), branches[0])
		}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if number, isNumber := schema[exclusive].(float64); isNumber {
			schema[bound], schema[exclusive] = number, true
		}
	}
	if schema["discriminator"] != nil {
		schema["discriminator"] = objectOf(schema["discriminator"])["propertyName"]
	}
	if schema["const"] != nil {
		schema["enum"] = []any{schema["const"]}
	}
	for _, key := range []string{"oneOf", "anyOf", "const", "prefixItems", "examples", "nullable"} {
		delete(schema, key)
	}
}

// swaggerParameter finishes a parameter of OpenAPI 2, which is its own schema.
func swaggerParameter(parameter, schema object) object {
	if parameter["in"] == "body" {
		if parameter["schema"] == nil {
			parameter["schema"] = object{}
		}
		if example := parameter["x-example"]; example != nil {
			parameter["schema"] = object{"example": example, "allOf": []any{parameter["schema"]}}
		}
		return parameter
	}
	delete(schema, "required")
	maps.Copy(schema, parameter)
	if schema["example"] != nil {
		schema["x-example"] = schema["example"]
	}
	if schema["collectionFormat"] == nil {
		schema["collectionFormat"] = "csv"
	}
	for _, key := range []string{"schema", "content", "example", "examples", "properties", "additionalProperties", "allOf", "discriminator"} {
		delete(schema, key)
	}
	return schema
}

// swaggerBody leaves an operation one body, and a media type that can hold it.
func (t *tidier) swaggerBody(operation object, consumes any) {
	delete(operation, "requestBody")
	delete(operation, "servers")
	if len(listOf(operation["consumes"])) == 0 {
		operation["consumes"] = consumes
	}
	var first any
	var hasFile bool
	operation["parameters"] = slices.DeleteFunc(listOf(operation["parameters"]), func(p any) bool {
		in := objectOf(p)["in"]
		if in != "body" && in != "formData" {
			return false
		}
		if first != nil && (first == "body" || in == "body") {
			t.warnf("an operation has several bodies: the first is sent")
			return true
		}
		first, hasFile = in, hasFile || slices.Contains(listOf(objectOf(p)["type"]), "file")
		return false
	})
	types := slices.DeleteFunc(slices.Clone(listOf(operation["consumes"])), func(name any) bool {
		return first == "formData" && !strings.Contains(textOf(name), "form")
	})
	switch {
	case hasFile:
		types = []any{multipartType}
	case len(types) == 0 && first == "formData":
		types = []any{formType}
	case len(types) == 0:
		types = []any{jsonType}
	}
	operation["consumes"] = types
}

// swaggerSchemes keeps the security schemes that the library can convert.
func swaggerSchemes(schemes object) object {
	for _, scheme := range schemes {
		scheme := objectOf(scheme)
		delete(scheme, "flows")
		if scheme["type"] == "http" && strings.EqualFold(textOf(scheme["scheme"]), "basic") {
			scheme["type"] = "basic"
		} else if scheme["type"] == "http" || scheme["type"] == "oauth2" && scheme["flow"] != "password" && scheme["flow"] != "application" {
			scheme["type"], scheme["flow"] = "oauth2", "implicit" // all of which come to a bearer token
		}
	}
	return schemes
}
