package token

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// fetchTimeout bounds one attempt to get a token.
const fetchTimeout = 10 * time.Second

// standardCode matches the error codes of OAuth2, such as invalid_client.
var standardCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access|server|temporarily)_[a-z_]+$`)

// grant asks the token endpoint. The keeper makes one call at a time.
type grant struct {
	client   *http.Client
	endpoint string // without user info or query, for messages
	// first serves the password grant too, since it alone takes further
	// parameters, such as the audience.
	first        *clientcredentials.Config
	refresh      *oauth2.Config
	refreshToken string
}

// NewKeeper returns a keeper that has no token yet.
func NewKeeper(auth scenario.OAuth2, transport http.RoundTripper) (*Keeper, error) {
	u, err := url.Parse(auth.TokenURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("auth.oauth2.token_url must be an http:// or https:// URL")
	}
	params := url.Values{}
	if auth.Audience != "" {
		params.Set("audience", auth.Audience)
	}
	if auth.Username != "" {
		params.Set("grant_type", "password")
		params.Set("username", auth.Username)
		params.Set("password", auth.Password)
	}
	style := oauth2.AuthStyleAutoDetect
	if auth.ClientSecret == "" {
		style = oauth2.AuthStyleInParams // a public client only names itself
	}
	return &Keeper{flight: make(chan struct{}, 1), grant: &grant{
		client:   &http.Client{Transport: transport},
		endpoint: u.Scheme + "://" + u.Host + u.EscapedPath(),
		first: &clientcredentials.Config{
			ClientID: auth.ClientID, ClientSecret: auth.ClientSecret, TokenURL: auth.TokenURL,
			Scopes: auth.Scopes, EndpointParams: params, AuthStyle: style,
		},
		refresh: &oauth2.Config{
			ClientID: auth.ClientID, ClientSecret: auth.ClientSecret,
			Endpoint: oauth2.Endpoint{TokenURL: auth.TokenURL, AuthStyle: style},
		},
	}}, nil
}

func (g *grant) fetch(ctx context.Context) (accessToken string, life time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, g.client), fetchTimeout)
	defer cancel()
	var t *oauth2.Token
	if g.refreshToken != "" {
		// A session that has ended is no failure: the first grant opens another.
		t, _ = g.refresh.TokenSource(ctx, &oauth2.Token{RefreshToken: g.refreshToken}).Token()
	}
	if t == nil {
		if t, err = g.first.Token(ctx); err != nil {
			return "", 0, g.explain(err)
		}
	}
	if !httpguts.ValidHeaderFieldValue(t.AccessToken) {
		return "", 0, fmt.Errorf("%w from %s: its access_token holds a control character", ErrUnavailable, g.endpoint)
	}
	g.refreshToken = t.RefreshToken
	if t.Expiry.IsZero() {
		return t.AccessToken, forever, nil
	}
	return t.AccessToken, time.Until(t.Expiry), nil
}

// explain quotes nothing of the endpoint's reply but a standard code, since the
// rest may echo the credentials.
func (g *grant) explain(err error) error {
	cause := "its reply holds no access_token; check token_url"
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		cause = fmt.Sprintf("it answered %d", refusal.Response.StatusCode)
		if standardCode.MatchString(refusal.ErrorCode) {
			cause += " " + refusal.ErrorCode
		}
		cause += "; check the credentials under auth.oauth2"
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		cause = failure.Err.Error() + "; check token_url"
	}
	return fmt.Errorf("%w from %s: %s", ErrUnavailable, g.endpoint, cause)
}
