package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// minBytes keeps a value such as "1" from being masked wherever it occurs.
	minBytes = 4
	// minCookieBytes does the same for a cookie such as theme=dark.
	minCookieBytes = 6
)

var (
	setting = regexp.MustCompile(`^(?i:true|false|none|null|enabled|disabled|required|optional)$`)
	keyLike = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
)

// Found gathers the secrets in requests, replies and environments.
type Found []string

// Add adds a secret, unless it would be met everywhere by chance.
func (f *Found) Add(value string) {
	if value = strings.TrimSpace(value); len(value) >= minBytes && !setting.MatchString(value) {
		*f = append(*f, value)
	}
}

// Named adds a value whose name marks it as a secret.
func (f *Found) Named(name, value string) {
	if IsName(name) {
		f.addAlsoWithoutScheme(value)
	}
}

func (f *Found) addAlsoWithoutScheme(value string) {
	f.Add(value)
	if scheme := Scheme.FindString(value); scheme != "" {
		f.Add(value[len(scheme):])
	}
}

// Text adds the secrets in JSON, XML, a form, a URL or a connection string.
func (f *Found) Text(text string) {
	names := nameMemo{}
	named := func(name, value string) {
		if len(value) >= minBytes && names.isName(name) {
			f.addAlsoWithoutScheme(value)
		}
	}
	jsonFields(text, func(name, quoted string) {
		named(name, strings.Trim(quoted, `"`))
		if (strings.Contains(quoted, `\`) || !utf8.ValidString(quoted)) && names.isName(name) {
			var value string
			if json.Unmarshal([]byte(quoted), &value) == nil {
				named(name, value)
			}
		}
	})
	formFields(text, named)
	xmlFields(text, named)
	for _, password := range Passwords(text) {
		f.Add(password)
	}
}

// Random adds what looks like a generated key, whatever its name: a long run
// of letters mixed with digits.
func (f *Found) Random(text string) {
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	for _, run := range keyLike.FindAllString(text, -1) {
		if strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != "" {
			f.Add(run)
		}
	}
}

// Header adds the secrets of a request's or a reply's header.
func (f *Found) Header(name, value string) {
	switch lower := strings.ToLower(name); {
	case lower == "set-cookie":
		value, _, _ = strings.Cut(value, ";")
		fallthrough
	case lower == "cookie":
		for pair := range strings.SplitSeq(value, ";") {
			name, content, _ := strings.Cut(pair, "=")
			if content = strings.Trim(content, `" `); len(content) >= minCookieBytes || IsName(name) {
				f.Add(content)
			}
		}
	case strings.HasSuffix(lower, "authorization"), Scheme.MatchString(value):
		credentials := value[strings.IndexByte(value, ' ')+1:]
		f.Add(credentials)
		if pair, err := base64.StdEncoding.DecodeString(credentials); err == nil {
			_, password, _ := strings.Cut(string(pair), ":")
			f.Add(password)
		}
	default:
		f.Named(name, value)
		f.Text(value)
	}
}
