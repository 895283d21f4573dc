package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// ParseHeader reads an argument of -H: "Name: value", or "Name;" for an empty
// value. "Name:" gives an empty value too.
func ParseHeader(line string) (Header, error) {
	name, content, found := strings.Cut(line, ":")
	if !found {
		if name, found = strings.CutSuffix(strings.TrimSpace(line), ";"); !found {
			// The line is not quoted: without its colon it may be a bare token.
			return Header{}, errors.New(`a header has no colon: write it as "Name: value"`)
		}
	}
	header := Header{strings.TrimSpace(name), strings.Trim(content, " \t")}
	if err := header.validate(); err != nil {
		return Header{}, err
	}
	return header, nil
}

func (h Header) validate() error {
	if !isToken(h.Name) {
		return errors.New(`a header's name is empty, or holds a space or punctuation: write it as "Name: value"`)
	}
	if hasControl(h.Value) {
		return fmt.Errorf("the value of the header %s holds a line break or another control character", h.Name)
	}
	return nil
}

var methodShape = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// IsMethod reports whether text can be an HTTP method.
func IsMethod(text string) bool { return methodShape.MatchString(text) }

// isToken reports whether text can be a header's name.
func isToken(text string) bool { return httpguts.ValidHeaderFieldName(text) }

func hasControl(text string) bool { return !httpguts.ValidHeaderFieldValue(text) }
