package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	boundary      = "chokepoint-boundary-5f1c9e"
)

// encodingOf says how a body of a media type is written; empty if it cannot be.
func encodingOf(mediaType string) string {
	switch name, _, _ := strings.Cut(strings.ToLower(mediaType), ";"); {
	case strings.HasSuffix(name, "/json"), strings.HasSuffix(name, "+json"), name == "*/*", name == "application/*":
		return jsonType
	case name == formType, name == multipartType, name == "text/plain":
		return name
	}
	return ""
}

// chooseMedia prefers plain JSON, then other JSON, forms and text.
func chooseMedia(content openapi3.Content) string {
	order := []string{"", "text/plain", multipartType, formType, jsonType}
	rank := func(name string) int {
		if name == jsonType {
			return len(order)
		}
		return slices.Index(order, encodingOf(name))
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(content)), func(a, b string) int { return rank(a) - rank(b) })
}

func (b *builder) addBody() error {
	if b.RequestBody == nil || b.Method == "GET" || b.Method == "HEAD" {
		return nil
	}
	body := b.RequestBody.Value
	if why := textOf(body.Extensions[unreadable]); why != "" || len(body.Content) == 0 {
		return errorOf(why)
	}
	mediaType := chooseMedia(body.Content)
	media, encoding := body.Content[mediaType], encodingOf(mediaType)
	examples := examplesOf(media.Example, media.Examples, nil)
	if strings.Contains(mediaType, "*") && encoding == jsonType {
		mediaType = jsonType
	} else if encoding == multipartType {
		mediaType = multipartType + "; boundary=" + boundary
	}
	if _, err := scenario.ParseHeader("Content-Type:" + mediaType); err != nil {
		return errors.New("its body's media type is not one that HTTP allows")
	}
	b.setHeader("Content-Type", mediaType)

	if encoding == "" {
		return b.addOpaqueBody(mediaType, append(examples, b.demandsOf(media.Schema).examples...))
	}
	v, err := b.make(slot{whole: encoding != "text/plain"}, examples, media.Schema)
	if err != nil {
		return err
	}
	if b.finish(v, "", ""); v.object && b.Method == "POST" {
		b.varyNames(v)
	}
	switch {
	case encoding == jsonType, encoding == "text/plain" && !v.isLeaf():
		b.request.Body = []byte(v.json())
	case v.isLeaf():
		b.request.Body = []byte(v.text)
	case encoding == formType:
		b.request.Body = []byte(form(v, media.Encoding))
	default:
		b.request.Body = []byte(b.multipart(v, media))
	}
	return nil
}

// varyNames lets an example create more than one thing.
func (b *builder) varyNames(body *value) {
	for _, v := range body.children {
		if !v.quoted || v.bare || b.draft.HasMark(v.text) || !v.slot.fresh {
			continue
		}
		end := strings.Index(v.text+"@", "@")
		if v.demands.allows(v.text[:end] + sample.Replace(shortUnique) + v.text[end:]) {
			v.text = v.text[:end] + b.draft.Template(strings.Trim(shortUnique, "{}")) + v.text[end:]
		}
	}
}

func errorOf(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}

// addOpaqueBody sends XML and the like only from an example that is written out.
func (b *builder) addOpaqueBody(mediaType string, examples []string) error {
	for _, example := range examples {
		if text := gjson.Parse(example).Str; text != "" && b.spend(len(text)/bytesPerValue) {
			if b.checkKept(text); b.options.Anonymizer != nil {
				text = string(b.options.Anonymizer.Body([]byte(text), mediaType))
			}
			b.request.Body = []byte(text)
			return nil
		}
	}
	return fmt.Errorf("give it a body_file of %.60s", mediaType)
}

func form(v *value, encodings map[string]*openapi3.Encoding) string {
	var pairs []string
	for _, field := range v.children {
		encoding := cmp.Or(encodings[field.name], &openapi3.Encoding{})
		if encodingOf(encoding.ContentType) == jsonType || field.object && encoding.Style == "" && encoding.Explode == nil {
			pairs = append(pairs, field.asJSONText().pairs(field.name, "", false)...)
		} else {
			pairs = append(pairs, field.pairs(field.name, encoding.Style, explodes(encoding.Explode, cmp.Or(encoding.Style, "form")))...)
		}
	}
	return strings.Join(pairs, "&")
}

func explodes(stated *bool, style string) bool { return *cmp.Or(stated, new(style == "form")) }

var inPartHeader = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")

func (b *builder) multipart(v *value, media *openapi3.MediaType) string {
	var out strings.Builder
	for _, field := range v.children {
		parts := []*value{field}
		if field.list {
			parts = field.children
		}
		stated, _, _ := strings.Cut(cmp.Or(media.Encoding[field.name], &openapi3.Encoding{}).ContentType, ",")
		if strings.Contains(stated, "*") {
			stated = ""
		}
		for _, part := range parts {
			fmt.Fprintf(&out, "--%s\r\nContent-Disposition: form-data; name=\"%s\"", boundary, inPartHeader.Replace(field.name))
			content, contentType := part.text, stated
			if part.file || part.demands != nil && part.demands.Format == "binary" {
				out.WriteString(`; filename="example.txt"`)
				contentType = cmp.Or(stated, "application/octet-stream")
				b.request.Comment = strings.TrimSpace(b.request.Comment + "\nThe upload is a few made-up bytes.")
			} else if !part.isLeaf() {
				content, contentType = part.json(), cmp.Or(stated, jsonType)
			}
			if contentType != "" {
				out.WriteString("\r\nContent-Type: " + inPartHeader.Replace(contentType))
			}
			out.WriteString("\r\n\r\n" + content + "\r\n")
		}
	}
	return out.String() + "--" + boundary + "--\r\n"
}
