package scenario

import (
	"encoding/json"
	"net/url"
	"strings"
)

// spelled gives a variable's content in the form that ${NAME:form} asks for.
func spelled(content, form string) string {
	switch form {
	case "url":
		return strings.ReplaceAll(url.QueryEscape(content), "+", "%20")
	case "json":
		quoted, _ := json.Marshal(content) // a string always encodes
		return string(quoted[1 : len(quoted)-1])
	case "origin":
		if !strings.Contains(content, "://") {
			content = "http://" + content
		}
		if parsed, err := url.Parse(strings.TrimSpace(content)); err == nil {
			return parsed.Scheme + "://" + parsed.Host
		}
	}
	return content
}
