package tap

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// replaced are the parameters that pick the server or demand encryption, in
// lower case. They cover libpq, JDBC and node-postgres, which turns TLS on
// at the sight of a certificate.
var replaced = []string{
	"host", "hostaddr", "port", "ssl", "sslmode", "requiressl", "sslnegotiation",
	"sslrootcert", "sslcert", "sslkey", "sslpassword", "channel_binding", "channelbinding", "gssencmode",
}

var (
	// The password may hold an unescaped @, so the user part runs to the last one before the path.
	urlParts = regexp.MustCompile(`^((?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://(?:[^/?]*@|[^/@=]*@)?)[^/?@]*(/[^?]*)?(?:\?(.*))?$`)
	// A key=value pair, whose value may be quoted.
	dsnPair = regexp.MustCompile(`^\s*(\w+)\s*=\s*('(?:[^'\\]|\\.)*'|(?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*|$)`)
)

// The DSN is not quoted back, since it may hold a password.
var errNotDSN = errors.New("cannot point the database address at the tap: write it as postgres://user@host:port/name or host=HOST port=PORT")

// Redirect returns dsn aimed at the tap at addr, with TLS off. dsn is a URL, a
// JDBC URL or key=value pairs, and the result has the same form. Everything
// else in it is kept as it was spelled.
func Redirect(dsn, addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("the tap's address: %w", err)
	}
	if host == "" {
		host = loopback.String()
	}
	if parts := urlParts.FindStringSubmatch(dsn); parts != nil {
		return redirectURL(parts[1], net.JoinHostPort(host, port), parts[2], parts[3]), nil
	}
	if rest, ok := strings.CutPrefix(dsn, "jdbc:postgresql:"); ok && !strings.HasPrefix(rest, "//") {
		database, query, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "?")
		return redirectURL("jdbc:postgresql://", net.JoinHostPort(host, port), "/"+database, query), nil
	}
	pairs := []string{"host=" + host, "port=" + port, "sslmode=disable"}
	for rest := dsn; strings.TrimSpace(rest) != ""; {
		pair := dsnPair.FindStringSubmatch(rest)
		if pair == nil {
			return "", errNotDSN
		}
		if rest = rest[len(pair[0]):]; !isReplaced(pair[1]) {
			pairs = append(pairs, pair[1]+"="+pair[2])
		}
	}
	return strings.Join(pairs, " "), nil
}

func redirectURL(prefix, addr, path, query string) string {
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return parameter == "" || isReplaced(name)
	})
	return prefix + addr + path + "?" + strings.Join(append(parameters, "sslmode=disable"), "&")
}

func isReplaced(name string) bool { return slices.Contains(replaced, strings.ToLower(name)) }
