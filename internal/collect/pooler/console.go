package pooler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	consoleDatabase = "pgbouncer"
	answerTimeout   = 5 * time.Second
)

// ErrNotPgBouncer matches the error for an address at which something else answers.
var ErrNotPgBouncer = errors.New("is not PgBouncer")

// row is a line of a SHOW command's answer. Each version adds and moves
// columns, so they are read by name; one that is missing or NULL is "".
type row map[string]string

func (r row) number(column string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(r[column]), 10, 64)
	return n
}

func (r row) sum(columns ...string) (total int) {
	for _, column := range columns {
		total += int(r.number(column))
	}
	return total
}

// show runs a command by the simple protocol, the only one that the console speaks.
func (c *Collector) show(ctx context.Context, what string) ([]row, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	results, err := c.conn.Exec(ctx, "SHOW "+what).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, result := range results {
		for _, values := range result.Rows {
			r := make(row, len(values))
			for i, field := range result.FieldDescriptions[:min(len(values), len(result.FieldDescriptions))] {
				r[field.Name] = string(values[i])
			}
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// showBy is show with the rows indexed by a column.
func (c *Collector) showBy(ctx context.Context, what, column string) (map[string]row, error) {
	rows, err := c.show(ctx, what)
	byName := make(map[string]row, len(rows))
	for _, r := range rows {
		byName[r[column]] = r
	}
	return byName, err
}

// dial connects to the console, and returns what SHOW VERSION says.
func (c *Collector) dial(ctx context.Context) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if c.conn, err = pgconn.ConnectConfig(ctx, c.connect.Copy()); err != nil {
		return "", err
	}
	rows, err := c.show(ctx, "VERSION")
	if err != nil {
		c.hangUp()
		return "", err
	}
	for _, r := range rows {
		version = r["version"]
	}
	return version, nil
}

func (c *Collector) hangUp() {
	if c.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.conn.Close(ctx) // the socket is closed either way
		c.conn = nil
	}
}

// isPostgres tells a server's error from a pooler's, which names no place in its source.
func isPostgres(refusal *pgconn.PgError) bool { return refusal.Routine != "" }

// explain words a failure to open the console, without the password.
func (c *Collector) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	advice := "check that it is running and that the address is right"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case isPostgres(refusal):
			return fmt.Errorf("%s %w: a PostgreSQL server answered, itself or through another kind of pooler; "+
				"give PgBouncer's own port, usually 6432, or watch a server with --also-db", c.Address(), ErrNotPgBouncer)
		case refusal.Message == "not allowed":
			advice = fmt.Sprintf("add %s to stats_users in pgbouncer.ini, and reload it", c.connect.User)
		default:
			advice = "check the role and its password, that the role is in stats_users, and that this pooler is PgBouncer"
		}
	}
	return fmt.Errorf("cannot open the console of the pooler at %s: %s; %s", c.Address(), c.cause(err), advice)
}

// cause returns the one line of err that matters.
func (c *Collector) cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err) {
		return "no answer in time"
	}
	text := strings.Join(strings.Fields(err.Error()), " ")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	if c.connect.Password != "" {
		text = strings.ReplaceAll(text, c.connect.Password, "***")
	}
	return text
}
