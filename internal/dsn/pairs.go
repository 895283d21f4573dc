package dsn

import (
	"regexp"
	"slices"
	"strings"
)

const spaces = " \t\n\r\v\f"

var (
	pair    = regexp.MustCompile(`(?s)^([\w.-]+)\s*=[\s\v]*('(?:[^'\\]|\\.)*'|(?:[^\s\v'\\]|\\.)(?:[^\s\v\\]|\\.)*|$)`)
	escaped = regexp.MustCompile(`(?s)\\(.)`)
	// nextOfNpgsql finds where a value has swallowed the pairs after a semicolon.
	nextOfNpgsql = regexp.MustCompile(`;\w+=|;$`)
)

// pairs is libpq's key=value form.
type pairs []parameter

func parsePairs(text string) (form, error) {
	var all pairs
	for rest := strings.TrimLeft(text, spaces); rest != ""; {
		match := pair.FindStringSubmatch(rest)
		if match == nil {
			return nil, invalid("it is neither a URL nor key=value pairs")
		}
		rest = strings.TrimLeft(rest[len(match[0]):], spaces)
		name, value := match[1], match[2]
		// Taken for a driver's own parameter, these would leave the default server in force.
		switch lower := strings.ToLower(name); {
		case lower == "server", lower != name && slices.Contains([]string{"host", "port", "dbname", "database"}, lower):
			return nil, invalid("libpq has no keyword " + name + ", and Npgsql needs Host=…; between semicolons")
		case strings.HasPrefix(value, "'"):
			value = value[1 : len(value)-1]
		case slices.Contains([]string{"host", "port", "dbname", "database", "user", "username"}, lower) && nextOfNpgsql.MatchString(value):
			return nil, invalid("it has Npgsql's semicolons, but not its Host=… or its quoting")
		}
		all = append(all, parameter{name, escaped.ReplaceAllString(value, "$1"), name + "=" + match[2]})
	}
	return all, nil
}

func (p pairs) keywords() keywords {
	k := keywords{}
	k.add(p)
	return k
}

func (p pairs) redirect(host, port string, secure bool) string {
	return strings.Join(append([]string{"host=" + host, "port=" + port, "sslmode=" + sslMode(secure)}, kept(p, secure)...), " ")
}
