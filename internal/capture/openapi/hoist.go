package openapi

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
)

func (t *tidier) copySchema(from located) any {
	if _, isFlag := from.value.(bool); isFlag {
		return object{}
	}
	if list := listOf(from.value); len(list) > 0 { // an old tuple
		return t.copy(from.with(list[0]), "schema")
	}
	source := objectOf(from.value)
	if source == nil {
		return nil
	}
	source = maps.Clone(source)
	if name, isText := source["discriminator"].(string); isText {
		source["discriminator"] = object{"propertyName": name}
	}
	// JSON Schema's third draft said it on the property, and many still do.
	if _, isFlag := source["required"].(bool); isFlag {
		delete(source, "required")
	}
	schema := t.copyKeys(from.with(source), "schema")
	for _, name := range slices.Sorted(maps.Keys(objectOf(source["properties"]))) {
		if objectOf(objectOf(source["properties"])[name])["required"] == true {
			schema["required"] = append(listOf(schema["required"]), name)
		}
	}
	if ref, isRef := source["$ref"].(string); isRef {
		if len(schema) == 0 {
			return t.hoist(ref, from.file)
		}
		schema["allOf"] = append(listOf(schema["allOf"]), t.hoist(ref, from.file))
	}
	if t.swagger {
		asSwagger(schema)
	}
	return schema
}

var notInName = regexp.MustCompile(`[^\w.-]`)

// hoist returns the $ref of a schema's place in the tidy document. The name
// keeps the old one before a serial number, for discriminators.
func (t *tidier) hoist(ref, file string) object {
	target, err := t.resolve(ref, file)
	if err == nil {
		_, err = t.follow(target)
	}
	if err != nil {
		return t.unreadable(err)
	}
	id := [2]string{target.file, target.pointer}
	if t.names[id] == "" {
		t.names[id] = fmt.Sprintf("%s.%d", schemaName(ref), len(t.names))
		t.waiting = append(t.waiting, target)
	}
	if t.swagger {
		return object{"$ref": "#/definitions/" + t.names[id]}
	}
	return object{"$ref": "#/components/schemas/" + t.names[id]}
}

var fileExtension = regexp.MustCompile(`\.(json|ya?ml)$`)

func schemaName(ref string) string {
	return notInName.ReplaceAllString(fileExtension.ReplaceAllString(path.Base(ref), ""), "_")
}

func (t *tidier) copyWaiting() {
	for ; len(t.waiting) > 0; t.waiting = t.waiting[1:] {
		next := t.waiting[0]
		schema := objectOf(t.copy(next, "schema"))
		if schema == nil {
			schema = object{}
		} else if schema["$ref"] != nil {
			schema = object{"allOf": []any{schema}}
		}
		t.schemas[t.names[[2]string{next.file, next.pointer}]] = schema
	}
}
