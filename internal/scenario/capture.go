package scenario

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"go.yaml.in/yaml/v3"
)

// Capture takes a value from a reply, for the user's later requests. At most
// one of JSON, Header, Cookie and HTML is set; with none, Pattern reads the body.
type Capture struct {
	Name string
	// JSON is a path such as order.id; Header and Cookie are names.
	JSON, Header, Cookie string
	// HTML is a CSS selector. The value is the first match's Attribute or, if
	// that is empty, its value, its content or its text.
	HTML, Attribute string
	// Pattern is a regular expression that narrows the value to its first group,
	// or to the match if it has none.
	Pattern string
}

var captureName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

func readCaptures(v value) []Capture {
	var captures []Capture
	for _, e := range v.entries() {
		if !captureName.MatchString(e.name) {
			e.key.expected("a name of letters, digits and underscores")
		}
		c := readSource(e.value)
		if name := c.Header + c.Cookie; !isToken(name) && (name != "" || cmp.Or(c.JSON, c.HTML, c.Pattern) == "") {
			e.key.failf("say where %q comes from, as in {json: order.id} or {header: Location}; html, pattern and cookie work too", e.name)
		}
		c.Name = strings.ToLower(e.name)
		captures = append(captures, c)
	}
	return captures
}

func readSource(v value) Capture {
	if v.is(yaml.ScalarNode) {
		return Capture{JSON: dottedPath(v.word())}
	}
	s := v.section(sectionKeys["capture"])
	s.atMostOne("json", "header", "cookie", "html")
	c := Capture{
		JSON: dottedPath(s.get("json").word()), Header: s.get("header").word(), Cookie: s.get("cookie").word(),
		HTML: s.get("html").word(), Attribute: strings.ToLower(s.get("attribute").word()), Pattern: s.get("pattern").text(),
	}
	if _, err := cascadia.Compile(c.HTML); c.HTML != "" && err != nil {
		s.get("html").failf("not a CSS selector such as 'input[name=csrf]': %w", err)
	}
	if c.Attribute != "" && c.HTML == "" {
		s.get("attribute").failf("an attribute is that of an element: select one, as in {html: a.next, attribute: href}")
	}
	if _, err := regexp.Compile(c.Pattern); err != nil {
		s.get("pattern").failf("%w; patterns are RE2, which has no look-around: put the value in a group, as in 'order-(\\d+)'", err)
	}
	return c
}

var arrayIndex = regexp.MustCompile(`\[(\d+)\]`)

// dottedPath turns JSONPath's $.items[0].id into items.0.id.
func dottedPath(path string) string {
	path = arrayIndex.ReplaceAllString(path, ".$1")
	return strings.TrimPrefix(strings.TrimPrefix(path, "$."), ".")
}
