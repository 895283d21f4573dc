package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/postman"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// Variables may hold variables, and so grow without end.
const (
	maxVariableDepth = 20
	maxExpandedMB    = 256
	useBytes         = 1000 // what a use counts as, which bounds the time too
)

// scope gives a collection's {{variables}} their meaning, as its requests go by.
type scope struct {
	draft       *draft.Draft
	environment map[string]postman.Pair
	// scripted has what the scripts so far have set.
	scripted map[string]scripted
	// secrets has the variables whose values a request must not spell out.
	secrets []postman.Pair
	// values has those that each variable's name was asked for.
	values map[string][]string
	// current is the request whose text is being expanded.
	current *step

	expandedBytes int
	err           error
}

func newScope(d *draft.Draft, c *collections) *scope {
	s := &scope{
		draft: d, environment: map[string]postman.Pair{}, scripted: map[string]scripted{},
		values: map[string][]string{},
	}
	noted := map[string]bool{}
	note := func(variables []postman.Pair) {
		const minSecretBytes = 8 // a shorter one may be a word of a route
		for _, v := range variables {
			if !noted[v.Value] && len(v.Value) >= minSecretBytes && (v.Type == "secret" || secret.IsName(v.Key)) {
				noted[v.Value], s.secrets = true, append(s.secrets, v)
			}
		}
	}
	note(c.environment)
	for _, r := range c.Requests {
		note(r.Variables)
	}
	for _, r := range c.Requests {
		for _, key := range []string{"token", "accessToken", "password", "clientSecret"} {
			if text := r.Auth.Settings[key]; !variable.MatchString(text) {
				note([]postman.Pair{{Key: key, Value: text}})
			}
		}
	}
	for _, v := range c.environment {
		s.environment[v.Key] = v
	}
	return s
}

// scripted is a constant, a part of a step's reply, or else the work of code.
type scripted struct {
	postman.Set
	from     *step
	computed bool
}

var variable = regexp.MustCompile(`\{\{([^{}]*)\}\}`)

// expand fills in the variables of text. Escape is the encoding that a secret needs there.
func (s *scope) expand(text, escape string) string { return s.within(nil, text, escape, false) }

// credential is expand for a text whose value must not be written down, and
// which becomes the variable of that name unless it is made of others.
func (s *scope) credential(text, name, holds, escape string) string {
	scheme := secret.Scheme.FindString(text)
	if rest := text[len(scheme):]; rest == "" || strings.TrimSpace(variable.ReplaceAllString(rest, "")) != "" {
		return scheme + s.draft.EscapedVariable(s.distinct(name, text), holds, escape)
	}
	return s.within(nil, text, escape, true)
}

func (s *scope) within(open []string, text, escape string, isSecret bool) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		value := s.value(open, match[2:len(match)-2], escape, isSecret)
		if s.expandedBytes += useBytes + len(value); s.expandedBytes > maxExpandedMB<<20 {
			s.err = fmt.Errorf("the variables expand to more than the limit of %d MB or %d uses", maxExpandedMB, maxExpandedMB<<20/useBytes)
		}
		return value
	})
}

func (s *scope) value(open []string, name, escape string, isSecret bool) string {
	if s.err == nil && (slices.Contains(open, name) || len(open) > maxVariableDepth) {
		s.err = fmt.Errorf("the variable %.40q refers to itself, or to others more than %d deep: give it a value", name, maxVariableDepth)
	}
	if s.err != nil {
		return ""
	}
	if strings.HasPrefix(name, "$") {
		return s.dynamic(name)
	}
	defined := s.defined(name)
	set, isSet := s.scripted[name]
	switch {
	case set.from != nil:
		s.current.needs = append(s.current.needs, set.from)
		return s.draft.Template(set.from.capture(set.Set))
	case set.computed && defined.Value == "":
		return s.unknown(name, "which a script computes", "")
	case isSet && !set.computed:
		defined.Value = set.Text
	}
	isSecret = isSecret || defined.Type == "secret" || secret.IsName(name) || secret.JWT.MatchString(defined.Value)
	onlyOthers := defined.Value != "" && variable.ReplaceAllString(defined.Value, "") == ""
	switch {
	case isSecret && !onlyOthers:
		// A scheme is no secret, and tells the user what is left to supply.
		if scheme := secret.Scheme.FindString(defined.Value); scheme != "" {
			if rest := defined.Value[len(scheme):]; rest != "" && variable.ReplaceAllString(rest, "") == "" {
				return scheme + s.within(append(open, name), rest, escape, true)
			}
			return scheme + s.unknown(name, "after "+strings.TrimSpace(scheme), escape)
		}
		return s.unknown(name, "", escape)
	case defined.Value == "":
		return s.unknown(name, "which has no value", "")
	}
	return s.within(append(open, name), defined.Value, escape, isSecret)
}

// defined prefers the environment, as Postman does.
func (s *scope) defined(name string) postman.Pair {
	own := postman.Pair{}
	for _, v := range s.current.Variables {
		if v.Key == name {
			own = v
		}
	}
	outer := s.environment[name]
	if outer.Type == "secret" {
		own.Type = outer.Type
	}
	own.Value = cmp.Or(outer.Value, own.Value)
	return own
}

// meant tells variables apart by their value, such as those of one name in two folders.
func (s *scope) meant(name string) string { return cmp.Or(s.defined(name).Value, name) }

func (s *scope) unknown(name, why, escape string) string {
	return s.draft.EscapedVariable(s.distinct(variableName(name), s.meant(name)), strings.TrimSuffix(fmt.Sprintf("Postman's %.60s, %s", name, why), ", "), escape)
}

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	notInWord = regexp.MustCompile(`[^\pL\pN]+`)
)

func snakeCase(name string) string {
	return strings.ToLower(notInWord.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}_${2}"), "_"))
}

func variableName(name string) string { return strings.ToUpper(snakeCase(name)) }

// dynamics gives Postman's dynamic variables in our templates, between < and >.
var dynamics = map[string]string{
	"$guid": "<uuid>", "$randomUUID": "<uuid>", "$isoTimestamp": "<now>", "$randomInt": "<int 0 1000>",
	"$timestamp": "<int 1700000000 1800000000>", "$randomBoolean": "true", "$randomAlphaNumeric": "<int 0 9>",
	"$randomEmail": "<uuid>@example.com", "$randomExampleEmail": "<uuid>@example.com", "$randomUserName": "user<int 1 999999999>",
	"$randomPassword": "<uuid>", "$randomPrice": "<int 1 999>.<int 10 99>", "$randomBankAccount": "<int 10000000 99999999>",
	"$randomPhoneNumber": "<int 200 999>-555-01<int 10 99>", "$randomIP": "198.<int 18 19>.<int 0 255>.<int 1 254>",
	"$randomDateRecent": "<now>", "$randomDatePast": "<now>", "$randomDateFuture": "<now>",
	"$randomCountryCode": "US", "$randomCurrencyCode": "USD", "$randomLocale": "en",
	"$randomLatitude": "<int -89 89>.<int 0 9999>", "$randomLongitude": "<int -179 179>.<int 0 9999>",
}

var ourTemplate = regexp.MustCompile(`<[^>]*>`)

func (s *scope) dynamic(name string) string {
	ours, known := dynamics[name]
	switch {
	case !known && !strings.HasPrefix(name, "$random"):
		return s.unknown(name, "which has no value", "")
	case !known:
		s.draft.Warnf("{{%.40s}} became a word with a random number: change it if the service checks its form", name)
	case name == "$timestamp", name == "$randomDatePast", name == "$randomDateFuture":
		s.draft.Warnf("{{%s}} has no exact match among the templates: check what stands for it", name)
	}
	return ourTemplate.ReplaceAllStringFunc(cmp.Or(ours, "test<int 1 999999999>"), func(match string) string {
		return s.draft.Template(match[1 : len(match)-1])
	})
}

// run takes note of what a script sets. After is the step whose reply it sees, or nil.
func (s *scope) run(script postman.Script, after *step) {
	for _, name := range script.Computed {
		if s.scripted[name].from == nil {
			s.scripted[name] = scripted{computed: true}
		}
	}
	for _, set := range script.Sets {
		switch earlier := s.scripted[set.Variable].from; {
		case earlier != nil && earlier.inSetup:
		case set.FromReply() && after != nil:
			s.scripted[set.Variable] = scripted{Set: set, from: after}
		case !set.FromReply() && set.Text != "":
			s.scripted[set.Variable] = scripted{Set: set}
		}
	}
}
