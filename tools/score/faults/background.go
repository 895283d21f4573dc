package faults

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

// loop is one of a background's loops, with what it runs on.
type loop struct {
	Background
	db database
}

// RunBackground plays the form's other clients until ctx ends, and calls ready
// once they are connected. With no such client it is ready, and done, at once.
// The logins are never a tap's.
func (f Form) RunBackground(ctx context.Context, logins Logins, ready func()) error {
	var loops []loop
	for _, b := range f.Background {
		if b.InService {
			continue
		}
		for range b.Loops {
			conn, err := b.connect(ctx, logins)
			if err != nil {
				return fmt.Errorf("connect %s: %w", b.name(), err)
			}
			defer conn.Close(context.WithoutCancel(ctx))
			if err := b.open(ctx, conn, logins); err != nil {
				return fmt.Errorf("start %s: %w", b.name(), err)
			}
			loops = append(loops, loop{b, conn})
		}
	}
	ready()
	return runLoops(ctx, loops)
}

func (f Form) runInService(ctx context.Context, pool *pgxpool.Pool) error {
	var loops []loop
	for _, b := range f.Background {
		for i := 0; b.InService && i < b.Loops; i++ {
			loops = append(loops, loop{b, pool})
		}
	}
	return runLoops(ctx, loops)
}

func (b Background) name() string { return cmp.Or(b.Application, b.Role, serviceApplication) }

func (b Background) connect(ctx context.Context, logins Logins) (*pgx.Conn, error) {
	dsn := logins.Background
	if b.SameRole {
		dsn = logins.Service
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	config.User = cmp.Or(b.Role, config.User)
	config.RuntimeParams["application_name"] = b.Application
	return pgx.ConnectConfig(ctx, config)
}

// open runs the opening, in which a new connection is the service's.
func (b Background) open(ctx context.Context, conn *pgx.Conn, logins Logins) error {
	if b.opening == nil {
		return nil
	}
	config, err := pgx.ParseConfig(logins.Service)
	if err != nil {
		return err
	}
	return b.opening(ctx, request{db: conn, config: config})
}

func runLoops(ctx context.Context, loops []loop) error {
	group, groupCtx := errgroup.WithContext(ctx)
	for i, l := range loops {
		group.Go(func() error {
			for {
				if err := l.round(groupCtx, request{id: int64(i + 1), db: l.db}); err != nil {
					return fmt.Errorf("run %s: %w", l.name(), err)
				}
			}
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
