package capture

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// distinct numbers the variables that stand for different values, as TOKEN and TOKEN_2.
func (s *scope) distinct(name, value string) string {
	if !slices.Contains(s.values[name], value) {
		s.values[name] = append(s.values[name], value)
	}
	if i := slices.Index(s.values[name], value); i > 0 {
		return fmt.Sprintf("%s_%d", name, i+1)
	}
	return name
}

// useAuth reports whether auth is the scenario's, which the first to ask decides.
func (s *scope) useAuth(auth draft.Auth) bool {
	if s.draft.Auth == (draft.Auth{}) {
		s.draft.Auth = auth
	}
	return reflect.DeepEqual(s.draft.Auth, auth)
}

// setting is a credential in the scenario's auth, where no capture can stand.
func (s *scope) setting(text, name, holds string) string {
	scripted := s.scripted
	s.scripted = nil
	defer func() { s.scripted = scripted }()
	return s.credential(text, name, holds, "")
}

func (s *scope) useBasic(settings map[string]string) bool {
	basic := &draft.Basic{Username: s.setting(settings["username"], "BASIC_USER", "the user of basic authentication")}
	if settings["password"] != "" { // an API key often goes as the user, without one
		basic.Password = s.setting(settings["password"], "BASIC_PASSWORD", "that user's password")
	}
	return s.useAuth(draft.Auth{Basic: basic})
}

// useOAuth2 takes the grants that need no browser. The token endpoint is a
// variable, like the target, so that a run calls nobody unasked.
func (s *scope) useOAuth2(settings map[string]string) bool {
	grant := settings["grant_type"]
	if grant != "client_credentials" && grant != "password_credentials" || settings["addTokenTo"] == "queryParams" {
		return false
	}
	oauth2 := &draft.OAuth2{
		TokenURL: s.draft.Variable(s.distinct("TOKEN_URL", settings["accessTokenUrl"]), "the OAuth2 token endpoint"),
		ClientID: s.setting(settings["clientId"], "CLIENT_ID", "the OAuth2 client"),
	}
	if settings["clientSecret"] != "" || grant == "client_credentials" {
		oauth2.ClientSecret = s.setting(settings["clientSecret"], "CLIENT_SECRET", "that client's secret")
	}
	if grant == "password_credentials" {
		oauth2.Username = s.setting(settings["username"], "LOGIN_USER", "the user who logs in")
		oauth2.Password = s.setting(settings["password"], "LOGIN_PASSWORD", "that user's password")
	}
	oauth2.Scopes = strings.Fields(s.expand(settings["scope"], ""))
	return s.useAuth(draft.Auth{OAuth2: oauth2})
}

var signingAuth = map[string]string{
	"awsv4": "AWS Signature", "digest": "Digest", "edgegrid": "Akamai EdgeGrid", "hawk": "Hawk", "ntlm": "NTLM", "oauth1": "OAuth 1.0",
	"jwt": "JWT Bearer", "asap": "ASAP",
}

// authorize replaces a header of the same name, as Postman does.
func (s *scope) authorize(r *request, st *step) {
	settings := st.Auth.Settings
	set := func(name, value string) {
		r.headers = scenario.OverrideHeaders(r.headers, []scenario.Header{{Name: name, Value: value}})
	}
	token := func(text, escape string) string {
		return s.credential(text, "TOKEN", "the Authorization header, after Bearer", escape)
	}
	switch kind := st.Auth.Type; {
	case kind == "", kind == "noauth":
		if st.basic {
			s.draft.UseBasic()
		}
	case kind == "bearer":
		set("Authorization", "Bearer "+token(settings["token"], ""))
	case kind == "apikey":
		name := s.expand(cmp.Or(settings["key"], "X-Api-Key"), "")
		variable := variableName(name)
		if settings["in"] == "query" {
			r.addQuery(url.QueryEscape(name) + "=" + s.credential(settings["value"], variable, "the API key", "url"))
		} else {
			set(name, s.credential(settings["value"], variable, "the API key", ""))
		}
	case kind == "basic":
		if !s.useBasic(settings) {
			set("Authorization", "Basic "+s.draft.Variable(s.distinct("BASIC", settings["username"]), "another user:password of basic authentication, in base64"))
		}
	case kind == "oauth2" && s.useOAuth2(settings):
	case kind == "oauth2" && settings["addTokenTo"] == "queryParams":
		r.addQuery("access_token=" + token(settings["accessToken"], "url"))
	case kind == "oauth2":
		set("Authorization", cmp.Or(secret.Scheme.FindString(settings["headerPrefix"]+" "), "Bearer ")+token(settings["accessToken"], ""))
	default:
		s.draft.Warnf("%s authentication is not supported, so its requests go without: add a header that the service accepts", cmp.Or(signingAuth[kind], "an unknown kind of"))
	}
}
