package tours

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/chokepoint/chokepoint/internal/lab/tours/issuer"
)

// trustIssuer sets up the token check. With no issuer of the user's, this
// replica serves the built-in one.
func (s *Service) trustIssuer(ctx context.Context, c Config) error {
	checks := &oidc.Config{ClientID: c.Audience, SkipClientIDCheck: c.Audience == ""}
	if c.Issuer != "" {
		client := &http.Client{Timeout: dependencyTimeout}
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), c.Issuer)
		if err != nil {
			return fmt.Errorf("discover the issuer %s: %w", c.Issuer, err)
		}
		s.verifier = provider.Verifier(checks)
		return nil
	}

	seed, err := s.store.issuerSeed(ctx)
	if err != nil {
		return fmt.Errorf("read the issuer's key: %w", err)
	}
	builtIn, err := issuer.New(seed)
	if err != nil {
		return err
	}
	builtIn.Register(s.mux)
	// Each replica issues under its own address. Only they hold the key, so the
	// signature says all that the name would.
	checks.SkipIssuerCheck, checks.SupportedSigningAlgs = true, []string{issuer.Algorithm}
	s.verifier = oidc.NewVerifier("", &oidc.StaticKeySet{PublicKeys: []crypto.PublicKey{builtIn.PublicKey()}}, checks)
	return nil
}

// authenticate returns who sent r. Its errors quote nothing of the token.
func (s *Service) authenticate(r *http.Request) (subject string, err error) {
	if s.verifier == nil {
		return "anonymous", nil
	}
	scheme, raw, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", errors.New("send an OAuth2 token as Authorization: Bearer")
	}
	token, err := s.verifier.Verify(r.Context(), raw)
	var expired *oidc.TokenExpiredError
	switch {
	case errors.As(err, &expired):
		return "", errors.New("the token has expired; get a new one")
	case err != nil:
		return "", errors.New("the token is not one that the trusted issuer signed for this audience")
	}
	return token.Subject, nil
}
