package dsn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// npgsqlPair is Name=value up to its semicolon. A quote within quotes is doubled.
var npgsqlPair = regexp.MustCompile(`^(\w[\w ]*?)\s*=\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|[^;"'\s][^;]*?|)\s*(?:;[;\s]*|$)`)

// npgsqlNames gives libpq's names for Npgsql's, in lower case and without
// spaces.
var npgsqlNames = map[string]string{
	"server": "host", "database": "dbname", "db": "dbname", "username": "user", "userid": "user", "uid": "user",
	"pwd": "password", "psw": "password", "timeout": "connect_timeout", "searchpath": "search_path",
	"rootcertificate": "sslrootcert", "sslcertificate": "sslcert", "clientcertificate": "sslcert", "clientcertificatekey": "sslkey",
	"channelbinding": "channel_binding", "gssencryptionmode": "gssencmode", "kerberosservicename": "krbsrvname",
	"targetsessionattributes": "target_session_attrs",
}

// npgsql is .NET's form: Host=a;Database=b.
type npgsql []parameter

// parseNpgsql tells the form from libpq's pairs by its Host, which Npgsql requires.
func parseNpgsql(text string) (_ npgsql, ok bool) {
	var all npgsql
	for rest := strings.TrimLeft(text, "; "); rest != ""; {
		match := npgsqlPair.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		rest = rest[len(match[0]):]
		name, value := strings.ToLower(strings.ReplaceAll(match[1], " ", "")), match[2]
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value = strings.ReplaceAll(value[1:len(value)-1], value[:1]+value[:1], value[:1])
		}
		name = cmp.Or(npgsqlNames[name], name)
		if name == "host" {
			_, _, ok = splitHosts(value, "")
			ok = ok && value != "" && !strings.ContainsAny(value, "=;") && (match[1] != "host" || strings.Contains(text, ";"))
		}
		all = append(all, parameter{name, value, match[1] + "=" + match[2]})
	}
	return all, ok
}

func (n npgsql) keywords() keywords {
	k := keywords{}
	for _, p := range n {
		k.setUnlessEmpty(p.name, p.value)
	}
	k["host"], k["port"], _ = splitHosts(k["host"], cmp.Or(k["port"], "5432"))
	// Its enumerations are written VerifyFull or PreferStandby, in any case.
	hyphenate := strings.NewReplacer("verifyca", "verify-ca", "verifyfull", "verify-full", "preferstandby", "prefer-standby",
		"readwrite", "read-write", "readonly", "read-only", "preferprimary", "any", "prefer-primary", "any")
	for _, name := range []string{"sslmode", "sslnegotiation", "channel_binding", "target_session_attrs"} {
		k.setUnlessEmpty(name, hyphenate.Replace(strings.ToLower(k[name])))
	}
	k.addOwnDefaults()
	return k
}

func (n npgsql) redirect(host, port string, secure bool) string {
	// Npgsql refuses a choice among hosts when there is only one.
	rest := slices.DeleteFunc(slices.Clone(n), func(p parameter) bool { return p.name == "target_session_attrs" })
	mode := "SSL Mode=Disable"
	if secure {
		mode = "SSL Mode=Require;Trust Server Certificate=true" // before version 8, Require verifies
		rest = slices.DeleteFunc(rest, func(p parameter) bool { return p.name == "trustservercertificate" })
	}
	return strings.Join(append([]string{"Host=" + host, "Port=" + port, mode}, kept(rest, secure)...), ";")
}
