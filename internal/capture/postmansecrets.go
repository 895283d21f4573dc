package capture

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/sent"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// hideSecrets makes variables of those that are written out in a request.
func (s *scope) hideSecrets(r *draft.Request, isLogin bool) {
	sent.Edit(r, func(v sent.Value) string {
		switch hidden := s.withoutSecrets(v); {
		case s.draft.HasMark(hidden):
			return hidden
		case isLogin && v.NamesUser():
			return s.draft.EscapedVariable(s.distinct("LOGIN_USER", v.Text), "the user who logs in", v.Place.Escape())
		case v.Place == sent.Path || v.Place == sent.Header || v.Place == sent.Query: // the draft sees to these
			return v.Text
		case v.IsPassword() || secret.IsName(v.Key) && !notSecret.MatchString(v.Text) || secret.JWT.MatchString(v.Text),
			isLogin && secret.Words(v.Key) == "client_id":
			key := cmp.Or(secret.Words(v.Key), "secret")
			return s.draft.EscapedVariable(s.distinct(variableName(key), v.Text), "the field "+key, v.Place.Escape())
		}
		return v.Text
	})
	// What is not JSON or a form, such as XML, has no fields to go by.
	var found secret.Found
	found.Text(string(r.Body))
	for _, text := range found {
		if !s.draft.HasMark(text) && !notSecret.MatchString(text) {
			asValue := regexp.MustCompile(`([>=]\s*|:\s*"?)` + regexp.QuoteMeta(strings.ToValidUTF8(text, "")))
			r.Body = asValue.ReplaceAll(r.Body, []byte("${1}"+s.draft.Variable(s.distinct("SECRET", text), "a secret in a body")))
		}
	}
}

// withoutSecrets replaces the values of secret variables. One without a digit
// may be a word, such as "password", so it counts only as a whole field.
func (s *scope) withoutSecrets(v sent.Value) string {
	text := v.Text
	for _, known := range s.secrets {
		if strings.ContainsAny(known.Value, "0123456789") && strings.Contains(text, known.Value) ||
			text == known.Value && (v.Place != sent.Path || known.Type == "secret") {
			mark := s.draft.EscapedVariable(s.distinct(variableName(known.Key), known.Value), fmt.Sprintf("Postman's %.60s", known.Key), v.Place.Escape())
			text = strings.ReplaceAll(text, known.Value, mark)
		}
	}
	return text
}

var notSecret = regexp.MustCompile(`^(\d{1,2}|true|false)$`)
