package secret

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
)

const (
	// maxTokenBytes bounds what is held back in wait for the end of a line.
	maxTokenBytes = 16 << 10
	maxNameBytes  = 64
)

// Masker is a writer that replaces secrets, also one that is split between two
// writes: it holds back an ending that could be the start of one, until Flush.
//
// Tokens that a run is given on the way are in no list. They are masked where
// they are JWTs, or follow "Bearer" or a secret's name.
type Masker struct {
	to     io.Writer
	forms  []string // sorted, since a data file may hold a token for each of a million users
	starts [256]bool

	mu     sync.Mutex
	held   []byte
	recent []byte // the end of what was written, for the name before a value
	names  nameMemo
}

// NewMasker masks each secret as it is, and as URLs, JSON and logs spell it.
func NewMasker(to io.Writer, secrets []string) *Masker {
	m := &Masker{to: to, names: nameMemo{}}
	for _, secret := range secrets {
		for _, form := range spellings(secret) {
			if strings.TrimSpace(form) != "" {
				m.forms, m.starts[form[0]] = append(m.forms, form), true
			}
		}
	}
	slices.Sort(m.forms)
	m.forms = slices.Compact(m.forms)
	return m
}

// Masked returns text without the secrets.
func Masked(text string, secrets []string) string { return Masking(secrets)(text) }

// Masking returns Masked for several texts, one at a time, and spells the secrets once.
func Masking(secrets []string) func(text string) string {
	var out strings.Builder
	m := NewMasker(&out, secrets)
	return func(text string) string {
		out.Reset()
		m.recent = nil
		_ = m.pass([]byte(text), true) // a Builder cannot fail
		return out.String()
	}
}

func (m *Masker) Write(p []byte) (int, error) { return len(p), m.pass(p, false) }

// Flush writes what was held back.
func (m *Masker) Flush() error { return m.pass(nil, true) }

func (m *Masker) pass(p []byte, last bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	rest := append(m.held, p...)
	out := append(make([]byte, 0, len(m.recent)+len(rest)), m.recent...)
	for len(rest) > 0 {
		start, end, open := m.unlisted(out, rest)
		length, mayGrow := m.listed(rest)
		if !last && (open || mayGrow) {
			break
		}
		if length > 0 && (start > 0 || length > end) {
			start, end = 0, length
		}
		if end == 0 {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		// A listed secret may go on past what ends a token, such as a space.
		length, _ = m.listed(rest[start:])
		out, rest = append(append(out, rest[:start]...), Mask...), rest[max(end, start+length):]
	}
	_, err := m.to.Write(out[len(m.recent):])
	m.held, m.recent = bytes.Clone(rest), bytes.Clone(out[max(0, len(out)-maxNameBytes):])
	return err
}

// listed returns the length of the longest secret that text starts with, and
// whether more text could complete a longer one.
func (m *Masker) listed(text []byte) (length int, mayGrow bool) {
	if !m.starts[text[0]] {
		return 0, false
	}
	forms := m.forms
	for i, c := range text {
		forms = forms[sort.Search(len(forms), func(j int) bool { return forms[j][i] >= c }):]
		forms = forms[:sort.Search(len(forms), func(j int) bool { return forms[j][i] > c })]
		if len(forms) > 0 && len(forms[0]) == i+1 {
			length, forms = i+1, forms[1:]
		}
		if len(forms) == 0 {
			return length, false
		}
	}
	return length, true
}

const token = `[\w.~+/%=|:-]`

var (
	leadingJWT = regexp.MustCompile(`^(` + JWT.String() + `)`)
	// A value after a name may be a list of cookies.
	afterName   = regexp.MustCompile(`^(?i)[:= ]>?[ "'\\\[]{0,5}(?:` + schemes + ` )?(` + token + `{8,}(?:; ?[\w.-]+=` + token + `+)*)`)
	nameEndings = `"'\] `
)

// unlisted finds a token at the start of text by its shape, or by what was
// written before it. Open means that the rest of the line must decide.
func (m *Masker) unlisted(before, text []byte) (start, end int, open bool) {
	var pattern *regexp.Regexp
	switch c := text[0]; {
	case c == JWTStart[0] && strings.HasPrefix(JWTStart, string(text[:min(len(text), len(JWTStart))])):
		pattern = leadingJWT
	case c == ' ' && bytes.HasSuffix(before, []byte("Bearer")), (c == ':' || c == '=') && m.endsInName(before):
		pattern = afterName
	default:
		return 0, 0, false
	}
	line := text[:min(len(text), maxTokenBytes)]
	open = len(line) < maxTokenBytes && !bytes.ContainsAny(line, "\r\n")
	match := pattern.FindSubmatchIndex(line)
	// "invalid token: malformed" names none.
	if match == nil || pattern == afterName && !bytes.ContainsAny(line[match[2]+1:match[3]], "0123456789=ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return 0, 0, open
	}
	return match[2], match[3], open
}

func (m *Masker) endsInName(text []byte) bool {
	text = bytes.TrimRight(text[max(0, len(text)-maxNameBytes):], nameEndings)
	name := text[bytes.LastIndexFunc(text, func(r rune) bool { return r != '_' && r != '-' && (r|' ' < 'a' || r|' ' > 'z') })+1:]
	// A bare "key" is a cache's or a table's in most logs.
	return m.names.isName(string(name)) && Words(string(name)) != "key"
}
