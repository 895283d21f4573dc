package load

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	mask = "***"
	// minSecretBytes keeps a value such as "1" from being masked wherever it occurs.
	minSecretBytes = 4
)

var (
	secretName = regexp.MustCompile(`(?i)(token|secret|pass(word|wd|phrase)?$|pwd|credentials?$|authorization|(^|[-_])auth$|cookie|` +
		`session[-_]?(id|key)?$|^sid$|(api|access|private|subscription|auth)[-_]?key|^key$|signature|^sig$|jwt|csrf|xsrf)`)
	// harmlessName matches what only describes a secret.
	harmlessName = regexp.MustCompile(`(?i)(type$|^access-control-)`)
	jsonField    = regexp.MustCompile(`"([\w.-]+)"\s*:\s*("(?:[^"\\]|\\.)*")`)
	formField    = regexp.MustCompile(`([\w.-]+)=([^&\s"'<>;]+)`)
	jwt          = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)
)

// secrets gathers the credentials that a check sends and receives, to mask them
// wherever they appear: a service may echo a request anywhere in its reply.
type secrets struct{ values []string }

func newSecrets(sc *scenario.Scenario, targets []*url.URL) *secrets {
	s := &secrets{}
	s.learn(sc.Auth.Bearer)
	if basic := sc.Auth.Basic; basic != nil {
		s.learn(basic.Password)
	}
	if grant := sc.Auth.OAuth2; grant != nil {
		s.learn(grant.ClientSecret)
		s.learn(grant.Password)
	}
	for _, u := range targets {
		password, _ := u.User.Password()
		s.learn(password)
	}
	return s
}

// learn adds a secret, in each spelling that it may come back in.
func (s *secrets) learn(value string) {
	if len(value) < minSecretBytes {
		return
	}
	quoted, _ := json.Marshal(value) // a string always marshals
	s.values = append(s.values, value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1:len(quoted)-1]))
}

func isSecretName(name string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

func (s *secrets) learnNamed(name, value string) {
	if isSecretName(name) {
		s.learn(value)
	}
}

// learnText finds secrets by their field's name in JSON, forms and queries.
func (s *secrets) learnText(text string) {
	for _, field := range jsonField.FindAllStringSubmatch(text, -1) {
		var value string
		if json.Unmarshal([]byte(field[2]), &value) == nil {
			s.learnNamed(field[1], value)
			s.learnNamed(field[1], field[2][1:len(field[2])-1])
		}
	}
	for _, field := range formField.FindAllStringSubmatch(text, -1) {
		s.learnNamed(field[1], field[2])
		if value, err := url.QueryUnescape(field[2]); err == nil {
			s.learnNamed(field[1], value)
		}
	}
}

func (s *secrets) learnHeader(name, value string) {
	switch name = strings.ToLower(name); {
	case name == "set-cookie":
		value, _, _ = strings.Cut(value, ";")
		fallthrough
	case name == "cookie":
		for pair := range strings.SplitSeq(value, ";") {
			_, content, _ := strings.Cut(pair, "=")
			s.learn(strings.Trim(content, `" `))
		}
	case strings.HasSuffix(name, "authorization"):
		credentials := value[strings.IndexByte(value, ' ')+1:]
		s.learn(credentials)
		if pair, err := base64.StdEncoding.DecodeString(credentials); err == nil {
			_, password, _ := strings.Cut(string(pair), ":")
			s.learn(password)
		}
	default:
		s.learnNamed(name, value)
		s.learnText(value)
	}
}

func (s *secrets) maskReply(r *Reply) {
	// The longest go first, since one secret may be the start of another.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	s.values = slices.Compact(s.values)
	var pairs []string
	for _, value := range s.values {
		pairs = append(pairs, value, mask)
	}
	replacer := strings.NewReplacer(pairs...)
	hide := func(text string) string { return jwt.ReplaceAllString(replacer.Replace(text), mask) }

	r.URL, r.Error, r.Body = hide(r.URL), hide(r.Error), []byte(hide(string(r.Body)))
	for i, h := range r.Headers {
		if strings.EqualFold(h.Name, "Set-Cookie") {
			// Even one too short to be looked for elsewhere is masked here.
			pair, _, _ := strings.Cut(h.Value, ";")
			name, _, _ := strings.Cut(pair, "=")
			h.Value = name + "=" + mask + h.Value[len(pair):]
		}
		r.Headers[i].Value = hide(h.Value)
	}
}
