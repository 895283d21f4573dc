package dsn

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

var sslModes = []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}

// add lays libpq's parameters over k, with the other names that drivers have
// for them. The last of a name wins.
func (k keywords) add(parameters []parameter) {
	for _, p := range parameters {
		switch {
		case p.name == "database":
			k["dbname"] = p.value
		case p.name == "ssl" && slices.Contains(sslModes, p.value): // asyncpg
			k["sslmode"] = p.value
		case (p.name == "ssl" || p.name == "requiressl") && (p.value == "true" || p.value == "1"),
			(p.name == "ssl" || p.name == "sslmode") && p.value == "no-verify": // node-postgres
			k["sslmode"] = "require"
		default:
			k[p.name] = p.value
		}
	}
}

// addSQLAlchemy reads host=a:1&host=b:2, and pg8000's path of a socket.
func (k keywords) addSQLAlchemy(query []parameter) {
	var entries []string
	for _, p := range query {
		if p.name == "host" {
			entries = append(entries, p.value)
		}
	}
	if hosts, ports, ok := splitHosts(strings.Join(entries, ","), ""); ok && strings.Trim(ports, ",") != "" {
		k["host"], k["port"] = hosts, ports
	}
	if folder, port, ok := strings.Cut(k["unix_sock"], "/.s.PGSQL."); ok {
		k["host"], k["port"] = folder, port
	}
}

// addPrisma reads schema, and Prisma's TLS: there sslcert is the certificate to
// trust, which shows in its having no key.
func (k keywords) addPrisma() {
	k.setUnlessEmpty("search_path", cmp.Or(k["search_path"], quoteName(k["schema"])))
	if k["sslaccept"] == "strict" && k["sslmode"] == "require" {
		k["sslmode"] = "verify-full"
	}
	if k["sslcert"] == "" || cmp.Or(k["sslkey"], k["service"], os.Getenv("PGSSLKEY")) != "" {
		return
	}
	if k["sslaccept"] != "accept_invalid_certs" && k["sslmode"] != "disable" {
		k["sslrootcert"] = cmp.Or(k["sslrootcert"], k["sslcert"])
	}
	delete(k, "sslcert")
}

func quoteName(name string) string {
	if name == "" {
		return ""
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

var (
	jdbcNames = map[string]string{
		"PGHOST": "host", "PGPORT": "port", "PGDBNAME": "dbname", "currentSchema": "search_path", "connectTimeout": "connect_timeout",
		"channelBinding": "channel_binding", "sslNegotiation": "sslnegotiation", "kerberosServerName": "krbsrvname",
	}
	jdbcServerTypes = map[string]string{
		"primary": "primary", "master": "primary", "secondary": "standby", "slave": "standby",
		"preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
	}
)

func (k keywords) addJDBC(query []parameter) {
	for _, p := range query {
		k[cmp.Or(jdbcNames[p.name], p.name)] = p.value
	}
	k.setUnlessEmpty("target_session_attrs", jdbcServerTypes[k["targetServerType"]])
	k.setUnlessEmpty("sslmode", strings.ToLower(k["sslmode"]))
	if ssl, given := k["ssl"]; given && k["sslmode"] == "" && (ssl == "" || strings.EqualFold(ssl, "true")) {
		k["sslmode"] = "verify-full"
	}
	if strings.HasSuffix(k["sslfactory"], ".NonValidatingFactory") && strings.HasPrefix(k["sslmode"], "verify") {
		k["sslmode"] = "require"
	}
	if k["service"] == "" {
		k.addOwnDefaults()
	}
}

// addOwnDefaults is for the drivers that do not read PGHOST, PGPORT and
// PGDATABASE, which would lead the tool to another database than the service's.
func (k keywords) addOwnDefaults() {
	k["host"], k["port"] = cmp.Or(k["host"], "localhost"), cmp.Or(k["port"], "5432")
	k.setUnlessEmpty("dbname", cmp.Or(k["dbname"], k["user"]))
}
