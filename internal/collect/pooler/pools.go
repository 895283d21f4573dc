package pooler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// limitsInterval is how soon a reload of the pooler's settings is noticed.
const limitsInterval = 2 * time.Second

// limits is what the pooler's settings allow.
type limits struct {
	readAt time.Time

	maxClients, defaultSize, maxPerUser int
	sharesPort                          bool
	// databases and users are SHOW DATABASES and SHOW USERS, by name.
	databases, users map[string]row
}

func (c *Collector) readLimits(ctx context.Context) error {
	settings, err := c.showBy(ctx, "CONFIG", "key")
	if err != nil {
		return err
	}
	setting := func(key string) int { return settings[key].sum("value") }
	l := limits{
		readAt: time.Now(), maxClients: setting("max_client_conn"), defaultSize: setting("default_pool_size"),
		maxPerUser: setting("max_user_connections"), sharesPort: setting("so_reuseport") != 0,
	}
	if l.databases, err = c.showBy(ctx, "DATABASES", "name"); err != nil {
		return err
	}
	if l.users, err = c.showBy(ctx, "USERS", "name"); err != nil {
		return err
	}
	c.limits = l
	return nil
}

// size fills in what a pool may have. A size of 0 is no limit.
//
// The console shows a database's size whether it is its own or the default, so
// one that equals the default is taken for it. It shows a user's own limits
// only from version 1.23.
func (l limits) size(pool *record.Pool) {
	database, user := l.databases[pool.Database], l.users[pool.User]
	pool.Size, pool.Setting = database.sum("pool_size"), "pool_size"
	if user["pool_size"] != "" {
		pool.Size = user.sum("pool_size")
	} else if pool.Size == l.defaultSize {
		pool.Setting = "default_pool_size"
	}
	pool.Reserve = database.sum("reserve_pool", "reserve_pool_size") // a version has one of them
	if user["reserve_pool_size"] != "" {
		pool.Reserve = user.sum("reserve_pool_size")
	}
	for _, limit := range []struct {
		setting string
		most    int
	}{
		{"max_db_connections", database.sum("max_connections")},
		{"max_user_connections", cmp.Or(user.sum("max_user_connections"), l.maxPerUser)},
	} {
		if limit.most <= 0 {
			continue
		}
		if pool.Size == 0 || limit.most < pool.Size {
			pool.Size, pool.Setting = limit.most, limit.setting
		}
		pool.Reserve = min(pool.Reserve, limit.most-pool.Size)
	}
}

func (c *Collector) reading(ctx context.Context) (*record.Pooler, error) {
	pools, err := c.show(ctx, "POOLS")
	if err != nil {
		return nil, err
	}
	stats, err := c.show(ctx, "STATS")
	if err != nil {
		return nil, err
	}
	reading, used := &record.Pooler{}, map[string]bool{}
	for _, r := range pools {
		pool := record.Pool{
			Database: r["database"], User: r["user"], Mode: r["pool_mode"],
			Clients: r.sum("cl_active", "cl_waiting"), Waiting: r.sum("cl_waiting"), Active: r.sum("sv_active"),
			Open: r.sum("sv_active", "sv_being_canceled", "sv_idle", "sv_used", "sv_tested", "sv_login"),
		}
		if pool.Database != consoleDatabase && pool.Clients+pool.Open > 0 {
			reading.Pools, used[pool.Database] = append(reading.Pools, pool), true
			reading.Clients += pool.Clients
		}
	}
	// A database that the wildcard entry stands for is listed once it is in use.
	isNew := func(p record.Pool) bool { return c.limits.databases[p.Database] == nil }
	if time.Since(c.limits.readAt) > limitsInterval || slices.ContainsFunc(reading.Pools, isNew) {
		if err := c.readLimits(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.locate(ctx, reading.Pools); err != nil {
		return nil, err
	}
	reading.MaxClients = c.limits.maxClients
	for i := range reading.Pools {
		pool := &reading.Pools[i]
		c.limits.size(pool)
		pool.Server = c.servers[poolKey{pool.Database, pool.User}]
	}
	for _, r := range stats {
		if used[r["database"]] {
			reading.Totals = append(reading.Totals, record.PoolerTotals{
				Database: r["database"], Transactions: r.number("total_xact_count"), Queries: r.number("total_query_count"),
				TransactionTime: time.Duration(r.number("total_xact_time")) * time.Microsecond,
				WaitTime:        time.Duration(r.number("total_wait_time")) * time.Microsecond,
			})
		}
	}
	return reading, nil
}
