package postman

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Body is what a request sends, by its Mode: "raw", "urlencoded", "formdata",
// "graphql", "file", or empty for nothing.
type Body struct {
	Mode string
	// Text is a raw body, or a GraphQL query whose Variables are JSON.
	Text, Variables string
	// ContentType is the one that Postman gives a raw body.
	ContentType string
	Fields      []Pair
}

var languages = map[string]string{
	"json": "application/json", "xml": "application/xml", "html": "text/html", "javascript": "application/javascript", "text": "text/plain",
}

func readBody(body gjson.Result) Body {
	b := Body{Mode: body.Get("mode").String()}
	content := body.Get(gjson.Escape(b.Mode))
	switch b.Mode {
	case "raw":
		b.Text, b.ContentType = content.String(), languages[body.Get("options.raw.language").String()]
		if b.ContentType == languages["json"] {
			b.Text = withoutComments(b.Text)
		}
	case "urlencoded", "formdata":
		b.Fields = pairs(content)
	case "graphql":
		b.Text, b.Variables = content.Get("query").String(), withoutComments(content.Get("variables").String())
	case "file":
		if b.Text = content.Get("content").String(); b.Text != "" {
			b.Mode = "raw"
		}
	}
	if body.Get("disabled").Bool() || b.Mode != "file" && b.Text == "" && b.Fields == nil {
		return Body{}
	}
	return b
}

var stringOrComment = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`" + `|//[^\n]*|/\*(?s:.*?)\*/`)

// withoutComments serves scripts, and JSON, from which Postman strips them too.
func withoutComments(code string) string {
	return stringOrComment.ReplaceAllStringFunc(code, func(match string) string {
		if match[0] == '/' {
			return ""
		}
		return match
	})
}

var pathVariable = regexp.MustCompile(`/:[^/.?#]+`)

// readURL builds on the parts, as Postman does; raw is only what its editor shows.
func readURL(url gjson.Result) string {
	if !url.IsObject() {
		return url.String()
	}
	location, query, _ := strings.Cut(url.Get("raw").String(), "?")
	if host := joined(url.Get("host"), "."); host != "" {
		if location = host; url.Get("protocol").String() != "" {
			location = url.Get("protocol").String() + "://" + host
		}
		if port := url.Get("port").String(); port != "" {
			location += ":" + port
		}
		if path := url.Get("path"); path.IsArray() && len(path.Array()) > 0 {
			location += "/" + joined(path, "/")
		} else if path.Str != "" {
			location += "/" + strings.TrimPrefix(path.Str, "/")
		}
	}
	variables := pairs(url.Get("variable"))
	location = pathVariable.ReplaceAllStringFunc(location, func(match string) string {
		for _, v := range variables {
			// Postman's own converters write <string> where they have no value.
			if v.Key == match[2:] && v.Value != "" && v.Value[0] != '<' {
				return "/" + v.Value
			}
		}
		return "/{{" + match[2:] + "}}"
	})
	if listed := url.Get("query"); listed.IsArray() {
		var enabled []string
		for _, p := range pairs(listed) {
			enabled = append(enabled, p.Key+"="+strings.NewReplacer("&", "%26", "#", "%23").Replace(p.Value))
		}
		query = strings.Join(enabled, "&")
	}
	if query == "" {
		return location
	}
	return location + "?" + query
}

// joined reads a string, or a list of them.
func joined(list gjson.Result, separator string) string {
	var parts []string
	for _, part := range list.Array() {
		if part.IsObject() {
			part = part.Get("value")
		}
		parts = append(parts, part.String())
	}
	return strings.Join(parts, separator)
}
