package tours

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Update says when a request writes its tenant's row of tenant_config.
type Update string

// The fault, and its three fixes.
const (
	UpdateFirst   Update = "first"   // before the INSERTs, so that the row stays locked through them
	UpdateLast    Update = "last"    // just before COMMIT
	UpdateChanged Update = "changed" // first, but only if it differs from this replica's cached copy
	UpdateNever   Update = "never"
)

// DefaultPool is the connections of a replica.
const DefaultPool = 5

const maxPool = 1000

// Config holds the service's switches.
type Config struct {
	// Database is PostgreSQL's DSN.
	Database string
	// Pool is the most connections of this replica.
	Pool   int
	Update Update
	// Auth demands a bearer token.
	Auth bool
	// Issuer is the URL of an OpenID Connect issuer. Empty means the built-in one.
	Issuer string
	// Audience must be in each token. Empty accepts any.
	Audience string
	// Broker is the URL of a NATS server with JetStream. Empty embeds one.
	Broker string
	// Log gets what goes wrong; nil discards it.
	Log *slog.Logger
}

// Validate reports the first switch that makes no sense.
func (c Config) Validate() error {
	if c.Pool < 1 || c.Pool > maxPool {
		return fmt.Errorf("the pool must have 1 to %d connections, not %d", maxPool, c.Pool)
	}
	if !slices.Contains([]Update{UpdateFirst, UpdateLast, UpdateChanged, UpdateNever}, c.Update) {
		return fmt.Errorf("update must be first, last, changed or never, not %q", c.Update)
	}
	if c.Issuer != "" {
		u, err := url.Parse(c.Issuer)
		if err != nil || u.Host == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("the issuer must be a URL like http://localhost:8081/realms/lab, with no password")
		}
	}
	if c.Database != "" {
		_, err := poolConfig(c.Database, c.Pool)
		return err
	}
	return nil
}

func poolConfig(dsn string, size int) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil { // err may quote a password
		return nil, errors.New("the database is not a DSN like postgres://user@host:5432/name")
	}
	config.MinConns, config.MaxConns = int32(size), int32(size)
	config.ConnConfig.RuntimeParams["application_name"] = "tours"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = dependencyTimeout
	}
	// Unnamed statements take one round trip each, and unlike prepared ones they
	// survive any PgBouncer in transaction mode.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}
