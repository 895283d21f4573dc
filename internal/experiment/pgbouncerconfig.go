package experiment

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	bouncerConfigFile = "pgbouncer.ini"
	bouncerUsersFile  = "users.txt"
	bouncerRootsFile  = "roots.pem"
)

// discardAll spells out DISCARD ALL, which no other statement may follow.
const discardAll = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; DEALLOCATE ALL; UNLISTEN *; " +
	"SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD PLANS; DISCARD TEMP; DISCARD SEQUENCES; "

// configFiles returns the contents of PgBouncer's files, by their names in dir.
func (p *bouncerProgram) configFiles(dir string, upstream *database, port int, pool scenario.PgBouncer, startUp *startUp) (map[string][]byte, error) {
	to := upstream.config
	if strings.ContainsAny(to.Host+to.User+to.Password, "\r\n") {
		return nil, fmt.Errorf("its files can't hold the line break in the address of %s", upstream.server.address())
	}
	quote := func(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
	files := map[string][]byte{bouncerUsersFile: []byte(quote(to.User, `"`) + " " + quote(to.Password, `"`) + "\n")}

	auth := "scram-sha-256"
	if to.Password == "" {
		auth = "trust" // as the database itself does
	}
	route := fmt.Sprintf("* = host=%s port=%d", quote(to.Host, "'"), to.Port)
	reset := "DISCARD ALL"
	if len(startUp.settings) > 0 {
		route += " connect_query=" + quote(startUp.statement(), "'")
		reset = discardAll + startUp.statement()
	}
	ignored := append([]string{"extra_float_digits"}, startUp.refused...) // JDBC sends the first
	lines := []string{
		"[databases]",
		route,
		"[pgbouncer]",
		"listen_addr = 127.0.0.1",
		fmt.Sprintf("listen_port = %d", port),
		"unix_socket_dir =",
		"auth_type = " + auth,
		"auth_file = " + filepath.Join(dir, bouncerUsersFile),
		"pool_mode = " + cmp.Or(pool.Mode, "transaction"),
		"max_client_conn = 10000",
		"ignore_startup_parameters = " + strings.Join(ignored, ","),
		"server_reset_query = " + reset,
		"log_connections = 0",
		"log_disconnections = 0",
		"server_tls_sslmode = " + sslMode(&to.Config),
	}
	if pool.PoolSize > 0 {
		lines = append(lines, fmt.Sprintf("default_pool_size = %d", pool.PoolSize))
	}
	if p.keepsPrepared {
		lines = append(lines, "max_prepared_statements = 200")
	}
	if path := rootsPath(upstream.dsn); path != "" && to.TLSConfig != nil {
		roots, err := os.ReadFile(path) // copied, since PgBouncer may run as another user
		if err != nil {
			return nil, err
		}
		files[bouncerRootsFile] = roots
		lines = append(lines, "server_tls_ca_file = "+filepath.Join(dir, bouncerRootsFile))
	}
	files[bouncerConfigFile] = []byte(strings.Join(lines, "\n") + "\n")
	return files, nil
}

// sslMode names the protection that a parsed DSN asks for, so that the pooler's
// connections get no less.
func sslMode(config *pgconn.Config) string {
	switch tls := config.TLSConfig; {
	case tls == nil && len(config.Fallbacks) == 0:
		return "disable"
	case tls == nil || slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil }):
		return "prefer"
	case !tls.InsecureSkipVerify:
		return "verify-full"
	case tls.VerifyPeerCertificate != nil:
		return "verify-ca"
	}
	return "require"
}

// rootsPath returns the file of certificates that a DSN trusts, or "" for the system's.
func rootsPath(database string) string {
	if path := cmp.Or(dsn.Value(database, "sslrootcert"), os.Getenv("PGSSLROOTCERT")); path != "system" {
		return path
	}
	return ""
}
