package openapi

import (
	"path"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// authorize gives the requests their credentials, as variables. A scenario has
// one `auth`, so the few that need another are switched off.
func (s *Spec) authorize(d *draft.Draft, built []*builder) {
	var wanted []*Operation
	anyOn := slices.ContainsFunc(built, (*builder).isOn)
	for _, b := range built {
		if b.isOn() || !anyOn {
			wanted = append(wanted, b.Operation)
		}
	}
	k := newKeyring(s, wanted)
	for _, b := range built {
		credentials, lacks := k.use(b.Operation, b.isOn())
		if lacks != "" && b.isOn() {
			b.switchOff("needs other credentials", "it needs the security scheme "+lacks+", which this scenario does not send")
		}
		for _, c := range credentials {
			switch c.kind {
			case byQuery:
				if !strings.Contains(strings.Replace(b.request.Path, "?", "&", 1), "&"+inURL(c.name)+"=") {
					b.addQuery(inURL(c.name) + "=" + d.Variable(c.name, "the parameter "+c.name+", percent-encoded"))
				}
			case byCookie:
				b.addCookie(c.name + "=" + d.Variable(c.name, "the value of the cookie "+c.name))
			}
		}
	}
	for _, name := range k.chosen {
		k.usable[name].addTo(d, s.Operations[0].base)
	}
}

func (c *credential) addTo(d *draft.Draft, base string) {
	switch c.kind {
	case byBearer:
		d.UseBearer()
	case byBasic:
		d.UseBasic()
	case byHeader:
		value := d.Variable(c.name, "the "+c.name+" header")
		if c.prefix != "" {
			value = c.prefix + d.Variable("TOKEN", "the "+c.name+" header, after "+strings.TrimSpace(c.prefix))
		}
		d.Headers = scenario.OverrideHeaders(d.Headers, []scenario.Header{{Name: c.name, Value: value}})
	case byClientCredentials, byPassword:
		oauth2 := &draft.OAuth2{
			TokenURL: d.Variable("TOKEN_URL", "the OAuth2 token endpoint that goes with TARGET"),
			ClientID: d.Variable("CLIENT_ID", "the OAuth2 client; any text if the service has no clients"), Scopes: c.scopes,
		}
		if strings.HasPrefix(c.tokenPath, "/") {
			oauth2.TokenURL = d.ExactVariable("TARGET", "") + c.tokenPath
		} else if c.tokenPath != "" {
			oauth2.TokenURL = d.ExactVariable("TARGET", "") + path.Join("/", base, c.tokenPath)
		}
		if c.kind == byPassword {
			oauth2.Username, oauth2.Password = d.Variable("OAUTH_USER", "the user who logs in"), d.Variable("OAUTH_PASSWORD", "that user's password")
		} else {
			oauth2.ClientSecret = d.Variable("CLIENT_SECRET", "that client's secret")
		}
		d.Auth = draft.Auth{OAuth2: oauth2}
	}
}
