package scenario

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// FromURL returns a scenario of one GET request. The path and the query may
// hold templates, and a user and password become basic authentication.
func FromURL(rawURL string) (*Scenario, error) {
	address, err := splitURL(strings.TrimSpace(rawURL))
	if err != nil {
		return nil, err
	}
	return &Scenario{
		Target:   address.origin,
		Auth:     Auth{Basic: address.basic},
		Requests: []Request{getRequest(address.path)},
	}, nil
}

func getRequest(path string) Request {
	return Request{Name: requestName("GET", path), Method: "GET", Path: path, Weight: 1}
}

// SetMethod changes the method, and with it a name that was made from it.
func (r *Request) SetMethod(method string) {
	if rest, ok := strings.CutPrefix(r.Name, r.Method+" /"); ok {
		r.Name = method + " /" + rest
	}
	r.Method = method
}

var pathParameter = regexp.MustCompile(`;[^/=]*=[^/]*`)

// requestName leaves out the query and the likes of ;jsessionid=…, where keys
// and tokens travel.
func requestName(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	return method + " " + pathParameter.ReplaceAllString(path, "")
}

type targetURL struct {
	origin string // scheme://host[:port]
	path   string // from "/", with the query
	basic  *Basic
}

var scheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// splitURL parses only the origin with net/url, which would escape the braces
// of templates. Its errors never quote the URL: in a wrong one, there is no
// telling which part is the password.
func splitURL(raw string) (targetURL, error) {
	const example = "as in http://localhost:8080/orders"
	match := scheme.FindStringSubmatch(raw)
	if match == nil {
		return targetURL{}, errors.New("the URL must start with http:// or https://, " + example)
	}
	protocol, rest := strings.ToLower(match[1]), raw[len(match[0]):]
	if protocol != "http" && protocol != "https" {
		return targetURL{}, fmt.Errorf("the URL's scheme is %s, but must be http or https, %s", protocol, example)
	}
	authority, path := rest, ""
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority, path = rest[:end], rest[end:]
	}
	if strings.Contains(authority, "{{") {
		return targetURL{}, errors.New("the URL has a {{template}} in its host: they work in the path and the query")
	}
	parsed, err := url.Parse(protocol + "://" + authority)
	if err != nil {
		return targetURL{}, errors.New("the URL's host or port is not valid, " +
			"or its password has special characters that are not percent-encoded; write it " + example)
	}
	host := parsed.Host
	if parsed.Hostname() == "" {
		if parsed.Port() == "" {
			return targetURL{}, errors.New("the URL has no host; write it " + example)
		}
		host = loopback + host
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return targetURL{}, errors.New("the URL's port must be from 1 to 65535")
	}
	address := targetURL{origin: protocol + "://" + strings.TrimSuffix(host, ":"), path: wirePath(path)}
	if parsed.User != nil {
		password, _ := parsed.User.Password()
		address.basic = &Basic{parsed.User.Username(), password}
	}
	return address, nil
}

// wirePath makes a typed path fit a request line: it starts with a slash, has no
// fragment, and has its spaces and non-ASCII bytes percent-encoded.
func wirePath(path string) string {
	path, _, _ = strings.Cut(path, "#")
	var out strings.Builder
	if !strings.HasPrefix(path, "/") {
		out.WriteByte('/')
	}
	end := 0
	for _, span := range append(placeholders(path), []int{len(path), len(path)}) {
		out.WriteString(PercentEncode(path[end:span[0]]) + path[span[0]:span[1]])
		end = span[1]
	}
	return out.String()
}

// PercentEncode encodes the bytes that a request line cannot hold, and no others.
func PercentEncode(path string) string {
	var out strings.Builder
	for _, b := range []byte(path) {
		if b <= ' ' || b >= 0x7f {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

const loopback = "127.0.0.1"

// ListenAddress completes an address to listen on. Without a host, as in
// ":6433" or "6433", it is loopback.
func ListenAddress(address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsAny(host, "/@ ") {
		return "", errors.New("expected an address to listen on, such as :6433 or 127.0.0.1:6433, with a port up to 65535")
	}
	if host == "" {
		host = loopback
	}
	return net.JoinHostPort(host, port), nil
}
