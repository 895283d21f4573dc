package anonymize

import (
	"regexp"
	"strings"
)

var (
	linkPassword  = regexp.MustCompile(`(://[^/\s:@]*:)([^/\s]+)@`)
	linkParameter = regexp.MustCompile(`[?&;#]([\w.-]+)=([^&;#?\s"'<>]+)`)
)

// scrubLink replaces the credentials in a link or a connection string.
func (a *Anonymizer) scrubLink(text string) string {
	if !strings.ContainsAny(text, "@=") {
		return text
	}
	text = linkPassword.ReplaceAllStringFunc(text, func(match string) string {
		groups := linkPassword.FindStringSubmatch(match)
		return groups[1] + a.fakes.replace(secret, groups[2]) + "@"
	})
	return linkParameter.ReplaceAllStringFunc(text, func(match string) string {
		groups := linkParameter.FindStringSubmatch(match)
		name, value := groups[1], groups[2]
		if a.kindOfField(name, "") != secret || placeholder.MatchString(value) {
			return match
		}
		return strings.TrimSuffix(match, value) + a.fakes.replace(secret, value)
	})
}
