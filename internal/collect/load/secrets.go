package load

import (
	"net/url"
	"strings"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// secrets gathers the credentials that a check sends and receives, to mask them
// wherever they appear: a service may echo a request anywhere in its reply.
type secrets struct{ secret.Found }

func newSecrets(sc *scenario.Scenario, targets []*url.URL) *secrets {
	s := &secrets{}
	s.Add(sc.Auth.Bearer)
	if basic := sc.Auth.Basic; basic != nil {
		s.Add(basic.Password)
	}
	if grant := sc.Auth.OAuth2; grant != nil {
		s.Add(grant.ClientSecret)
		s.Add(grant.Password)
	}
	for _, u := range targets {
		password, _ := u.User.Password()
		s.Add(password)
	}
	for name, value := range sc.Variables {
		s.Named(name, value)
	}
	return s
}

// addCaptured takes all that a setup captured for a secret, and what a flow did
// if its name or its shape says so. A column of the user's row goes by its name.
func (s *secrets) addCaptured(user *script.User) {
	for name, value := range user.Columns {
		if name != "key" {
			s.Named(name, value)
		}
	}
	lasting, passing := user.Captured()
	for _, value := range lasting {
		s.Add(value)
	}
	for name, value := range passing {
		s.Named(name, value)
		s.Random(value)
	}
}

func maskReply(r *Reply, hide func(string) string) {
	r.URL, r.Error, r.Body = hide(r.URL), hide(r.Error), []byte(hide(string(r.Body)))
	for i, h := range r.Headers {
		if strings.EqualFold(h.Name, "Set-Cookie") {
			// Even one too short to be looked for elsewhere is masked here.
			pair, _, _ := strings.Cut(h.Value, ";")
			name, _, _ := strings.Cut(pair, "=")
			h.Value = name + "=" + secret.Mask + h.Value[len(pair):]
		}
		r.Headers[i].Value = hide(h.Value)
	}
}
