package capture

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
	"github.com/chokepoint/chokepoint/internal/secret"
)

var (
	parameter = regexp.MustCompile(`([?&#])([^=&;?#/]+)=([^&#]+)|(;)([^=&;?#/]+)=([^&#;/?]+)`)
	userInfo  = regexp.MustCompile(`^(https?://)[^/@]*@`)
	notInName = regexp.MustCompile(`[^A-Z0-9]+`)
)

func isSecretHeader(h scenario.Header) bool {
	return h.Value != "" && (secret.IsName(h.Name) || secret.Scheme.MatchString(h.Value))
}

// variables hands out the ${NAME}s that stand for what is not written down.
type variables struct{ list []Variable }

func (v *variables) use(name, meaning string) string {
	name = strings.Trim(notInName.ReplaceAllString(strings.ToUpper(name), "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "SECRET_" + name
	}
	if !slices.ContainsFunc(v.list, func(known Variable) bool { return known.Name == name }) {
		v.list = append(v.list, Variable{name, meaning})
	}
	return "${" + name + "}"
}

// literal makes captured text stand for itself in a scenario.
func literal(text string) string { return scenario.EscapeVariables(template.Escape(text)) }

func (v *variables) header(h scenario.Header) string {
	if !isSecretHeader(h) {
		return v.text(userInfo.ReplaceAllString(h.Value, "$1"))
	}
	scheme := secret.Scheme.FindString(h.Value)
	name, meaning := h.Name, "the "+h.Name+" header"
	if scheme != "" {
		meaning += ", after " + strings.TrimSpace(scheme)
	}
	if strings.EqualFold(name, "Authorization") && strings.EqualFold(scheme, "Bearer ") {
		name = "TOKEN"
	}
	return scheme + v.use(name, meaning)
}

// text hides the tokens in a URL, or in a header that may hold one.
func (v *variables) text(text string) string {
	text = parameter.ReplaceAllStringFunc(literal(text), func(match string) string {
		groups := parameter.FindStringSubmatch(match)
		separator, name := groups[1]+groups[4], groups[2]+groups[5]
		if secret.IsName(name) || holdsSecret(groups[3]+groups[6]) {
			return separator + name + "=" + v.use(name, "the parameter "+name+", percent-encoded")
		}
		return match
	})
	return secret.JWT.ReplaceAllStringFunc(text, func(string) string { return v.use("JWT", "the web token in a URL or a header") })
}

var innerName = regexp.MustCompile(`[?&;#]([^=&;?#/]+)=[^&#]`)

// holdsSecret looks into a parameter that is itself a link, as in ?next=….
func holdsSecret(value string) bool {
	if decoded, err := url.QueryUnescape(value); err == nil {
		value = decoded
	}
	return slices.ContainsFunc(innerName.FindAllStringSubmatch(value, -1), func(groups []string) bool {
		return secret.IsName(groups[1])
	})
}

func holdsCredentials(body []byte) bool {
	var found secret.Found
	found.Text(string(body))
	return len(found) > 0 || secret.JWT.Match(body)
}
