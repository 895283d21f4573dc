package systems

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// startReplicas returns what hands requests to the plan's replicas in turn.
func startReplicas(ctx context.Context, p plan) (http.Handler, error) {
	var (
		replicas        []http.Handler
		requests, turns atomic.Int64
	)
	for range max(p.Replicas, 1) {
		s := &service{configs: map[string]*pgx.ConnConfig{}, pools: map[string]*pgxpool.Pool{}, requests: &requests}
		for node, from := range p.Sources {
			if err := s.open(ctx, cmp.Or(p.Application, "api"), node, from); err != nil {
				return nil, fmt.Errorf("connect to %s: %w", node, err)
			}
		}
		mux := http.NewServeMux()
		for _, r := range p.Routes {
			mux.Handle(r.name(), s.handler(r))
		}
		for _, visits := range p.Loops {
			go s.repeat(ctx, visits)
		}
		replicas = append(replicas, withWorkers(p.Workers, mux))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		replicas[turns.Add(1)%int64(len(replicas))].ServeHTTP(w, r)
	}), nil
}

// withWorkers lets that many requests in at once, in order; with 0, any number.
func withWorkers(count int, next http.Handler) http.Handler {
	if count == 0 {
		return next
	}
	busy := make(chan struct{}, count)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case busy <- struct{}{}:
			defer func() { <-busy }()
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

// repeat ends the program at a failure, so that no case is scored without its
// background work.
func (s *service) repeat(ctx context.Context, visits []visit) {
	for ctx.Err() == nil {
		for _, v := range visits {
			if err := s.visit(ctx, v, 1); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "background work failed:", err)
				os.Exit(1)
			}
		}
	}
}
