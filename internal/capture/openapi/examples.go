package openapi

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
)

// examplesOf lists the examples of a parameter or a media type.
func examplesOf(example any, named openapi3.Examples, extensions map[string]any) []string {
	examples := literals(example, extensions["x-example"])
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if named[name].Value != nil {
			examples = append(examples, literals(named[name].Value.Value)...)
		}
	}
	return examples
}

// fromExample returns nil for an example that its own schema forbids. It
// forgives the usual slips: quotes around a number or around JSON, or none around text.
func (m *maker) fromExample(at slot, text string, d *demands) *value {
	example, kind := gjson.Parse(text), d.kind()
	if example.Type == gjson.Null || example.Raw == `""` || at.nth > 0 || !m.spend(len(text)/bytesPerValue) {
		return nil
	}
	if inner := example.Str; kind != "string" && (kind != "" || at.whole) && gjson.Valid(inner) && !slices.Contains(d.types, "string") {
		example = gjson.Parse(inner)
	} else if kind == "string" && !example.IsObject() && !example.IsArray() && len(d.types) == 1 && example.Type != gjson.String {
		example = gjson.Parse(quote(example.Raw))
	}
	if kind == "array" && !example.IsArray() {
		example = gjson.Parse("[" + example.Raw + "]")
	}
	v := m.quoted(at, example, d, 0)
	if m.left < 0 || len(d.types) > 0 && !slices.ContainsFunc(d.types, v.isOfType) || !v.fits() || v.quoted && len(d.enum) > 0 && !v.object && !v.list {
		return nil
	}
	return v
}

// quoted turns an example into a value. Its leaves may be anyone's data, but
// for those that the schema itself lists.
func (m *maker) quoted(at slot, example gjson.Result, d *demands, depth int) *value {
	if depth > maxRequestDepth {
		m.left = -1
	}
	if !example.IsObject() && !example.IsArray() {
		if whole, fraction, _ := strings.Cut(example.Raw, "."); example.Type == gjson.Number && d.kind() == "integer" && strings.Trim(fraction, "0") == "" {
			example.Raw = whole // 7.0 is an integer to JSON Schema, though not to a router
		}
		v := fromLiteral(example.Raw)
		if v.quoted = !v.isNull() && !m.lists(d, example.Raw); v.quoted {
			v.slot, v.demands = at, d
		}
		return v
	}
	d = m.withEveryBranch(d)
	v := &value{list: example.IsArray(), object: example.IsObject()}
	example.ForEach(func(key, element gjson.Result) bool {
		place, refs := at.element(), d.items
		properties, listed := d.properties[key.Str]
		if v.object {
			if place, refs = m.slotOf(key.Str, at.whole), properties; !listed {
				refs = d.additional
			}
		}
		if below := m.demandsOf(refs...); !below.ReadOnly && m.spend(1) {
			child := m.quoted(place, element, below, depth+1)
			if given, ok := m.given(place); ok && !child.list && !child.object {
				child = &value{text: given, template: true, bare: child.bare}
			} else if d.Discriminator != nil && d.Discriminator.PropertyName == key.Str && d.isTag(element.Str) {
				child.quoted = false
			}
			child.name, child.quotedName = key.Str, v.object && !listed
			child.optional = v.object && !slices.Contains(d.required, key.Str)
			v.children = append(v.children, child)
		}
		return m.left >= 0
	})
	return v
}

// withEveryBranch knows the properties of whichever branch an example is of.
func (m *maker) withEveryBranch(d *demands) *demands {
	for len(d.choices) > 0 && m.left >= 0 {
		branches := d.choices[0]
		d = m.choose(d, nil)
		for _, branch := range branches {
			m.add(d, branch)
		}
	}
	return d
}

// lists reports whether a literal is among the values that the schema names.
func (m *maker) lists(d *demands, literal string) bool {
	return slices.ContainsFunc(m.withEveryBranch(d).parts, func(s *openapi3.Schema) bool {
		return s.Const == literal || slices.Contains(s.Enum, any(literal))
	})
}

func (d *demands) isTag(text string) bool {
	_, mapped := d.Discriminator.Mapping[text]
	return mapped || slices.Contains(d.names, text)
}

func (v *value) isOfType(name string) bool {
	switch {
	case v.object, v.list:
		return name == "object" && v.object || name == "array" && v.list
	case !v.bare:
		return !slices.Contains([]string{"object", "array", "integer", "number", "boolean", "null"}, name)
	case !isNumber(v.text):
		return name == "boolean"
	}
	return name == "number" || name == "integer" && !strings.Contains(v.text, ".")
}

// fits checks an example's leaf against its bounds.
func (v *value) fits() bool {
	if v.demands == nil || v.bare && !isNumber(v.text) {
		return true
	}
	if number, err := strconv.ParseFloat(v.text, 64); v.bare {
		return err == nil && v.demands.allows(number)
	}
	return v.demands.allows(v.text)
}
