package dsn

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	scheme     = regexp.MustCompile(`^(?:[A-Za-z][\w+.-]*://|jdbc:(?:[\w-]+:)+(?://)?)`)
	ourScheme  = regexp.MustCompile(`^(?:(jdbc:)postgres(?:ql)?:(?://)?|postgres(?:ql)?(?:\+(\w+))?://)$`)
	queryLogin = regexp.MustCompile(`[?&](?:user|password)=`)
)

// address is a connection string in the shape of a URL.
type address struct {
	jdbc   bool
	driver string // SQLAlchemy's, from postgresql+driver://

	head string // up to the hosts, as written
	path string // with its slash, as written

	user, password, hosts, ports, database string
	query                                  []parameter
}

func parseURL(text string) (form, error) {
	start := scheme.FindString(text)
	match := ourScheme.FindStringSubmatch(start)
	if match == nil {
		return nil, invalid("it starts with " + start)
	}
	a := &address{jdbc: match[1] != "", driver: match[2]}
	rest := text[len(start):]
	if !strings.HasSuffix(start, "//") { // jdbc:postgresql:database
		start, rest = start+"//", "/"+strings.TrimPrefix(rest, "/")
	}
	login := rest[:a.loginLength(rest)]
	a.head = start + login
	rest, query, _ := strings.Cut(rest[len(login):], "?")
	hosts, database, _ := strings.Cut(rest, "/")
	a.path = rest[len(hosts):]

	readable := true
	decode := func(written string, unescape func(string) (string, error)) string {
		value, err := unescape(written)
		if err != nil && a.driver != "" {
			return written // as SQLAlchemy does
		}
		readable = readable && err == nil && !strings.ContainsRune(value, 0)
		return value
	}
	inPath, inQuery := url.PathUnescape, url.PathUnescape // to libpq, + is no space
	if a.jdbc || a.driver != "" {
		inQuery = url.QueryUnescape
	}
	if a.jdbc {
		inPath = url.QueryUnescape
	}
	user, password, _ := strings.Cut(strings.TrimSuffix(login, "@"), ":")
	a.user, a.password, a.database = decode(user, url.PathUnescape), decode(password, url.PathUnescape), decode(database, inPath)

	// A stray @ shows that a character in the password has pushed the rest of it along.
	strayAt := strings.Contains(database, "@") && !a.jdbc && !strings.Contains(text, "%40")
	for written := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(written, "="); written != "" {
			a.query = append(a.query, parameter{decode(name, inQuery), decode(value, inQuery), written})
			strayAt = strayAt || strings.Contains(name, "@")
		}
	}
	hosts, ports, ok := splitHosts(hosts, "")
	a.hosts, a.ports = decode(hosts, url.PathUnescape), ports
	switch {
	case strayAt || strings.Contains(hosts, "@"):
		return nil, invalid("it has an @ after its host")
	case !ok:
		return nil, invalid("check its host and port")
	case !readable:
		return nil, invalid("it has a % that starts no escape")
	case a.jdbc && slices.ContainsFunc(a.query, func(p parameter) bool { return p.name == "socketFactory" }):
		return nil, invalid("only Java can reach a server through its socketFactory")
	}
	return a, nil
}

// loginLength measures user:password@, whose password may hold an unescaped @
// or ?, and for SQLAlchemy a / too.
func (a *address) loginLength(rest string) int {
	beforePath, _, _ := strings.Cut(rest, "/")
	beforeQuery, _, _ := strings.Cut(beforePath, "?")
	if at := strings.LastIndexByte(beforeQuery, '@'); at >= 0 {
		return at + 1
	}
	if a.driver != "" && strings.Contains(beforePath, ":") {
		beforePath = rest
	}
	if login, _, found := strings.Cut(beforePath, "@"); found && !queryLogin.MatchString(login) {
		return len(login) + 1
	}
	return 0
}

func (a *address) keywords() keywords {
	k := keywords{}
	k.setUnlessEmpty("user", a.user)
	k.setUnlessEmpty("password", a.password)
	k.setUnlessEmpty("host", a.hosts)
	k.setUnlessEmpty("port", a.ports)
	k.setUnlessEmpty("dbname", a.database)
	if a.jdbc {
		k.addJDBC(a.query)
		return k
	}
	k.add(a.query)
	k.addSQLAlchemy(a.query)
	k.addPrisma()
	return k
}

func (a *address) redirect(host, port string, secure bool) string {
	// SQLAlchemy passes each parameter as an argument to the driver's connect,
	// where asyncpg calls it ssl, and pg8000 has none.
	forAsyncpg := slices.ContainsFunc(a.query, func(p parameter) bool { return p.name == "ssl" && slices.Contains(sslModes, p.value) })
	var query []string
	switch {
	case a.driver == "asyncpg", forAsyncpg && a.driver == "" && !a.jdbc:
		query = append(kept(a.query, secure), "ssl="+sslMode(secure))
	case a.driver == "pg8000":
		query = kept(a.query, false)
	case a.jdbc, a.driver != "":
		query = append(kept(a.query, secure), "sslmode="+sslMode(secure))
	case secure && slices.ContainsFunc(a.query, func(p parameter) bool { return p.value == "no-verify" }):
		query = append(kept(a.query, true), "sslmode=no-verify")
	default:
		// This may be for node-postgres, which verifies under require. Its way of saying not to is an error to libpq.
		query = append(kept(a.query, false), "sslmode=disable")
	}
	path := a.path
	if a.jdbc {
		path = cmp.Or(path, "/")
	}
	text := a.head + net.JoinHostPort(strings.ReplaceAll(host, "%", "%25"), port) + path
	if len(query) > 0 {
		text += "?" + strings.Join(query, "&")
	}
	return text
}
