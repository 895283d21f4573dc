package service

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// minVariableBytes keeps an ordinary ${TENANT} readable in a log.
const minVariableBytes = 8

// Secrets lists those that a scenario is known to hold, which must not show in
// a child's output.
func Secrets(s *scenario.Scenario) []string {
	found := secret.Found(slices.Concat(passwords(s.Database), passwords(s.ServiceDatabase()), []string{s.Auth.Bearer}))
	if basic := s.Auth.Basic; basic != nil {
		found = append(found, basicSecrets(basic.Username, basic.Password)...)
	}
	if oauth := s.Auth.OAuth2; oauth != nil {
		found = append(append(found, oauth.Password), basicSecrets(oauth.ClientID, oauth.ClientSecret)...)
		found.Text(oauth.TokenURL)
	}
	if target, err := url.Parse(s.Target); err == nil && target.User != nil {
		password, _ := target.User.Password()
		found = append(found, basicSecrets(target.User.Username(), password)...)
	}
	for _, gauge := range s.Gauges {
		found.Text(gauge.URL)
	}
	for _, other := range s.OtherDatabases {
		found = append(found, passwords(other.DSN)...)
	}
	for _, pooler := range s.Poolers {
		found = append(found, passwords(pooler)...)
	}
	for _, tap := range s.Taps() {
		found = append(found, passwords(tap.Upstream)...)
	}
	for _, source := range s.CPU {
		found.Text(source.URL)
	}
	if s.Service != nil {
		found.Text(s.Service.Command)
		found.Text(s.Service.Ready)
		found = append(found, environmentSecrets(s.Service.Env)...)
	}
	for name, value := range s.Variables {
		found.Named(name, value)
	}
	sent := requestSecrets(s)
	found = append(found, columnSecrets(s.Data, sent)...)
	for _, variant := range s.Variants {
		found = append(append(found, environmentSecrets(variant.Env)...), columnSecrets(variant.Data, sent)...)
	}
	return append(found, sent...)
}

func basicSecrets(user, password string) []string {
	return []string{password, base64.StdEncoding.EncodeToString([]byte(user + ":" + password))}
}

// passwords returns a DSN's password, both as it is written and as it is meant.
func passwords(database string) []string {
	found := append(secret.Passwords(database), dsn.Value(database, "password"))
	if config, err := dsn.Config(database); err == nil {
		found = append(found, config.Password) // which may come from libpq's variables or files
	}
	return found
}

// requestSecrets returns them as templates, which may name a column of the data.
func requestSecrets(s *scenario.Scenario) (found secret.Found) {
	for _, r := range slices.Concat(s.Setup, s.Requests) {
		found.Text(r.Path)
		found.Text(r.BodyText())
		_, query, _ := strings.Cut(r.Path, "?")
		found.Random(query)
		texts := []string{query}
		for _, h := range r.Headers {
			found.Header(h.Name, h.Value)
			found.Random(h.Value)
			texts = append(texts, h.Value)
		}
		// What is kept out of the file is likely to be a secret, whatever its name.
		for _, value := range s.Variables {
			if len(value) >= minVariableBytes && strings.Contains(strings.Join(texts, "\n"), template.Escape(value)) {
				found.Add(value)
			}
		}
	}
	return found
}

var placeholder = regexp.MustCompile(`\{\{([^{}]+)\}\}`)

// columnSecrets returns the columns that are named like a secret, or sent as one.
func columnSecrets(data *scenario.Data, sent []string) (found secret.Found) {
	if data == nil {
		return nil
	}
	used := map[string]bool{}
	for _, match := range placeholder.FindAllStringSubmatch(strings.Join(sent, "\n"), -1) {
		used[template.Normalize(match[1])] = true
	}
	for i, column := range data.Columns {
		if used[template.Normalize(column)] || secret.IsName(column) && column != "key" {
			for row := range data.Rows.All() {
				found.Add(row[i])
			}
		}
	}
	return found
}

func environmentSecrets(env map[string]string) (found secret.Found) {
	for name, value := range env {
		// In a body, a tenant_key is none; in an environment, STRIPE_KEY is.
		if strings.HasSuffix(secret.Words(name), "_key") {
			found.Add(value)
		}
		found.Named(name, value)
		found.Text(value)
		found.Random(value)
		if len(secret.Passwords(value)) > 0 {
			found = append(found, passwords(value)...)
		}
	}
	return found
}

func (c Config) secrets() []string {
	return slices.Concat(c.Secrets, passwords(c.DatabaseURL), environmentSecrets(c.Env))
}
