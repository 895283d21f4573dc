package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// value is a JSON value that knows where each of its leaves came from.
type value struct {
	// name is its key in the object that holds it.
	name         string
	optional     bool
	object, list bool
	children     []*value

	text string
	// bare is set for a number, a boolean or null, and file for an upload's content.
	bare, file bool
	// template is set if the {{…}} and ${…} in text are meant as such.
	template bool
	// missing is the name of a key that the user must supply, in place of text.
	missing string
	// quoted is set for a leaf of an example, and quotedName for a key that only
	// an example has. Those may be personal. slot and demands are for a stand-in.
	quoted, quotedName bool
	slot               slot
	demands            *demands
}

func fromLiteral(text string) *value {
	parsed := gjson.Parse(text)
	v := &value{object: parsed.IsObject(), list: parsed.IsArray()}
	switch {
	case v.object, v.list:
		parsed.ForEach(func(key, element gjson.Result) bool {
			child := fromLiteral(element.Raw)
			child.name, v.children = key.Str, append(v.children, child)
			return true
		})
	case parsed.Type == gjson.String:
		v.text = parsed.Str
	default:
		v.text, v.bare = parsed.Raw, true
	}
	return v
}

func (v *value) isNull() bool { return v.bare && v.text == "null" }

func (v *value) isLeaf() bool { return !v.object && !v.list }

func (v *value) walk(visit func(*value)) {
	visit(v)
	for _, child := range v.children {
		child.walk(visit)
	}
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func (v *value) json() string {
	switch {
	case v.isLeaf() && v.bare:
		return v.text
	case v.isLeaf():
		return quote(v.text)
	}
	parts := make([]string, len(v.children))
	for i, child := range v.children {
		if parts[i] = child.json(); v.object {
			parts[i] = quote(child.name) + ": " + parts[i]
		}
	}
	return v.enclose(parts)
}

func (v *value) enclose(parts []string) string {
	if v.object {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// quotes reports whether any of v is from an example.
func (v *value) quotes() bool {
	return v.quoted || v.quotedName || slices.ContainsFunc(v.children, (*value).quotes)
}

// quotedJSON is the part of v that is from examples, in the same nesting.
func (v *value) quotedJSON() string {
	if v.isLeaf() {
		return v.json()
	}
	var parts []string
	for _, child := range v.children {
		if child.quotes() && v.object {
			parts = append(parts, quote(child.name)+":"+child.quotedJSON())
		} else if child.quotes() {
			parts = append(parts, child.quotedJSON())
		}
	}
	return v.enclose(parts)
}

// takeBack puts the anonymiser's edit of quotedJSON in place. A key's stand-in
// names nothing, and one that breaks the schema would be refused.
func (v *value) takeBack(edited gjson.Result) {
	if v.isLeaf() {
		if text := fromLiteral(edited.Raw).text; v.quoted && text != v.text {
			if v.text = text; v.slot.key {
				v.text, v.missing = "", v.slot.column
			} else if made, err := makeScalar(v.slot, v.demands); err == nil && !v.fits() {
				v.text, v.template, v.bare = made.text, made.template, made.bare
			}
		}
		return
	}
	quoting := slices.DeleteFunc(slices.Clone(v.children), func(child *value) bool { return !child.quotes() })
	edited.ForEach(func(key, element gjson.Result) bool {
		if quoting[0].takeBack(element); quoting[0].quotedName {
			quoting[0].name = key.Str
		}
		quoting = quoting[1:]
		return len(quoting) > 0
	})
	v.children = slices.DeleteFunc(v.children, func(child *value) bool { return child.optional && child.missing != "" })
}
