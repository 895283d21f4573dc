package pooler

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	// locateInterval is how soon a pool that leads to no known node is first tried
	// again. It doubles, since each try costs every server a query.
	locateInterval = 2 * time.Second
	probeTimeout   = 2 * time.Second
)

type poolKey struct{ database, user string }

// Link is one of the pooler's connections to a server.
type Link struct {
	// PID is the backend's, unless the link is a Unix socket or leads to another pooler.
	PID int64
	// Port is that of the pooler's end; 0 for a Unix socket.
	Port uint16
	// Server is the address of the other end, as this host would write it.
	Server netip.AddrPort
}

// locate finds the servers of the pools that have none yet.
func (c *Collector) locate(ctx context.Context, pools []record.Pool) error {
	due := time.Now().After(c.locateAt)
	wanted := func(key poolKey) bool {
		server, tried := c.servers[key]
		return !tried || server == "" && due
	}
	if c.config.Locate == nil || !slices.ContainsFunc(pools, func(p record.Pool) bool { return p.Open > 0 && wanted(poolKey{p.Database, p.User}) }) {
		return nil
	}
	rows, err := c.show(ctx, "SERVERS")
	if err != nil {
		return err
	}
	links := map[poolKey][]Link{}
	for _, r := range rows {
		if key := (poolKey{r["database"], r["user"]}); wanted(key) && r["state"] != "new" {
			links[key] = append(links[key], c.link(r))
		}
	}
	for key, own := range links {
		c.servers[key] = c.config.Locate(ctx, key.user, own)
	}
	if due {
		c.locateAt, c.locatePause = time.Now().Add(c.locatePause), 2*c.locatePause
	}
	return nil
}

func (c *Collector) link(r row) Link {
	link := Link{PID: r.number("remote_pid"), Port: uint16(r.number("local_port"))}
	host, err := netip.ParseAddr(r["addr"])
	if err != nil { // "unix"
		link.Port = 0
	}
	if err != nil || host.IsLoopback() {
		host = c.host
	}
	link.Server = netip.AddrPortFrom(host, uint16(r.number("port")))
	return link
}

// SamePooler reports whether both read one process, which then lists the same
// connections to its console for either. Call it before Start.
func (c *Collector) SamePooler(ctx context.Context, other *Collector) bool {
	own := c.consoleClients(ctx)
	return slices.ContainsFunc(other.consoleClients(ctx), func(client [5]string) bool { return slices.Contains(own, client) })
}

func (c *Collector) consoleClients(ctx context.Context) (clients [][5]string) {
	rows, _ := c.show(ctx, "CLIENTS") // a failure shows in the first reading
	for _, r := range rows {
		if r["database"] == consoleDatabase {
			clients = append(clients, [5]string{r["ptr"], r["connect_time"], r["addr"], r["port"], r["local_port"]})
		}
	}
	return clients
}

// InFront reports whether a pooler of any kind answers at a DSN, which need
// hold no more than an address.
func InFront(ctx context.Context, text string) bool {
	config, err := dsn.Config(text)
	if err != nil {
		return false
	}
	connect := func() (pooled bool, err error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		conn, err := pgconn.ConnectConfig(ctx, config.Config.Copy())
		if err != nil {
			return false, err
		}
		defer conn.Close(ctx)
		return dsn.Pooled(ctx, conn)
	}
	if dsn.Value(text, "user") != "" {
		if pooled, err := connect(); err == nil {
			return pooled
		}
	}
	// Both refuse a client without a name, each in its own way.
	config.User, config.Password = "", ""
	_, err = connect()
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && !isPostgres(refusal)
}
