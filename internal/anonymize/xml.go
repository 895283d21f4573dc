package anonymize

import (
	"html"
	"strings"
)

var (
	// xmlToken takes all of a document, a broken one too: a comment, CDATA, a tag or text.
	xmlToken     = lazy(`(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<!DOCTYPE[^<>\[]*\[|<[/?!]?[\pL_](?:"[^"<]*"|'[^'<]*'|[^<>"'])*>|<?[^<]*`)
	xmlTag       = lazy(`^(?s)(<[/?!]?)([\pL_][^\s/>?]*)(.*[>\[])$`)
	xmlAttribute = lazy(`(?:([^\s="'/<>]+)(\s*=\s*))?("[^"]*"|'[^']*'|[^\s="'/<>?\[]+)`)
	// xmlSlot matches the elements that take their meaning from a label.
	xmlSlot    = lazy(`(?i)(field|param|parameter|property|attribute|attr|entry|setting|option|arg|input|column|variable|value)$`)
	xmlEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")
)

// xml edits text, attributes and comments in place: encoding/xml would rewrite
// prefixes and layout.
func (a *Anonymizer) xml(document string, root field) string {
	open := []field{root}
	return xmlToken().ReplaceAllStringFunc(document, func(token string) string {
		f := open[len(open)-1]
		if text, ok := enclosed(token, "<!--", "-->"); ok {
			comment := f.child("(comment)")
			comment.key, comment.parent = "", ""
			return "<!--" + a.value(comment, text) + "-->"
		}
		if text, ok := enclosed(token, "<![CDATA[", "]]>"); ok {
			return "<![CDATA[" + a.value(f, text) + "]]>"
		}
		tag := xmlTag().FindStringSubmatch(token)
		if tag == nil {
			text := strings.TrimPrefix(token, "<") // one that opens nothing
			return token[:len(token)-len(text)] + xmlText(text, func(text string) string { return a.value(f, text) })
		}
		opening, name, rest := tag[1], tag[2], tag[3]
		if opening == "</" && len(open) > 1 {
			open = open[:len(open)-1]
			f = open[len(open)-1]
		}
		name, below := a.xmlName(f, name)
		if f.depth >= MaxDepth {
			below = f
		}
		rest, below = a.attributes(rest, below, opening+name == "<?xml")
		if opening == "<" && !strings.HasSuffix(rest, "/>") {
			open = append(open, below)
		}
		return opening + name + rest
	})
}

func enclosed(text, opening, closing string) (string, bool) {
	text, opened := strings.CutPrefix(text, opening)
	text, closed := strings.CutSuffix(text, closing)
	return text, opened && closed
}

func xmlText(raw string, edit func(string) string) string {
	text := html.UnescapeString(raw)
	if edited := edit(text); edited != text {
		return xmlEscapes.Replace(edited)
	}
	return raw
}

// xmlName is key for a name that may have a prefix, which is no part of a path.
func (a *Anonymizer) xmlName(f field, name string) (string, field) {
	local := strings.IndexByte(name, ':') + 1
	a.keep(field{path: keyList}, name[:local])
	edited, below := a.key(f, name[local:])
	return name[:local] + edited, below
}

// attributes edits those of an element, and returns the place of its text: that
// of <Field name="password"> stands under the key "password".
func (a *Anonymizer) attributes(text string, element field, declaration bool) (string, field) {
	label, hasValue := "", false
	for _, match := range xmlAttribute().FindAllStringSubmatch(text, -1) {
		if hasValue = hasValue || isValueKey(match[1]); isLabelKey(match[1]) {
			label = strings.Trim(match[3], `"'`)
		}
	}
	slot := xmlSlot().MatchString(element.key)
	labelled := label != "" && (hasValue || slot)
	content := element
	if labelled {
		content.key = label
	}
	return xmlAttribute().ReplaceAllStringFunc(text, func(attribute string) string {
		match := xmlAttribute().FindStringSubmatch(attribute)
		name, f := a.xmlName(element, match[1])
		quote, edit := "", a.value
		if strings.ContainsAny(match[3][:1], `"'`) {
			quote = match[3][:1]
		}
		switch {
		case declaration || strings.HasPrefix(name, "xmlns") || strings.HasPrefix(name, "xsi:") || name == "" && quote == "" && isName(match[3]):
			edit = a.keep
		case labelled && isLabelKey(match[1]):
			if edit = a.label; slot && !strings.Contains(label, " ") {
				f.key = "" // whatever its case, it is no person's name
			}
		case labelled && isValueKey(match[1]):
			f.key = label
		}
		return name + match[2] + quote + xmlText(strings.Trim(match[3], quote), func(text string) string { return edit(f, text) }) + quote
	}), content
}
