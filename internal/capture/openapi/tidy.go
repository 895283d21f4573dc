package openapi

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The library refuses a whole document for one dangling $ref or one keyword of
// the wrong type, and real specs are full of both. So it is given a tidy copy:
// only what bears on a request, of the right types, and all in one file.

// grammar lists the keys that are copied from each kind of object, each with
// its own kind. "[]" is a list of a kind, and "{}" a mapping to it.
var grammar = map[string]map[string]string{
	"operation": keys("operationId:text deprecated:flag servers:[]server security:[]requirement requestBody:body consumes:[]text"),
	"server":    keys("url:text variables:{}variable"),
	"variable":  keys("default:text"),
	"body":      keys("required:flag content:{}media"),
	"media":     keys("schema:schema example:literal examples:{}example encoding:{}encoding"),
	"encoding":  keys("contentType:text style:text explode:flag"),
	"example":   keys("value:literal"),
	"parameter": keys("name:text in:text required:flag style:text explode:flag content:{}media schema:schema " +
		"example:literal examples:{}example x-example:literal collectionFormat:text"),
	"scheme": keys("type:text description:text name:text in:text scheme:text flows:flows flow:text tokenUrl:text"),
	"flows":  keys("clientCredentials:flow password:flow"),
	"flow":   keys("tokenUrl:text"),
	"schema": keys("type:types format:text enum:[]literal const:literal default:literal example:literal examples:[]literal x-example:literal " +
		"nullable:flag readOnly:flag deprecated:flag minimum:number maximum:number exclusiveMinimum:bound exclusiveMaximum:bound multipleOf:number " +
		"minLength:count maxLength:count pattern:text contentEncoding:text contentMediaType:text " +
		"items:schema prefixItems:[]schema minItems:count maxItems:count uniqueItems:flag " +
		"properties:{}schema required:[]text additionalProperties:schema minProperties:count " +
		"allOf:[]schema oneOf:[]schema anyOf:[]schema discriminator:discriminator"),
	"discriminator": keys("propertyName:text mapping:{}text"),
}

func keys(list string) map[string]string {
	kinds := map[string]string{}
	for _, pair := range strings.Fields(list) {
		key, kind, _ := strings.Cut(pair, ":")
		kinds[key] = kind
	}
	return kinds
}

// unreadable is the extension that says why a part's $ref could not be followed.
const unreadable = "x-unreadable"

type tidier struct {
	files
	swagger bool
	warnf   func(format string, args ...any)
	left    int
	// schemas are those that a $ref names, by their new names. Waiting ones are
	// yet to be copied, so that a long chain of them needs no deep stack.
	schemas object
	names   map[[2]string]string
	waiting []located
}

// copy returns nil for a value that is no use as that kind.
func (t *tidier) copy(from located, kind string) any {
	if t.left--; from.value == nil && kind != "literal" || t.left < 0 {
		return nil
	}
	if element, isList := strings.CutPrefix(kind, "[]"); isList {
		return t.copyList(from, element)
	}
	if element, isMapping := strings.CutPrefix(kind, "{}"); isMapping {
		return t.copyMapping(from, element)
	}
	switch kind {
	case "requirement":
		return t.copyMapping(from, "[]text")
	case "literal":
		// As JSON text, since the library would round a long number.
		text, _ := json.Marshal(from.value) // it was parsed from JSON or made as JSON
		t.left -= len(text) / bytesPerValue
		return string(text)
	case "schema":
		return t.copySchema(from)
	}
	if grammar[kind] == nil {
		t.left -= len(textOf(from.value)) / bytesPerValue
		return scalar(from.value, kind)
	}
	from, err := t.follow(from)
	switch {
	case err != nil:
		return t.unreadable(err)
	case objectOf(from.value) == nil:
		return nil
	}
	return t.copyKeys(from, kind)
}

func (t *tidier) unreadable(err error) object {
	t.warnf("%v", err)
	return object{unreadable: err.Error()}
}

func (t *tidier) copyList(from located, kind string) any {
	elements, isList := from.value.([]any)
	if !isList && objectOf(from.value) != nil && kind == "literal" {
		return nil // named examples, which a schema cannot have
	} else if !isList {
		elements = []any{from.value}
	}
	list := []any{}
	for _, element := range elements {
		if copied := t.copy(from.with(element), kind); copied != nil {
			list = append(list, copied)
		}
	}
	return list
}

func (t *tidier) copyMapping(from located, kind string) any {
	if objectOf(from.value) == nil {
		return nil
	}
	mapping := object{}
	for _, key := range slices.Sorted(maps.Keys(objectOf(from.value))) {
		if copied := t.copy(from.with(objectOf(from.value)[key]), kind); copied != nil {
			mapping[key] = copied
		} else if strings.HasPrefix(kind, "[]") {
			mapping[key] = []any{}
		} else if kind == "media" {
			mapping[key] = object{}
		}
	}
	return mapping
}

func (t *tidier) copyKeys(from located, kind string) object {
	source, copied := objectOf(from.value), object{}
	for _, key := range slices.Sorted(maps.Keys(source)) {
		if grammar[kind][key] == "" || source[key] == nil && key != "const" {
			continue
		}
		if value := t.copy(from.with(source[key]), grammar[kind][key]); value != nil {
			copied[key] = value
		} else if t.left >= 0 {
			t.warnf("ignored a %s's `%s`, which is not of the type that OpenAPI gives it", kind, key)
		}
	}
	return copied
}

var typeNames = map[string]string{"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean"}

func scalar(value any, kind string) any {
	text := textOf(value)
	number, notNumber := strconv.ParseFloat(text, 64)
	isNumber := notNumber == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
	_, isFlag := value.(bool)
	switch {
	case kind == "text" && (text != "" || value == ""):
		return text
	case (kind == "flag" || kind == "bound") && isFlag:
		return value
	case kind == "flag" && (text == "true" || text == "false"):
		return text == "true"
	case (kind == "number" || kind == "bound") && isNumber:
		return number
	case kind == "count" && isNumber && number >= 0:
		return int(min(number, math.MaxInt32))
	case kind == "types":
		var types []any
		for _, name := range append(listOf(value), value) {
			if name := strings.ToLower(textOf(name)); typeNames[name] != "" {
				types = append(types, typeNames[name])
			} else if name != "" {
				types = append(types, name)
			}
		}
		if types != nil {
			return types
		}
	}
	return nil
}
