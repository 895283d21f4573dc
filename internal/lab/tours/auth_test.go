package tours

import (
	"crypto/ed25519"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chokepoint/chokepoint/internal/lab/tours/issuer"
)

var smallTour = []byte(`{"name": "x", "stops": [{}]}`)

func clientToken(t *testing.T, url string) string {
	t.Helper()
	config := clientcredentials.Config{ClientID: issuer.ClientID, ClientSecret: issuer.ClientSecret, TokenURL: url + issuer.TokenPath}
	token, err := config.Token(t.Context())
	check(t, err)
	return token.AccessToken
}

func TestOneReplicasTokensAreGoodAtAnother(t *testing.T) {
	c := defaults(t)
	c.Auth = true
	first, second := replica(t, c), replica(t, c)
	config := oauth2.Config{
		ClientID: issuer.ClientID, ClientSecret: issuer.ClientSecret,
		Endpoint: oauth2.Endpoint{TokenURL: first + issuer.TokenPath, AuthStyle: oauth2.AuthStyleInParams},
	}
	users, err := config.PasswordCredentialsToken(t.Context(), issuer.Username, issuer.Password)
	check(t, err)
	for _, token := range []string{clientToken(t, first), users.AccessToken} {
		if status, reply := post(t, second, "T40", token, smallTour); status != http.StatusCreated {
			t.Errorf("got %d %s, want 201", status, reply)
		}
	}
	if n := count(t, connect(t, c.Database), "SELECT count(DISTINCT created_by) FROM tours"); n != 2 {
		t.Errorf("the tours have %d authors, want the client and the user", n)
	}

	if _, err := config.PasswordCredentialsToken(t.Context(), issuer.Username, "wrong"); err == nil || !strings.Contains(err.Error(), "invalid_grant") {
		t.Errorf("a wrong password got %v, want invalid_grant", err)
	}
	config.ClientSecret = "wrong"
	if _, err := config.PasswordCredentialsToken(t.Context(), issuer.Username, issuer.Password); err == nil || !strings.Contains(err.Error(), "invalid_client") {
		t.Errorf("a wrong secret got %v, want invalid_client", err)
	}
}

func TestTokensAreCheckedAgainstTheIssuersKeys(t *testing.T) {
	seed := issuer.NewSeed()
	outside, err := issuer.New(seed)
	check(t, err)
	mux := http.NewServeMux()
	outside.Register(mux)
	server := httptest.NewServer(mux)
	defer server.Close()

	c := defaults(t)
	c.Auth, c.Issuer, c.Audience = true, server.URL, issuer.Audience
	url := replica(t, c)

	sign := func(seed []byte, name, audience string, lifetime time.Duration) string {
		token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.RegisteredClaims{
			Issuer: name, Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(lifetime)),
		}).SignedString(ed25519.NewKeyFromSeed(seed))
		check(t, err)
		return token
	}
	for name, test := range map[string]struct {
		token  string
		status int
	}{
		"granted":          {clientToken(t, server.URL), 201},
		"signed alike":     {sign(seed, server.URL, issuer.Audience, time.Hour), 201},
		"none":             {"", 401},
		"not a token":      {"abc", 401},
		"expired":          {sign(seed, server.URL, issuer.Audience, -time.Hour), 401},
		"another key":      {sign(issuer.NewSeed(), server.URL, issuer.Audience, time.Hour), 401},
		"another issuer":   {sign(seed, server.URL+"/other", issuer.Audience, time.Hour), 401},
		"another audience": {sign(seed, server.URL, "billing", time.Hour), 401},
	} {
		if status, reply := post(t, url, "ACME", test.token, smallTour); status != test.status {
			t.Errorf("%s: got %d %s, want %d", name, status, reply, test.status)
		}
	}
}
