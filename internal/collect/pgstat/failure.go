package pgstat

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

// ErrBadDSN matches the error for a connection string that cannot be parsed.
var ErrBadDSN = dsn.ErrInvalid

// applicationName marks the tool's own connections, which samples leave out.
const applicationName = dsn.ApplicationName

// explain words a failure for the user, without the password.
func (s *Sampler) explain(failedTo string, err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	advice := "check that it is running and that the address is right"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		advice = "check the role, its password and the database's name"
		switch {
		case refusal.Code == "53300":
			advice = "free one connection for the sampler, or use another role"
		case strings.Contains(refusal.Message, "admin console"):
			advice = "this is PgBouncer's console, so give it as --pooler"
		}
	}
	return fmt.Errorf("%s the database at %s: %s; %s", failedTo, s.Address(), s.cause(err), advice)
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
