package tours

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/chokepoint/chokepoint/internal/lab/tours/broker"
)

const maxBodyBytes = 1 << 20

// created is the message about a new tour.
type created struct {
	ID     int64  `json:"id"`
	Tenant string `json:"tenant"`
	Rows   int    `json:"rows"`
}

func (s *Service) createTour(w http.ResponseWriter, r *http.Request) {
	author, err := s.authenticate(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, err.Error())
		return
	}
	tenant := r.PathValue("tenant")
	if _, known := s.store.tenant(tenant); !known {
		refuse(w, http.StatusNotFound, fmt.Sprintf("there is no tenant %q; use ACME, or T02 to T40", tenant))
		return
	}
	t, status, err := readTour(w, r)
	if err != nil {
		refuse(w, status, err.Error())
		return
	}

	id, err := s.store.create(r.Context(), tenant, author, t)
	if err != nil {
		if r.Context().Err() == nil {
			s.log.Error("could not store a tour", "tenant", tenant, "error", err)
		}
		refuse(w, http.StatusServiceUnavailable, "the database did not confirm the tour")
		return
	}
	event := created{ID: id, Tenant: tenant, Rows: t.rows()}
	// The tour is committed, so a broker that fails must not invite a retry.
	if err = s.publish(r.Context(), event); err != nil {
		s.log.Error("stored a tour, but could not publish it", "tour", id, "error", err)
	}
	reply(w, http.StatusCreated, struct {
		created
		Published bool `json:"published"`
	}{event, err == nil})
}

// readTour returns the tour in r, or the status that refuses it.
func readTour(w http.ResponseWriter, r *http.Request) (*tour, int, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("a tour may have %d bytes at most", maxBodyBytes)
	}
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("read the body: %w", err)
	}
	t, err := parseTour(body)
	return t, http.StatusBadRequest, err
}

// publish goes on even if the client has left.
func (s *Service) publish(ctx context.Context, event created) error {
	message, err := json.Marshal(event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dependencyTimeout)
	defer cancel()
	return s.queue.Publish(ctx, message)
}

// consume only counts: a consumer that used the database would add a second
// client to what is being measured.
func (s *Service) consume(message []byte) {
	var event created
	if err := json.Unmarshal(message, &event); err != nil {
		s.log.Warn("dropped a message that is not about a tour", "error", err)
		return
	}
	s.consumed.Add(1)
}

func (s *Service) showQueue(w http.ResponseWriter, r *http.Request) {
	counts, err := s.queue.Counts(r.Context())
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "the broker does not answer")
		return
	}
	reply(w, http.StatusOK, struct {
		broker.Counts
		ConsumedHere uint64 `json:"consumed_here"`
	}{counts, s.consumed.Load()})
}

func (s *Service) showHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), dependencyTimeout)
	defer cancel()
	switch {
	case s.store.pool.Ping(ctx) != nil:
		refuse(w, http.StatusServiceUnavailable, "the database does not answer")
	case !s.queue.Connected():
		refuse(w, http.StatusServiceUnavailable, "the broker does not answer")
	default:
		reply(w, http.StatusOK, struct {
			Status string `json:"status"`
		}{"up"})
	}
}

func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, struct {
		Error string `json:"error"`
	}{reason})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}
