package experiment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

const (
	connectTimeout = 5 * time.Second
	// answerPatience bounds a question: a pooler queues it while its server is down.
	answerPatience = 20 * time.Second
	pollEvery      = 50 * time.Millisecond
)

// server says which database a change was made to. It holds no password.
type server struct {
	Host     string `json:"host"`
	Port     uint16 `json:"port"`
	Database string `json:"database"`
	User     string `json:"user"`
	// SystemID tells the cluster from a later one at the same address; empty
	// where it can't be read.
	SystemID string `json:"system_id,omitempty"`
}

func (s server) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

// sameCluster needs the port to agree too, since a restored copy keeps its id.
func (s server) sameCluster(other server) bool {
	if s.SystemID != "" && other.SystemID != "" {
		return s.SystemID == other.SystemID && s.Port == other.Port
	}
	return s.address() == other.address()
}

// database connects anew for each task, so that no connection is lost in a
// restart, and only its claim's is there during a trial.
type database struct {
	dsn    string
	config *pgx.ConnConfig
	server server
}

func parseDatabase(text string) (*database, error) {
	config, err := dsn.Config(text)
	if err != nil {
		return nil, &Refusal{err.Error()}
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if role := dsn.Value(text, "role"); role != "" {
		config.RuntimeParams["role"] = role // it decides what may be changed
	}
	return &database{text, config, server{Host: config.Host, Port: config.Port, Database: config.Database, User: config.User}}, nil
}

// roleOf returns the role that a DSN connects as, or "" if it is not valid.
func roleOf(text string) string {
	db, err := parseDatabase(text)
	if err != nil {
		return ""
	}
	return db.server.User
}

func (d *database) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, _, err := d.dial(ctx)
	return conn, err
}

func (d *database) dial(ctx context.Context) (conn *pgx.Conn, pooled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, max(answerPatience, d.config.ConnectTimeout))
	defer cancel()
	if conn, err = pgx.ConnectConfig(ctx, d.config); err != nil {
		return nil, false, d.unreachable(err)
	}
	if err = despiteTimeout(func() (err error) {
		pooled, err = dsn.Pooled(ctx, conn.PgConn())
		return err
	}); err != nil {
		conn.Close(ctx)
		return nil, false, d.unreachable(err)
	}
	return conn, pooled, nil
}

var errUnreachable = errors.New("can't reach the database")

func (d *database) unreachable(cause error) error {
	return fmt.Errorf("%w at %s: %w", errUnreachable, d.server.address(), cause)
}

// identify learns the cluster's id, and returns the connection that it used.
func (d *database) identify(ctx context.Context) (*pgx.Conn, error) {
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return nil, err
	}
	// Some managed hosts withhold it; the address must then do.
	_ = conn.QueryRow(ctx, "SELECT system_identifier::text FROM pg_control_system()").Scan(&d.server.SystemID)
	return conn, nil
}

// await asks a yes-or-no question, on a new connection each time, until the
// answer is yes. Only a new backend is sure to have the server's latest settings.
func (d *database) await(ctx context.Context, patience time.Duration, question string, args ...any) (bool, error) {
	ask := func() (yes bool, err error) {
		conn, err := d.connect(ctx)
		if err != nil {
			return false, err
		}
		defer conn.Close(ctx)
		err = despiteTimeout(func() error { return conn.QueryRow(ctx, question, args...).Scan(&yes) })
		return yes, err
	}
	return poll(ctx, patience, ask)
}

// poll calls ask until it says yes. When patience runs out, it returns ask's
// last error, if that had one.
func poll(ctx context.Context, patience time.Duration, ask func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(patience)
	for {
		yes, err := ask()
		if yes || time.Now().After(deadline) {
			return yes, err
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// awaitQuiet waits until the last trial's statements, and the vacuums that they
// set off, have ended.
func (d *database) awaitQuiet(ctx context.Context, patience time.Duration) (bool, error) {
	const (
		looks = 3 // in a row: a busy service is idle at some instants too
		idle  = `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
			AND pid <> pg_backend_pid() AND state = 'active' AND backend_type IN ('client backend', 'autovacuum worker'))`
	)
	conn, err := d.connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	streak := 0
	return poll(ctx, patience, func() (bool, error) {
		var quiet bool
		err := conn.QueryRow(ctx, idle).Scan(&quiet)
		if streak++; !quiet {
			streak = 0
		}
		return streak >= looks, err
	})
}

// literal quotes text for the statements that take no parameters. The E form
// means the same whatever standard_conforming_strings is.
func literal(text string) string { return "E'" + escapeLiteral.Replace(text) + "'" }

var escapeLiteral = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// dottedName quotes the name of a setting or an option, which may have a prefix.
func dottedName(name string) string { return pgx.Identifier(strings.Split(name, ".")).Sanitize() }
