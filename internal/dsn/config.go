package dsn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// ApplicationName marks the tool's own connections.
const ApplicationName = "chokepoint"

// connecting are the keywords that say how to connect. The rest are a driver's
// own, or the service's settings, which the server or a pooler would refuse.
// options is here because some hosts route by it.
var connecting = []string{
	"host", "port", "dbname", "user", "password", "passfile", "service", "servicefile", "options", "connect_timeout",
	"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcertmode", "sslnegotiation", "sslsni",
	"channel_binding", "require_auth", "krbspn", "krbsrvname", "target_session_attrs", "min_protocol_version", "max_protocol_version",
}

var escapeValue = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// Config returns how the tool itself connects to the database at text. libpq's
// variables and files fill in what that leaves out. The connection prepares no
// named statement, so it is safe behind a pooler.
func Config(text string) (*pgx.ConnConfig, error) {
	f, err := parse(text)
	if err != nil {
		return nil, err
	}
	k := f.keywords()
	k.setUnlessEmpty("host", cmp.Or(k["host"], k["hostaddr"]))
	var plain strings.Builder
	for _, name := range connecting {
		if value, given := k[name]; given {
			fmt.Fprintf(&plain, "%s='%s' ", name, escapeValue.Replace(value))
		}
	}
	config, err := pgx.ParseConfig(plain.String())
	if err != nil {
		return nil, withoutValues(err)
	}
	if err := useHostAddresses(config, k); err != nil {
		return nil, err
	}
	parameters := map[string]string{"application_name": ApplicationName}
	if options := config.RuntimeParams["options"]; options != "" {
		parameters["options"] = options
	}
	config.RuntimeParams, config.DefaultQueryExecMode = parameters, pgx.QueryExecModeExec
	return config, nil
}

// useHostAddresses dials hostaddr, which pgx does not know. The host's name is
// still the one in its certificate, and in the password file.
func useHostAddresses(config *pgx.ConnConfig, k keywords) error {
	if k["hostaddr"] == "" {
		return nil
	}
	hosts, addresses := strings.Split(k["host"], ","), strings.Split(k["hostaddr"], ",")
	if len(hosts) != len(addresses) {
		return invalid("it needs a hostaddr for each host")
	}
	replace := func(host *string) {
		if i := slices.Index(hosts, *host); i >= 0 {
			*host = cmp.Or(addresses[i], *host)
		}
	}
	replace(&config.Host)
	for _, fallback := range config.Fallbacks {
		replace(&fallback.Host)
	}
	return nil
}

// withoutValues rewords pgx's error, which quotes the string.
func withoutValues(err error) error {
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w: it names a file that cannot be read: %w", ErrInvalid, unreadable)
	}
	message := err.Error()
	reason := message[strings.LastIndex(message, "`: ")+1:]
	for _, part := range []string{"sslmode", "connect_timeout", "target_session_attrs", "channel_binding", "require_auth", "protocol_version", "service", "TLS", "port"} {
		if strings.Contains(reason, part) {
			return invalid("check its " + part + " setting")
		}
	}
	return invalid("one of its settings has a value that libpq does not know")
}
