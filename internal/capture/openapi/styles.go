package openapi

import (
	"fmt"
	"net/url"
	"strings"
)

// inURL escapes a value for a path as well as for a query.
func inURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// flat lists the leaves of a value: an object's as name=value if exploded, and
// else as a name and a value in turn.
func (v *value) flat(escape func(string) string, explode bool) (parts []string) {
	if v.isLeaf() {
		return []string{escape(v.text)}
	}
	for _, child := range v.children {
		text := strings.Join(child.flat(escape, false), ",")
		switch name := escape(child.name); {
		case v.list:
			parts = append(parts, text)
		case explode:
			parts = append(parts, name+"="+text)
		default:
			parts = append(parts, name, text)
		}
	}
	return parts
}

// inPath writes a value in the simple, label or matrix style.
func (v *value) inPath(name, style string, explode bool) string {
	parts := v.flat(inURL, explode)
	switch name = inURL(name); {
	case style == "label" && explode:
		return "." + strings.Join(parts, ".")
	case style == "label":
		return "." + strings.Join(parts, ",")
	case style == "matrix" && explode && v.object:
		return ";" + strings.Join(parts, ";")
	case style == "matrix" && explode:
		return ";" + name + "=" + strings.Join(parts, ";"+name+"=")
	case style == "matrix":
		return ";" + name + "=" + strings.Join(parts, ",")
	}
	return strings.Join(parts, ",")
}

var delimiters = map[string]string{"spaceDelimited": "%20", "pipeDelimited": "%7C"}

// pairs writes a value as the name=value pairs of a query or a form.
func (v *value) pairs(name, style string, explode bool) (pairs []string) {
	switch {
	case v.isNull():
		return nil
	case v.isLeaf(), !explode && style != "deepObject":
		delimiter := delimiters[style]
		if delimiter == "" {
			delimiter = ","
		}
		return []string{inURL(name) + "=" + strings.Join(v.flat(inURL, false), delimiter)}
	}
	for i, child := range v.children {
		below := name
		switch {
		case style == "deepObject" && v.list:
			below = fmt.Sprintf("%s[%d]", name, i)
		case style == "deepObject":
			below = name + "[" + child.name + "]"
		case v.object:
			below = child.name
		}
		pairs = append(pairs, child.pairs(below, style, explode)...)
	}
	return pairs
}

// asJSONText is the value as one string of JSON.
func (v *value) asJSONText() *value { return &value{text: v.json()} }
