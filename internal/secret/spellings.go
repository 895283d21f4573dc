package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
)

const (
	// Below these lengths, a secret's base64 or one of its lines is met by chance.
	minEncodedBytes = 6
	minLineBytes    = 16
)

var (
	needsNoEscape = regexp.MustCompile(`^[\w.-]*$`)
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
	// JavaScript's encodeURIComponent leaves these alone, and Python's quote a slash.
	javaScriptSafe = strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")
	singleQuoted   = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

// spellings returns the ways in which a program may print a secret. One that
// was written percent-encoded is also looked for decoded.
func spellings(secret string) []string {
	forms := encodings(secret)
	// Python and Node read a header's bytes as Latin-1.
	if misread, err := charmap.ISO8859_1.NewDecoder().String(secret); err == nil && misread != secret {
		forms = append(forms, encodings(misread)...)
	}
	for _, decode := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
		if decoded, err := decode(secret); err == nil && decoded != secret {
			forms = append(forms, encodings(decoded)...)
		}
	}
	// A logger may put its prefix before each line of a PEM key.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); line != secret && len(line) >= minLineBytes {
			forms = append(forms, line)
		}
	}
	return forms
}

func encodings(text string) []string {
	forms := []string{text}
	if len(text) >= minEncodedBytes {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(text)), base64.RawURLEncoding.EncodeToString([]byte(text)))
	}
	if needsNoEscape.MatchString(text) {
		return forms
	}
	query := url.QueryEscape(text)
	component := strings.ReplaceAll(query, "+", "%20")
	for _, form := range []string{
		query, component, javaScriptSafe.Replace(component), strings.ReplaceAll(component, "%2F", "/"),
		url.PathEscape(text), url.User(text).String(), url.QueryEscape(query),
	} {
		forms = append(forms, form, percentEscape.ReplaceAllStringFunc(form, strings.ToLower))
	}
	marshalled, _ := json.Marshal(text) // a string always marshals
	quoted := inner(strconv.Quote(text))
	ascii := asciiJSON(quoted)
	return append(forms, inner(string(marshalled)), quoted, inner(strconv.Quote(quoted)), ascii, strings.ReplaceAll(ascii, "/", `\/`),
		singleQuoted.Replace(text), html.EscapeString(text),
		hexEscaped(text, `\x%02X`, `"\`), hexEscaped(text, `\x%02x`, ""), hexEscaped(singleQuoted.Replace(text), `\x%02x`, ""))
}

func inner(quoted string) string { return quoted[1 : len(quoted)-1] }

// asciiJSON escapes as Python and PHP do.
func asciiJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit > unicode.MaxASCII {
			fmt.Fprintf(&out, `\u%04x`, unit)
		} else {
			out.WriteByte(byte(unit))
		}
	}
	return out.String()
}

// hexEscaped escapes as nginx does, and Python for bytes.
func hexEscaped(text, format, also string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte(also, c) >= 0 || c < ' ' || c > '~' {
			fmt.Fprintf(&out, format, c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
