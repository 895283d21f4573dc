package openapi

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// demands is all that some schemas ask of one value, with allOf and $ref
// worked in. Its literals are JSON text.
type demands struct {
	// Schema holds the bounds, which the library checks.
	openapi3.Schema
	types, enum, examples []string
	fallback              string // the default
	required              []string
	properties            map[string]openapi3.SchemaRefs
	items, additional     openapi3.SchemaRefs
	// choices are the oneOfs and anyOfs, of which no branch is worked in yet.
	choices []openapi3.SchemaRefs
	// parts are the schemas that are worked in, and names those that have one.
	parts      []*openapi3.Schema
	names      []string
	unreadable string
}

func (m *maker) demandsOf(refs ...*openapi3.SchemaRef) *demands {
	d := &demands{properties: map[string]openapi3.SchemaRefs{}}
	for _, ref := range refs {
		m.add(d, ref)
	}
	return d
}

func (m *maker) schemaOf(ref *openapi3.SchemaRef) *openapi3.Schema {
	if ref != nil && ref.Ref != "" {
		ref = m.spec.document.Components.Schemas[path.Base(ref.Ref)]
	}
	if ref == nil {
		return nil
	}
	return ref.Value
}

// add works in one more schema. The earlier is the more specific, and wins.
func (m *maker) add(d *demands, ref *openapi3.SchemaRef) {
	s := m.schemaOf(ref)
	if s == nil || !m.spend(1+len(s.Properties)/bytesPerValue+len(s.Enum)/bytesPerValue) || slices.Contains(d.parts, s) {
		return
	}
	if d.parts = append(d.parts, s); ref.Ref != "" {
		name := path.Base(ref.Ref)
		d.names = append(d.names, strings.TrimSuffix(name, path.Ext(name)))
	}
	d.addLiterals(s)
	d.addBounds(s)
	d.required = append(d.required, s.Required...)
	for name, property := range s.Properties {
		d.properties[name] = append(slices.Clip(d.properties[name]), property)
	}
	if s.Items != nil {
		d.items = append(d.items, s.Items)
	}
	if s.AdditionalProperties.Schema != nil {
		d.additional = append(d.additional, s.AdditionalProperties.Schema)
	}
	if d.PrefixItems == nil {
		d.PrefixItems = s.PrefixItems
	}
	for _, branches := range []openapi3.SchemaRefs{s.OneOf, s.AnyOf} {
		if len(branches) > 0 {
			d.choices = append(d.choices, branches)
		}
	}
	for _, part := range s.AllOf {
		m.add(d, part)
	}
}

func (d *demands) addLiterals(s *openapi3.Schema) {
	d.types, d.enum = narrow(d.types, s.Type.Slice()), narrow(narrow(d.enum, literals(s.Const)), literals(s.Enum...))
	d.examples = slices.Concat(d.examples, literals(s.Example, s.Extensions["x-example"]), literals(s.Examples...))
	d.fallback, d.unreadable = cmp.Or(d.fallback, textOf(s.Default)), cmp.Or(d.unreadable, textOf(s.Extensions[unreadable]))
	d.Discriminator = cmp.Or(d.Discriminator, s.Discriminator)
}

func (d *demands) addBounds(s *openapi3.Schema) {
	d.Format, d.Pattern = cmp.Or(d.Format, s.Format), cmp.Or(d.Pattern, s.Pattern)
	if s.ContentEncoding == "base64" {
		d.Format = "byte"
	} else if s.ContentMediaType != "" && !strings.Contains(s.ContentMediaType, "json") {
		d.Format = cmp.Or(d.Format, "binary")
	}
	d.ReadOnly, d.Deprecated, d.UniqueItems = d.ReadOnly || s.ReadOnly, d.Deprecated || s.Deprecated, d.UniqueItems || s.UniqueItems
	d.Nullable = d.Nullable || s.Nullable || s.Type.Includes("null")
	d.MinLength, d.MinItems, d.MinProps = max(d.MinLength, s.MinLength), max(d.MinItems, s.MinItems), max(d.MinProps, s.MinProps)
	d.MaxLength, d.MaxItems, d.MultipleOf = least(d.MaxLength, s.MaxLength), least(d.MaxItems, s.MaxItems), cmp.Or(d.MultipleOf, s.MultipleOf)
	if low := cmp.Or(s.ExclusiveMin.Value, s.Min); low != nil && (d.Min == nil || *low > *d.Min) {
		d.Min, d.ExclusiveMin = low, openapi3.ExclusiveBound{Bool: new(isExclusive(s.ExclusiveMin))}
	}
	if high := cmp.Or(s.ExclusiveMax.Value, s.Max); high != nil && (d.Max == nil || *high < *d.Max) {
		d.Max, d.ExclusiveMax = high, openapi3.ExclusiveBound{Bool: new(isExclusive(s.ExclusiveMax))}
	}
}

func isExclusive(b openapi3.ExclusiveBound) bool { return b.Value != nil || b.Bool != nil && *b.Bool }

func least(a, b *uint64) *uint64 {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

func literals(values ...any) (texts []string) {
	for _, value := range values {
		if text := textOf(value); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// narrow returns what both lists allow. An empty one allows all, and of two
// that contradict each other the first holds.
func narrow(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	if both := slices.DeleteFunc(slices.Clone(a), func(each string) bool { return !slices.Contains(b, each) }); len(both) > 0 {
		return both
	}
	return a
}

// choose returns d with a branch in place of its first choice.
func (m *maker) choose(d *demands, branch *openapi3.SchemaRef) *demands {
	m.spend(len(d.properties) / bytesPerValue)
	c := *d
	c.choices, c.properties, c.names = slices.Clone(d.choices[1:]), maps.Clone(d.properties), nil
	c.parts, c.required, c.items, c.additional = slices.Clip(c.parts), slices.Clip(c.required), slices.Clip(c.items), slices.Clip(c.additional)
	m.add(&c, branch)
	c.names = append(c.names, d.names...)
	return &c
}

// kind is the JSON type to make, which a schema need not state.
func (d *demands) kind() string {
	for _, name := range d.types {
		if name != "null" {
			return name
		}
	}
	switch {
	case len(d.types) > 0:
		return "null"
	case len(d.properties)+len(d.required)+len(d.additional) > 0:
		return "object"
	case len(d.items)+len(d.PrefixItems) > 0:
		return "array"
	case d.Min != nil || d.Max != nil:
		return "number"
	}
	return ""
}

// tag is the value that the discriminator must have for the chosen schema.
func (d *demands) tag() string {
	for _, name := range d.names {
		for _, tag := range slices.Sorted(maps.Keys(d.Discriminator.Mapping)) {
			if schemaName(d.Discriminator.Mapping[tag].Ref) == name {
				return tag
			}
		}
	}
	return append(d.names, "")[0]
}
