package tours

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// store writes tours, and holds the fault.
type store struct {
	pool   *pgxpool.Pool
	update Update

	mu sync.RWMutex
	// tenants holds each tenant's configuration as this replica last saw it.
	tenants map[string]string
}

func openStore(ctx context.Context, c Config) (*store, error) {
	if err := CreateSchema(ctx, c.Database); err != nil {
		return nil, err
	}
	config, err := poolConfig(c.Database, c.Pool)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("open the pool: %w", err)
	}
	s := &store{pool: pool, update: c.Update, tenants: map[string]string{}}
	var key, info string
	rows, _ := pool.Query(ctx, "SELECT tenant_key, tenant_info FROM tenant_config") // ForEachRow reports the error
	if _, err := pgx.ForEachRow(rows, []any{&key, &info}, func() error {
		s.tenants[key] = info
		return nil
	}); err != nil {
		pool.Close()
		return nil, fmt.Errorf("read the tenants: %w", err)
	}
	return s, nil
}

func (s *store) issuerSeed(ctx context.Context) (seed []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT seed FROM tours_issuer").Scan(&seed)
	return seed, err
}

func (s *store) tenant(key string) (info string, known bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	info, known = s.tenants[key]
	return info, known
}

// create stores a tour in one transaction, and returns its id.
func (s *store) create(ctx context.Context, tenant, author string, t *tour) (id int64, err error) {
	cached, _ := s.tenant(tenant)
	changed := s.update == UpdateChanged && cached != t.TenantInfo

	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		w := &writer{ctx: ctx, tx: tx}
		if s.update == UpdateFirst || changed {
			w.updateTenant(tenant, t.TenantInfo)
		}
		id = w.insertTour(tenant, author, t)
		if s.update == UpdateLast {
			w.updateTenant(tenant, t.TenantInfo)
		}
		return w.err
	})
	if err == nil && changed {
		s.mu.Lock()
		s.tenants[tenant] = t.TenantInfo
		s.mu.Unlock()
	}
	return id, err
}

// writer sends each statement as a round trip of its own, as an ORM with
// generated keys does; batching them would hide the fault. After an error it
// sends nothing more.
type writer struct {
	ctx context.Context
	tx  pgx.Tx
	err error
}

func (w *writer) updateTenant(tenant, info string) {
	if w.err == nil {
		_, w.err = w.tx.Exec(w.ctx,
			"UPDATE tenant_config SET tenant_info = $1, modified_at = now() WHERE tenant_key = $2", info, tenant)
	}
}

func (w *writer) insertTour(tenant, author string, t *tour) int64 {
	tourID := w.insert("INSERT INTO tours (tenant_key, name, vehicle, created_by) VALUES ($1, $2, $3, $4) RETURNING id",
		tenant, t.Name, t.Vehicle, author)
	for i, s := range t.Stops {
		addressID := w.insert("INSERT INTO tour_addresses (street, postcode, city) VALUES ($1, $2, $3) RETURNING id",
			s.Address.Street, s.Address.Postcode, s.Address.City)
		stopID := w.insert("INSERT INTO tour_stops (tour_id, address_id, sequence, kind) VALUES ($1, $2, $3, $4) RETURNING id",
			tourID, addressID, i+1, s.Kind)
		for _, o := range s.Orders {
			orderID := w.insert("INSERT INTO tour_orders (stop_id, number) VALUES ($1, $2) RETURNING id", stopID, o.Number)
			for _, p := range o.Positions {
				w.insert("INSERT INTO tour_positions (order_id, article, quantity, weight_kg) VALUES ($1, $2, $3, $4) RETURNING id",
					orderID, p.Article, p.Quantity, p.WeightKG)
			}
		}
	}
	return tourID
}

func (w *writer) insert(sql string, args ...any) (id int64) {
	if w.err == nil {
		w.err = w.tx.QueryRow(w.ctx, sql, args...).Scan(&id)
	}
	return id
}
