// Package secret owns what counts as a secret: its names, its shapes, the
// spellings that it is logged in, and its masking. It imports no other part of
// the tool.
package secret

import (
	"regexp"
	"strings"
)

// Mask stands where a secret was.
const Mask = "***"

// The patterns for names read them as Words joins them.
const (
	// sure goes by how a name ends, so that token_url and page_token are none.
	sure = `(^|_)(pwd|auth|authorization|cookie|bearer|jwt|sid|sig|signature|session|session_?id)$|` +
		`(password|passwd|secret|credentials?|(api|access|secret|private|subscription)_?key)$|` +
		`(^|(access|auth|api|refresh|id|bearer|session|private|security|csrf|xsrf)_?|^x_.*)token$`
	likely = `token($|[^s])|secret|passw|passphrase|kennwort|session|sessid|csrf|xsrf|signature|credential|jwt|cookie|authorization|` +
		`(^|(api|access|private|subscription|auth|functions|client|licen[cs]e|app|master|signing|encryption)_?)keys?$|api_?key|` +
		`(^|_)(auth|authentication|sig|sid|pwd|otp|pass)(_|$)|(^|_)(pw|pin|cvv|cvc|salt|hmac)$`
	// describing names say something about a secret, and do not hold it.
	describing = `^access_control_|_(type|url|uri|endpoint|host|domain|file|path|dir|name|provider|method|mode|store|driver|` +
		`algorithm|issuer|audience|enabled|required|secure|ttl|timeout|lifetime|expiry|seconds|length|count|date|at)$`
)

var (
	sureName       = regexp.MustCompile(sure)
	likelyName     = regexp.MustCompile(sure + "|" + likely)
	describingName = regexp.MustCompile(describing)
	wordStart      = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	notLetters     = regexp.MustCompile(`[^\pL\pM]+`)
)

// Words spells a name in snake_case, without digits: X-Api-Key2 gives x_api_key.
func Words(name string) string {
	name = strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
	return strings.Trim(notLetters.ReplaceAllString(name, "_"), "_")
}

// IsName reports whether a header, field or variable of this name may hold a
// secret. It errs towards yes, which costs no more than a masked value.
func IsName(name string) bool {
	name = Words(name)
	return likelyName.MatchString(name) && !describingName.MatchString(name)
}

// nameMemo remembers what IsName said, which is too slow for each field of a large text.
type nameMemo map[string]bool

const maxNames = 4096

func (m nameMemo) isName(name string) bool {
	// Ids that serve as keys would never come again. Digits are all alike to
	// Words, and hexadecimal spells no secret's name.
	shape, hexadecimal := make([]byte, 0, maxNameBytes), true
	for _, c := range []byte(name) {
		if isDigit[c] {
			c = '0'
		}
		shape, hexadecimal = append(shape, c), hexadecimal && c|' ' <= 'f'
	}
	if hexadecimal {
		return false
	}
	named, known := m[string(shape)]
	if !known {
		if len(m) == maxNames {
			clear(m)
		}
		named = IsName(name)
		m[string(shape)] = named
	}
	return named
}

// IsSureName is the part of IsName that is sure enough to stop a command.
func IsSureName(name string) bool { return sureName.MatchString(Words(name)) && IsName(name) }

// JWTStart is how every JSON Web Token starts.
const JWTStart = "eyJ"

var (
	// JWT finds a JSON Web Token, signed or encrypted.
	JWT = regexp.MustCompile(JWTStart + `[\w-]{5,}\.[\w-]*\.[\w-]*(\.[\w-]+\.[\w-]+)?`)
	// Scheme matches the word before the credentials of a header, as in "Bearer ".
	Scheme = regexp.MustCompile(`(?i)^` + schemes + ` +`)
)

const schemes = `(?:bearer|basic|token|apikey|dpop|jwt)`

// writtenPassword matches a password in a URL's user info, or in a password= pair.
var writtenPassword = regexp.MustCompile(`^(?i)(?:://[^:/@\s]*:([^/\s]*)@|password\s*=\s*(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s&'"]+)))`)

// Passwords returns those that can be recognised in a DSN, a command or any
// other text, as they are written there.
func Passwords(text string) (passwords []string) {
	for at := 0; at < len(text); at++ {
		if c := text[at]; c != ':' && c|' ' != 'p' || !mayStartPassword(text[at:]) {
			continue
		}
		match := writtenPassword.FindStringSubmatch(text[at:])
		if match == nil {
			continue
		}
		at += len(match[0]) - 1
		passwords = append(passwords, strings.Join(match[1:], ""))
		// A semicolon ends a value for Npgsql, and is part of it for libpq.
		if password, _, found := strings.Cut(match[4], ";"); found {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

// mayStartPassword spares most of a large text the regular expression.
func mayStartPassword(text string) bool {
	if rest, isURL := strings.CutPrefix(text, "://"); isURL {
		authority, _, _ := strings.Cut(rest, "/")
		return strings.Contains(authority, "@")
	}
	const name = "password"
	return len(text) > len(name) && text[1]|' ' == name[1] && strings.EqualFold(text[:len(name)], name)
}
