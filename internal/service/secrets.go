package service

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Secrets lists those that a scenario is known to hold, which must not show in
// a child's output.
func Secrets(s *scenario.Scenario) []string {
	secrets := slices.Concat(Passwords(s.Database), Passwords(s.ServiceDatabase()), []string{s.Auth.Bearer})
	if basic := s.Auth.Basic; basic != nil {
		secrets = append(secrets, basic.Password)
	}
	if oauth := s.Auth.OAuth2; oauth != nil {
		secrets = append(secrets, oauth.ClientSecret, oauth.Password)
	}
	return secrets
}
