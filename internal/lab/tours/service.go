// Package tours is a lab service with a known limit. Creating a tour checks a
// token, updates the tenant's row of tenant_config, makes 87 INSERTs in the same
// transaction and publishes a message, so all requests of a tenant queue for one
// row. It knows nothing of the tool that measures it.
package tours

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/chokepoint/chokepoint/internal/lab/tours/broker"
)

// dependencyTimeout bounds connecting to PostgreSQL, and a call to the issuer
// or the broker.
const dependencyTimeout = 10 * time.Second

// Service is one replica.
type Service struct {
	mux      *http.ServeMux
	log      *slog.Logger
	store    *store
	queue    *broker.Queue
	verifier *oidc.IDTokenVerifier // nil when no token is needed
	consumed atomic.Uint64
}

// Open connects to the database, the issuer and the broker, and creates what is
// missing there. Any number of replicas may do so at once.
func Open(ctx context.Context, c Config) (*Service, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	store, err := openStore(ctx, c)
	if err != nil {
		return nil, err
	}
	s := &Service{mux: http.NewServeMux(), log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)), store: store}
	if c.Auth {
		if err := s.trustIssuer(ctx, c); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if s.queue, err = broker.Open(ctx, c.Broker, s.consume); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.mux.HandleFunc("POST /tenants/{tenant}/tours", s.createTour)
	s.mux.HandleFunc("GET /queue", s.showQueue)
	s.mux.HandleFunc("GET /health", s.showHealth)
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close waits for the transactions under way, and lets go of everything.
func (s *Service) Close() error {
	s.store.pool.Close()
	if s.queue == nil {
		return nil
	}
	return s.queue.Close()
}
