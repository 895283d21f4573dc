package openapi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// builder makes the request of one operation.
type builder struct {
	*Operation
	maker
	draft   *draft.Draft
	request *draft.Request
	// logged is set if a log gave the request its path and query.
	logged bool
	// missing lists the keys that the user must supply.
	missing []string
	// why sorts a request that is switched off among others, in a few words.
	why string
}

func (b *builder) isOn() bool { return b.request.Off == "" }

func (b *builder) switchOff(why, note string) {
	if b.isOn() {
		if b.why = why; b.logged {
			note += fmt.Sprintf("; its weight is %v", b.request.Weight)
		}
		b.request.Off = note
	}
}

func (b *builder) build() {
	err := cmp.Or(errorOf(textOf(b.Extensions[unreadable])), b.addParameters(), b.addBody())
	switch hazard := b.hazard(b.logged); {
	case hazard != "":
		b.switchOff("may do harm", hazard)
	case b.Extensions[streams] != nil:
		b.switchOff("is a stream", "its reply is a stream that does not end")
	case b.origin != b.spec.Origin && b.origin != "" && b.spec.Origin != "" && !b.logged:
		b.switchOff("goes to another host", "it goes to "+hostOf(b.origin))
	case b.Deprecated && !b.logged:
		b.switchOff("is deprecated", "it is deprecated")
	}
	if err != nil && b.isOn() {
		b.switchOff("cannot be made from the spec", err.Error())
	} else if err != nil {
		b.request.Off += "; " + err.Error()
	}
	if len(b.missing) > 0 && b.isOn() {
		b.switchOff(needsKeys, "it needs real values for "+strings.Join(b.missing, ", "))
	}
}

const needsKeys = "needs a key"

// addParameters goes on after a failure, so that the request can be mended by hand.
func (b *builder) addParameters() (failure error) {
	if !b.logged {
		failure = b.setPath()
	}
	for _, ref := range b.Parameters {
		p := ref.Value
		_, given := b.given(b.slotOf(p.Name, false))
		if !p.Required && !given || p.In == "path" || p.In == "query" && b.logged || p.In == "header" && ownHeader.MatchString(p.Name) {
			continue
		}
		if _, err := scenario.ParseHeader(p.Name + ":"); p.In != "query" && (err != nil || strings.Contains(p.Name, ":")) {
			b.spec.warnf("left out the %.10s parameter %.40q, whose name HTTP does not allow", p.In, p.Name)
			continue
		}
		v, err := b.parameter(p, b.slotOf(p.Name, false))
		failure = cmp.Or(failure, err)
		switch style := cmp.Or(p.Style, "form"); p.In {
		case "query":
			b.addQuery(v.pairs(p.Name, style, explodes(p.Explode, style))...)
		case "header":
			b.setHeader(p.Name, strings.Join(v.flat(inHeader, explodes(p.Explode, "simple")), ","))
		case "cookie":
			b.addCookie(p.Name + "=" + strings.Join(v.flat(inURL, false), ","))
		}
	}
	return failure
}

// ownHeader matches those that the client or the body decides.
var ownHeader = regexp.MustCompile(`(?i)^(accept|content-(type|length)|host|connection|transfer-encoding)$`)

func inHeader(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }), " ")
}

func (b *builder) setPath() (failure error) {
	var path strings.Builder
	end := 0
	for _, span := range routeKey.FindAllStringIndex(b.Route, -1) {
		// Routers' own forms leak into specs: {path*}, {+path}, {id:[0-9]+}.
		name, _, _ := strings.Cut(b.Route[span[0]+1:span[1]-1], ":")
		p := cmp.Or(b.Parameters.GetByInAndName("path", name), b.Parameters.GetByInAndName("path", strings.Trim(name, "*+")), &openapi3.Parameter{Name: name})
		owners := strings.Fields(strings.ReplaceAll(routeKey.ReplaceAllString(b.Route[:span[0]], ""), "/", " "))
		owners = slices.DeleteFunc(owners, func(word string) bool { return word == name }) // /flows/name/{name}
		owner := append([]string{""}, owners...)[len(owners)]
		v, err := b.parameter(p, slot{name: p.Name, column: columnOf(p.Name, owner), key: true})
		path.WriteString(b.Route[end:span[0]] + v.inPath(p.Name, p.Style, explodes(p.Explode, "simple")))
		end, failure = span[1], cmp.Or(failure, err)
	}
	b.request.Path = path.String() + b.Route[end:]
	return failure
}

var (
	// anyonesName says nothing of what it names, or is one of the scenario's own templates.
	anyonesName = regexp.MustCompile(`^(id|pk|key|name|slug|index|number|uuid|user|seq|now|int|zipf|)$`)
	notInColumn = regexp.MustCompile(`[^\pL\pN_]+`)
)

// columnOf names a key: the id of /orders/{id} is orders_id.
func columnOf(name, owner string) string {
	column := strings.ToLower(strings.Trim(notInColumn.ReplaceAllString(name, "_"), "_"))
	if anyonesName.MatchString(column) || column[0] <= '9' {
		return strings.TrimSuffix(cmp.Or(secret.Words(owner), "the")+"_"+column, "_")
	}
	return column
}

// parameter returns a key to supply even with an error.
func (b *builder) parameter(p *openapi3.Parameter, at slot) (*value, error) {
	_, given := b.given(at)
	if secret.IsName(p.Name) && !given && len(b.demandsOf(p.Schema).enum) == 0 && b.demandsOf(p.Schema).kind() != "boolean" {
		// A query's other tokens, such as that of the next page, are keys.
		if p.In == "header" || p.In == "cookie" || p.In == "query" && secret.IsSureName(p.Name) {
			return &value{text: b.draft.Variable(p.Name, "the parameter "+p.Name)}, nil
		}
		if !keyName.MatchString(secret.Words(p.Name)) { // --keep-data must not copy a token either
			return b.finish(&value{missing: at.column}, p.In, p.Name), nil
		}
	}
	schema, examples := p.Schema, examplesOf(p.Example, p.Examples, p.Extensions)
	if len(p.Content) > 0 {
		media := p.Content[chooseMedia(p.Content)]
		schema, examples = media.Schema, append(examples, examplesOf(media.Example, media.Examples, nil)...)
	}
	v, err := b.make(at, examples, schema)
	if err != nil {
		v = &value{missing: at.column}
	}
	if b.finish(v, p.In, p.Name); len(p.Content) > 0 && encodingOf(chooseMedia(p.Content)) == jsonType {
		v = v.asJSONText()
	}
	return v, err
}

var placeholder = regexp.MustCompile(`\{\{[^{}]+\}\}|\$\{[A-Za-z_]\w*\}`)

// finish anonymises what came from examples, and marks the templates. The place
// is a parameter's, or empty for a body.
func (b *builder) finish(v *value, place, name string) *value {
	switch anonymizer := b.options.Anonymizer; {
	case !v.quotes():
	case anonymizer == nil:
		b.checkKept(v.quotedJSON())
	case place == "":
		v.takeBack(gjson.ParseBytes(anonymizer.Body([]byte(v.quotedJSON()), jsonType)))
	default:
		v.takeBack(gjson.ParseBytes(anonymizer.Parameter(place, name, []byte(v.quotedJSON()))))
	}
	v.walk(func(leaf *value) {
		if leaf.missing != "" {
			if leaf.text = b.draft.Template(leaf.missing); !slices.Contains(b.missing, leaf.missing) {
				b.missing = append(b.missing, leaf.missing)
			}
		} else if leaf.template {
			leaf.text = placeholder.ReplaceAllStringFunc(leaf.text, func(text string) string {
				if text[0] == '$' {
					return b.draft.ExactVariable(strings.Trim(text, "${}"), "as in --param")
				}
				return b.draft.Template(strings.Trim(text, "{}"))
			})
			leaf.bare = leaf.bare && (gjson.Valid(leaf.text) || b.draft.HasMark(leaf.text))
		}
	})
	return v
}

func (b *builder) checkKept(text string) {
	var found secret.Found
	if found.Text(text); b.options.Anonymizer == nil && (len(found) > 0 || secret.JWT.MatchString(text)) {
		b.draft.Warnf("an example seems to hold a password or a token, and --keep-data keeps it: do not share the scenario")
	}
}

func (b *builder) addQuery(pairs ...string) {
	for _, pair := range pairs {
		if strings.Contains(b.request.Path, "?") {
			b.request.Path += "&" + pair
		} else {
			b.request.Path += "?" + pair
		}
	}
}

func (b *builder) setHeader(name, value string) {
	b.request.Headers = scenario.OverrideHeaders(b.request.Headers, []scenario.Header{{Name: name, Value: value}})
}

func (b *builder) addCookie(pair string) {
	for _, h := range b.request.Headers {
		if h.Name == "Cookie" {
			pair = h.Value + "; " + pair
		}
	}
	b.setHeader("Cookie", pair)
}
