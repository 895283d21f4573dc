package distribute

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// filledIn stands for a part of a value that comes from elsewhere at run time.
const filledIn = "\x00"

var (
	// namedValue finds name=value, "name": "value", and a header on one line.
	namedValue = regexp.MustCompile(`([\w-]+)\s*=\s*('[^']*'|[^\s&;]*)|"([\w-]+)"\s*:\s*"([^"]*)"|^([\w-]+): (.*)`)
	urlSecret  = regexp.MustCompile(`://[^:/@\s]*:([^/\s]*)@`)
	captureKey = regexp.MustCompile(`^(setup|flow|flows\.requests)\.capture\b`)
	templated  = regexp.MustCompile(`\{\{[^{}]*\}\}`)
)

// refuseCredentials never quotes what it finds.
func refuseCredentials(path string, root *yaml.Node) error {
	for at, node := range scalars(root) {
		if holdsCredential(at, writtenPart(node.Value)) {
			return fmt.Errorf("%s:%d: %s holds a credential, which a ConfigMap would show to anyone who may read it; "+
				"write ${NAME} in its place, with no default, and the pods will read NAME from a Secret", path, node.Line, at)
		}
	}
	return nil
}

// writtenPart returns the text that the file itself gives away, defaults included.
func writtenPart(text string) string {
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		if _, fallback, _ := strings.Cut(strings.TrimSuffix(match, "}"), ":-"); fallback != "" {
			return fallback
		}
		if match == "$${" {
			return "${"
		}
		return filledIn
	})
	return templated.ReplaceAllString(text, filledIn)
}

func isLiteral(value string) bool {
	return strings.Trim(value, "' ") != "" && !strings.Contains(value, filledIn)
}

func holdsCredential(at, text string) bool {
	switch {
	case at == "auth.basic":
		_, password, _ := strings.Cut(text, ":")
		return isLiteral(password)
	case at == "cpu": // NODE=URL, which would be read as one named value
		_, endpoint, _ := strings.Cut(text, "=")
		return holdsCredential("url", endpoint)
	case captureKey.MatchString(at), at == "gauges.sql":
		return false // these name a value, and do not hold it
	case secret.IsSureName(lastKey(at)) && isLiteral(text), secret.JWT.MatchString(text):
		return true
	}
	for _, match := range urlSecret.FindAllStringSubmatch(text, -1) {
		if isLiteral(match[1]) {
			return true
		}
	}
	for _, match := range namedValue.FindAllStringSubmatch(text, -1) {
		if secret.IsSureName(match[1]+match[3]+match[5]) && isLiteral(match[2]+match[4]+match[6]) {
			return true
		}
	}
	return false
}
