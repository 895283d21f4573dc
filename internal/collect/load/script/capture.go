package script

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

type capture struct {
	scenario.Capture
	slot     int // in Values.Captured
	selector cascadia.Selector
	pattern  *regexp.Regexp
}

func compileCapture(spec scenario.Capture, slot int) (c capture, err error) {
	c = capture{Capture: spec, slot: slot}
	if spec.HTML != "" {
		c.selector, err = cascadia.Compile(spec.HTML)
	}
	if spec.Pattern != "" && err == nil {
		c.pattern, err = regexp.Compile(spec.Pattern)
	}
	return c, err
}

func (c *capture) needsBody() bool { return c.Header == "" && c.Cookie == "" }

// source says what a reply lacks if the capture finds nothing.
func (c *capture) source() string {
	source := c.JSON + c.Header
	switch {
	case c.Cookie != "":
		source = "cookie " + c.Cookie
	case c.Attribute != "":
		source = fmt.Sprintf("element %s with the attribute %s", c.HTML, c.Attribute)
	case c.HTML != "":
		source = "element " + c.HTML
	}
	if c.Pattern != "" {
		return cmp.Or(source, "text") + " that matches " + c.Pattern
	}
	return source
}

// reply is what captures read.
type reply struct {
	*wire.Response
	body []byte     // decoded
	page *html.Node // the body, parsed when first needed
}

func (u *User) take(c *capture, from *reply) (value string, found bool) {
	switch {
	case c.Header != "":
		var field []byte
		field, found = from.Field(c.Header)
		value = string(field)
	case c.Cookie != "":
		// A page's script decodes a cookie before it sends the value in a header.
		value, found = u.cookie(c.Cookie, from.Response)
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
	case c.HTML != "":
		value, found = c.fromPage(from)
	case c.JSON != "":
		value, found = fromJSON(from.body, c.JSON)
	case c.pattern != nil:
		return c.match(from.body)
	}
	if found && c.pattern != nil {
		return c.match([]byte(value))
	}
	return value, found
}

func (c *capture) match(text []byte) (value string, found bool) {
	groups := c.pattern.FindSubmatch(text)
	if groups == nil {
		return "", false
	}
	group := groups[min(1, len(groups)-1)]
	return string(group), group != nil
}

func fromJSON(body []byte, path string) (value string, found bool) {
	result := gjson.GetBytes(body, strings.TrimPrefix(path, "$."))
	if result.Type == gjson.String {
		return result.Str, true
	}
	// The raw text keeps every digit of a long identifier.
	return result.Raw, result.Type != gjson.Null
}

func (c *capture) fromPage(from *reply) (value string, found bool) {
	if from.page == nil {
		var err error
		if from.page, err = html.Parse(bytes.NewReader(from.body)); err != nil {
			return "", false
		}
	}
	element := c.selector.MatchFirst(from.page)
	if element == nil {
		return "", false
	}
	if c.Attribute != "" {
		return attribute(element, c.Attribute)
	}
	for _, name := range [...]string{"value", "content"} {
		if value, found = attribute(element, name); found {
			return value, true
		}
	}
	var text strings.Builder
	for node := range element.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return strings.TrimSpace(text.String()), true
}

func attribute(element *html.Node, name string) (value string, found bool) {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}
