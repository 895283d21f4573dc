package pgstat

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrBadDSN matches the error for a connection string that cannot be parsed.
var ErrBadDSN = errors.New("the database's connection string is not valid")

// applicationName marks the tool's own connections, which samples leave out.
const applicationName = "chokepoint"

var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.:-]*://`)

// parseDSN never quotes dsn in an error: nobody can tell which part of a
// malformed one is the password.
func parseDSN(dsn string) (*pgx.ConnConfig, error) {
	bad := func(why string) error {
		return fmt.Errorf("%w%s; write it as postgres://user:password@host:5432/database, with special characters percent-encoded", ErrBadDSN, why)
	}
	scheme := urlScheme.FindString(dsn)
	if scheme != "" && scheme != "postgres://" && scheme != "postgresql://" {
		return nil, bad(": it starts with " + scheme)
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		for _, part := range []string{"port", "sslmode", "connect_timeout", "target_session_attrs", "service", "TLS"} {
			if _, reason, ok := strings.Cut(err.Error(), "`: "); ok && strings.Contains(reason, part) {
				return nil, bad(": check its " + part + " setting")
			}
		}
		return nil, bad("")
	}
	if scheme != "" && strings.Contains(config.Database+config.Host, "@") && !strings.Contains(dsn, "%40") {
		// An unescaped character in the password has pushed the rest of it here.
		return nil, bad("")
	}
	// A service's DSN often carries its driver's own parameters, which the
	// server or a pooler would refuse. Some hosts route by "options".
	params := map[string]string{"application_name": applicationName}
	if options := config.RuntimeParams["options"]; options != "" {
		params["options"] = options
	}
	config.RuntimeParams = params
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

// explain words a failure for the user, without the password.
func (s *Sampler) explain(failedTo string, err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	address := net.JoinHostPort(s.connect.Host, strconv.Itoa(int(s.connect.Port)))
	advice := "check that it is running and that the address is right"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		advice = "check the role, its password and the database's name"
		if refusal.Code == "53300" {
			advice = "free one connection for the sampler, or use another role"
		}
	}
	return fmt.Errorf("%s the database at %s: %s; %s", failedTo, address, s.cause(err), advice)
}

// cause returns the one line of err that matters.
func (s *Sampler) cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err) {
		return "no answer in time"
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	text := strings.Join(strings.Fields(err.Error()), " ")
	if s.connect.Password != "" {
		text = strings.ReplaceAll(text, s.connect.Password, "***")
	}
	return text
}
