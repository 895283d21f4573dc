package openapi

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// proof is a way to prove who calls.
type proof int

// The kinds, from the one that asks least of the user.
const (
	byBearer proof = iota
	byHeader
	byClientCredentials
	byPassword
	byBasic
	byQuery
	byCookie
)

// credential is a security scheme that requests use.
type credential struct {
	kind proof
	// name is the header's, parameter's or cookie's, and prefix comes before its value.
	name, prefix string
	// tokenPath is set if the target itself gives out OAuth2 tokens.
	tokenPath string
	scopes    []string
}

// authorizes reports whether it takes the Authorization header, as only one can.
func (c *credential) authorizes() bool {
	return c.kind != byQuery && c.kind != byCookie && (c.kind != byHeader || strings.EqualFold(c.name, "Authorization"))
}

// OpenAPI 2 has no bearer scheme, so specs name the header and describe its first word.
var describedPrefix = regexp.MustCompile("(?i)\\b(bearer)\\b|[\"'`](token|jwt|apikey)\\b")

// credentialOf returns nil for a scheme that a scenario cannot use.
func credentialOf(name string, ref *openapi3.SecuritySchemeRef) *credential {
	if ref == nil || ref.Value == nil {
		return nil
	}
	s := ref.Value
	_, badName := scenario.ParseHeader(s.Name + ":")
	switch kind := strings.ToLower(s.Type + " " + s.Scheme + s.In); {
	case strings.HasPrefix(kind, "http basic"):
		return &credential{kind: byBasic}
	case s.Type == "oauth2" && s.Flows != nil && s.Flows.ClientCredentials != nil:
		return &credential{kind: byClientCredentials, tokenPath: ownPath(s.Flows.ClientCredentials.TokenURL)}
	case s.Type == "oauth2" && s.Flows != nil && s.Flows.Password != nil:
		return &credential{kind: byPassword, tokenPath: ownPath(s.Flows.Password.TokenURL)}
	case strings.HasPrefix(kind, "http bearer"), s.Type == "oauth2", s.Type == "openIdConnect":
		return &credential{kind: byBearer}
	case badName != nil || strings.Contains(s.Name, ":") || !strings.EqualFold(s.Type, "apiKey"):
		return nil
	case s.In == "query":
		return &credential{kind: byQuery, name: s.Name}
	case s.In == "cookie":
		return &credential{kind: byCookie, name: s.Name}
	}
	c := &credential{kind: byHeader, name: s.Name}
	if word := describedPrefix.FindStringSubmatch(s.Description + " " + name); word != nil && c.authorizes() {
		if word[1] != "" {
			return &credential{kind: byBearer}
		}
		c.prefix = word[2] + " "
	}
	return c
}

var relativePath = regexp.MustCompile(`^/?[\w.-]+(/[\w.-]*)*$`)

// ownPath keeps no URL of another host, where the user's secret would be sent.
func ownPath(address string) string {
	if !relativePath.MatchString(address) {
		return ""
	}
	return address
}

// keyring holds the few credentials that serve the most operations.
type keyring struct {
	spec   *Spec
	usable map[string]*credential
	chosen []string
}

func (k *keyring) requirements(o *Operation) openapi3.SecurityRequirements {
	return *cmp.Or(o.Security, &k.spec.document.Security)
}

func newKeyring(s *Spec, wanted []*Operation) *keyring {
	k := &keyring{spec: s, usable: map[string]*credential{}}
	for name, scheme := range s.document.Components.SecuritySchemes {
		k.usable[name] = credentialOf(name, scheme)
	}
	for {
		votes := map[string]int{}
		for _, o := range wanted {
			if k.met(o) != nil {
				continue
			}
			for _, requirement := range k.requirements(o) {
				if len(requirement) > 0 && k.canAdd(requirement) {
					votes[strings.Join(slices.Sorted(maps.Keys(requirement)), "\n")]++
				}
			}
		}
		if len(votes) == 0 {
			return k
		}
		best := slices.MinFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int { return cmp.Or(votes[b]-votes[a], k.cost(a)-k.cost(b)) })
		for name := range strings.SplitSeq(best, "\n") {
			if !slices.Contains(k.chosen, name) {
				k.chosen = append(k.chosen, name)
			}
		}
	}
}

// cost ranks a list of schemes. Of two headers, Authorization is the likelier
// to be enough, beside the likes of Sudo or a one-time password.
func (k *keyring) cost(names string) (sum int) {
	for name := range strings.SplitSeq(names, "\n") {
		if sum += 2*int(k.usable[name].kind) + 1; !k.usable[name].authorizes() {
			sum++
		}
	}
	return sum
}

func (k *keyring) canAdd(requirement openapi3.SecurityRequirement) bool {
	var first *credential
	for _, name := range append(slices.Collect(maps.Keys(requirement)), k.chosen...) {
		c := k.usable[name]
		if c == nil || strings.Contains(name, "\n") || first != nil && c.authorizes() && (c.kind != first.kind || c.prefix != first.prefix) {
			return false
		}
		if c.authorizes() {
			first = c
		}
	}
	return true
}

// met returns the requirement of an operation that the chosen schemes meet,
// which is empty if it needs none, or nil.
func (k *keyring) met(o *Operation) (met openapi3.SecurityRequirement) {
	if len(k.requirements(o)) == 0 {
		return openapi3.SecurityRequirement{}
	}
	for _, requirement := range k.requirements(o) {
		lacking := slices.ContainsFunc(slices.Collect(maps.Keys(requirement)), func(name string) bool { return !slices.Contains(k.chosen, name) })
		if !lacking && len(met) == 0 {
			met = requirement
		}
	}
	return met
}

// use returns the credentials of an operation. It fails only if the spec
// defines what it asks for, since else there is nothing to go by.
func (k *keyring) use(o *Operation, on bool) (credentials []*credential, lacks string) {
	met := k.met(o)
	for _, name := range slices.Sorted(maps.Keys(met)) {
		c := k.usable[name]
		if credentials = append(credentials, c); on {
			c.scopes = slices.Compact(slices.Sorted(slices.Values(append(c.scopes, met[name]...))))
		}
	}
	if met != nil {
		return credentials, ""
	}
	names := slices.Sorted(maps.Keys(k.requirements(o)[0]))
	if slices.ContainsFunc(names, func(name string) bool { _, defined := k.usable[name]; return !defined }) {
		k.spec.warnf("the spec does not define the security scheme %.60q: add `auth` or a header", strings.Join(names, " and "))
		return nil, ""
	}
	return nil, strings.Join(names, " and ")
}
