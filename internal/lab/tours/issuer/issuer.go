// Package issuer is the lab's OAuth2 server: the client-credentials and
// password grants, OpenID Connect discovery and a JWKS. Its credentials are
// published, so it protects nothing; it is there to put a real token check on
// the request's path. It keeps no state but its key.
package issuer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// The one client and the one user that the issuer knows, and the audience of
// its tokens.
const (
	ClientID     = "lab"
	ClientSecret = "lab-client"
	Username     = "dispatcher"
	Password     = "lab-user"
	Audience     = "tours"
)

// The issuer's endpoints.
const (
	TokenPath     = "/oauth/token"
	KeysPath      = "/.well-known/jwks.json"
	DiscoveryPath = "/.well-known/openid-configuration"
)

// Algorithm signs the tokens.
const Algorithm = "EdDSA"

const (
	lifetime     = 5 * time.Minute
	maxFormBytes = 16 << 10
)

// Issuer hands out tokens. Issuers made from the same seed sign alike.
type Issuer struct {
	key   ed25519.PrivateKey
	keyID string
}

// NewSeed returns the seed of a fresh key.
func NewSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // documented never to fail
	return seed
}

// New returns the issuer whose key grows from seed.
func New(seed []byte) (*Issuer, error) {
	if len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("the signing key has %d bytes, and needs %d", len(seed), ed25519.SeedSize)
	}
	i := &Issuer{key: ed25519.NewKeyFromSeed(seed)}
	digest := sha256.Sum256(i.PublicKey())
	i.keyID = hex.EncodeToString(digest[:8])
	return i, nil
}

// PublicKey returns the key that the JWKS publishes.
func (i *Issuer) PublicKey() ed25519.PublicKey { return i.key.Public().(ed25519.PublicKey) }

// Register adds the issuer's endpoints to mux.
func (i *Issuer) Register(mux *http.ServeMux) {
	mux.HandleFunc("POST "+TokenPath, i.token)
	mux.HandleFunc("GET "+KeysPath, i.keys)
	mux.HandleFunc("GET "+DiscoveryPath, i.discovery)
}

// address names the issuer as the client reached it, which is what discovery
// demands and which nobody knows before a port is picked.
func address(r *http.Request) string { return "http://" + r.Host }

func (i *Issuer) discovery(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, struct {
		Issuer     string   `json:"issuer"`
		Token      string   `json:"token_endpoint"`
		Keys       string   `json:"jwks_uri"`
		Grants     []string `json:"grant_types_supported"`
		Algorithms []string `json:"id_token_signing_alg_values_supported"`
	}{
		address(r), address(r) + TokenPath, address(r) + KeysPath,
		[]string{"client_credentials", "password"}, []string{Algorithm},
	})
}

func (i *Issuer) keys(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{
		{Key: i.PublicKey(), KeyID: i.keyID, Algorithm: Algorithm, Use: "sig"},
	}})
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if r.ParseForm() != nil {
		refuse(w, http.StatusBadRequest, "invalid_request", "the body must be a form")
		return
	}
	form := r.PostForm
	id, secret, inHeader := r.BasicAuth()
	if !inHeader {
		id, secret = form.Get("client_id"), form.Get("client_secret")
	}
	if id != ClientID || secret != ClientSecret {
		refuse(w, http.StatusUnauthorized, "invalid_client", "unknown client, or wrong secret")
		return
	}
	switch form.Get("grant_type") {
	case "client_credentials":
		i.grant(w, r, ClientID)
	case "password":
		if form.Get("username") != Username || form.Get("password") != Password {
			refuse(w, http.StatusBadRequest, "invalid_grant", "unknown user, or wrong password")
			return
		}
		i.grant(w, r, Username)
	default:
		refuse(w, http.StatusBadRequest, "unsupported_grant_type", "use client_credentials or password")
	}
}

func (i *Issuer) grant(w http.ResponseWriter, r *http.Request, subject string) {
	now := time.Now()
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.RegisteredClaims{
		Issuer:    address(r),
		Subject:   subject,
		Audience:  jwt.ClaimStrings{Audience},
		IssuedAt:  jwt.NewNumericDate(now),
		ExpiresAt: jwt.NewNumericDate(now.Add(lifetime)),
	})
	token.Header["kid"] = i.keyID
	signed, err := token.SignedString(i.key)
	if err != nil {
		refuse(w, http.StatusInternalServerError, "server_error", "the token could not be signed")
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	reply(w, http.StatusOK, struct {
		Token   string `json:"access_token"`
		Type    string `json:"token_type"`
		Seconds int    `json:"expires_in"`
	}{signed, "Bearer", int(lifetime.Seconds())})
}

func refuse(w http.ResponseWriter, status int, code, description string) {
	reply(w, status, struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}{code, description})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
