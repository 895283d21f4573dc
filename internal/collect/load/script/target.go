package script

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// target is what one replica adds to a request.
type target struct {
	host          string
	basePath      string
	authorization string // empty if there is none, or if it comes from OAuth2
}

// ParseTarget checks a base URL. Its errors quote no password.
func ParseTarget(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the target is not an http:// or https:// URL; write it like http://localhost:8080")
	}
	if port := u.Port(); port != "" {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, fmt.Errorf("the target's port %s is not from 1 to 65535", port)
		}
	}
	if u.RawQuery != "" {
		return nil, errors.New("the target has a query; move it to the request's path")
	}
	if u.Host, err = httpguts.PunycodeHostPort(u.Host); err != nil {
		return nil, fmt.Errorf("the target's host is not a valid name: %w", err)
	}
	return u, nil
}

func newTarget(u *url.URL, auth scenario.Auth) (target, error) {
	t := target{host: u.Host, basePath: strings.TrimSuffix(u.EscapedPath(), "/")}
	switch {
	case auth.OAuth2 != nil:
	case auth.Bearer != "":
		t.authorization = "Bearer " + strings.TrimSpace(auth.Bearer)
		if !httpguts.ValidHeaderFieldValue(t.authorization) {
			return t, errors.New("auth.bearer holds a line break or control character; remove it")
		}
	case auth.Basic != nil:
		t.authorization = basic(auth.Basic.Username, auth.Basic.Password)
	case u.User != nil:
		password, _ := u.User.Password()
		t.authorization = basic(u.User.Username(), password)
	}
	return t, nil
}

func basic(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}
