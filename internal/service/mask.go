package service

import (
	"bytes"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

const mask = "***"

// Masker is a writer that replaces secrets, also one that is split between two
// writes: it holds back an ending that could be the start of one, until Flush.
type Masker struct {
	to      io.Writer
	secrets [][]byte // longest first, since one may contain another
	starts  [256]bool

	mu   sync.Mutex
	held []byte
}

// NewMasker masks each secret as it is, and as URLs spell it.
func NewMasker(to io.Writer, secrets []string) *Masker {
	m := &Masker{to: to}
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		for _, form := range []string{secret, url.QueryEscape(secret), url.User(secret).String()} {
			m.secrets = append(m.secrets, []byte(form))
			m.starts[form[0]] = true
		}
	}
	slices.SortFunc(m.secrets, func(a, b []byte) int { return len(b) - len(a) })
	return m
}

func (m *Masker) Write(p []byte) (int, error) { return len(p), m.pass(p, false) }

// Flush writes what was held back.
func (m *Masker) Flush() error { return m.pass(nil, true) }

func (m *Masker) pass(p []byte, last bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	rest := append(m.held, p...)
	out := make([]byte, 0, len(rest))
	for len(rest) > 0 {
		length, undecided := m.match(rest, last)
		if undecided {
			break
		}
		if length > 0 {
			out, rest = append(out, mask...), rest[length:]
		} else {
			out, rest = append(out, rest[0]), rest[1:]
		}
	}
	m.held = bytes.Clone(rest)
	_, err := m.to.Write(out)
	return err
}

// match returns the length of the secret that text starts with, if any.
func (m *Masker) match(text []byte, last bool) (length int, undecided bool) {
	if !m.starts[text[0]] {
		return 0, false
	}
	for _, secret := range m.secrets {
		if bytes.HasPrefix(text, secret) {
			return len(secret), false
		}
		if !last && bytes.HasPrefix(secret, text) {
			return 0, true
		}
	}
	return 0, false
}

// writtenPassword finds a password in a URL's user info, or in a password= pair.
var writtenPassword = regexp.MustCompile(`(?i)://[^:/@\s]*:([^/\s]*)@|password\s*=\s*(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s&'"]+))`)

// WrittenPasswords returns the passwords that can be recognised in a DSN, a
// command or any other text, as they are written there.
func WrittenPasswords(text string) (passwords []string) {
	for _, match := range writtenPassword.FindAllStringSubmatch(text, -1) {
		passwords = append(passwords, strings.Join(match[1:], ""))
	}
	return passwords
}

// Passwords returns a DSN's password, both as it is written and as it is meant.
func Passwords(dsn string) []string {
	passwords := WrittenPasswords(dsn)
	if config, err := pgconn.ParseConfig(dsn); err == nil {
		passwords = append(passwords, config.Password)
	}
	return passwords
}

// secretName matches the names of variables that by custom hold a secret.
var secretName = regexp.MustCompile(`(?i)(PASSWORD|PASSWD|SECRET|TOKEN|API_?KEY)$`)

func (c Config) secrets() []string {
	secrets := slices.Concat(c.Secrets, Passwords(c.DatabaseURL))
	for name, value := range c.Env {
		if secretName.MatchString(name) {
			secrets = append(secrets, value)
		} else if writtenPassword.MatchString(value) {
			secrets = append(secrets, Passwords(value)...)
		}
	}
	return secrets
}
