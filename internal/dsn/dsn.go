// Package dsn owns connection strings: libpq's URLs and key=value pairs (with
// what Prisma, node-postgres and pgx add to them), JDBC's, SQLAlchemy's and
// Npgsql's. It reads them for the tool's own connections, and points them
// elsewhere for a service. No error of its own quotes a value: nobody can tell
// which part of a malformed one is the password.
package dsn

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// ErrInvalid matches the error for a connection string that can't be read.
var ErrInvalid = errors.New("the database's connection string is not valid")

func invalid(why string) error {
	return fmt.Errorf("%w: %s; write it as postgres://user:password@host:5432/database, with special characters percent-encoded", ErrInvalid, why)
}

// form is a connection string in one driver's syntax.
type form interface {
	// keywords gives its meaning.
	keywords() keywords
	// redirect writes it with another server. With secure it requires TLS from
	// that, if there is a way to say so without having the certificate verified.
	redirect(host, port string, secure bool) string
}

// keywords holds values under libpq's names, or the server's for a setting.
// What only a driver knows stays under that driver's name.
type keywords map[string]string

// parameter is a name and its value, and both as they were written.
type parameter struct{ name, value, written string }

func parse(text string) (form, error) {
	bare := strings.TrimSpace(text)
	// Some readers of .env files, such as Docker's, leave the quotes on.
	if last := len(bare) - 1; last > 0 && bare[0] == bare[last] && (bare[0] == '"' || bare[0] == '\'') {
		return parse(bare[1:last])
	}
	if strings.ContainsRune(text, 0) {
		return nil, invalid("it holds a NUL byte")
	}
	if scheme.MatchString(bare) {
		return parseURL(bare)
	}
	if n, ok := parseNpgsql(bare); ok {
		return n, nil
	}
	return parsePairs(text) // whose last value may end in an escaped space
}

// Value returns what text gives for one of libpq's keywords or the server's
// settings, such as password or search_path, whatever its driver calls that. It
// is "" if text gives none, or can't be read.
func Value(text, keyword string) string {
	f, err := parse(text)
	if err != nil {
		return ""
	}
	return f.keywords()[keyword]
}

// Redirect returns text aimed at the plain TCP address addr, whose host is
// loopback if left out. The result has the same form, and all else in it is
// spelled as it was, for the service's own driver to read.
func Redirect(text, addr string) (string, error) { return redirect(text, addr, false) }

// RedirectToTap is Redirect for a tap that was given text itself. It keeps a
// demand for TLS and for channel binding, though not for a verified certificate,
// if text has the password that the tap then needs.
func RedirectToTap(text, addr string) (string, error) {
	requires := slices.Index(sslModes, Value(text, "sslmode")) >= slices.Index(sslModes, "require")
	return redirect(text, addr, requires && Value(text, "password") != "")
}

func redirect(text, addr string, secure bool) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", err
	}
	if host == "" {
		host = "127.0.0.1"
	}
	f, err := parse(text)
	if err != nil {
		return "", err
	}
	return f.redirect(host, port, secure), nil
}

// sslMode is libpq's word for a redirect's TLS.
func sslMode(secure bool) string {
	if secure {
		return "require"
	}
	return "disable"
}

// kept returns, as written, the parameters that neither pick the server nor set
// up encryption. node-postgres turns TLS on at the sight of a certificate.
func kept(parameters []parameter, secure bool) (written []string) {
	for _, p := range parameters {
		switch name := strings.ToLower(p.name); name {
		case "host", "hostaddr", "port", "pghost", "pgport", "unix_sock", "requiressl", "direct_tls", "gssencmode":
		case "channel_binding", "channelbinding":
			if secure {
				written = append(written, p.written)
			}
		default:
			if !strings.HasPrefix(name, "ssl") || strings.HasPrefix(name, "ssl_renegotiation") {
				written = append(written, p.written)
			}
		}
	}
	return written
}

// splitHosts splits a list such as a:1,[::1],b into libpq's two lists. A host
// with no port gets otherPort. ok is false if a port is no number.
func splitHosts(list, otherPort string) (hosts, ports string, ok bool) {
	var hostList, portList []string
	for entry := range strings.SplitSeq(list, ",") {
		host, port := strings.TrimSpace(entry), ""
		if h, p, err := net.SplitHostPort(host); err == nil && !strings.ContainsAny(host, `/\`) {
			host, port = h, p
		} else if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
			host = host[1 : len(host)-1]
		}
		if strings.Trim(port, "0123456789") != "" || strings.ContainsAny(host, "[]") && !strings.HasPrefix(host, "/") {
			return "", "", false
		}
		if port == "" {
			port = otherPort
		}
		hostList, portList = append(hostList, host), append(portList, port)
	}
	return strings.Join(hostList, ","), strings.Join(portList, ","), true
}

// setUnlessEmpty leaves an empty value to the environment, as libpq's URLs do.
func (k keywords) setUnlessEmpty(name, value string) {
	if value != "" {
		k[name] = value
	}
}
