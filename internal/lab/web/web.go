// Package web owns the lab's page: its routes, and who may use them. Every view
// is rendered here, with the report's own charts, and works without JavaScript.
// It measures and judges nothing.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
)

const (
	readTimeout = 10 * time.Second
	// drainTimeout is how long the requests under way get at shutdown.
	drainTimeout = time.Second
)

// site answers the routes.
type site struct {
	lab *runs.Lab
	// instance tells an open page that the lab at its address is another one now.
	instance string
}

// Handler serves the page of a lab. Its routes are a contract.
func Handler(lab *runs.Lab) http.Handler {
	s := site{lab, rand.Text()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.overview)
	for _, e := range setup.Experiments {
		mux.HandleFunc("GET /"+e.Name, s.experiment(e))
	}
	mux.HandleFunc("GET /runs", s.list)
	mux.HandleFunc("POST /runs", s.start)
	mux.HandleFunc("GET /runs/{id}", s.withRun(s.show))
	mux.HandleFunc("POST /runs/{id}/stop", s.stop)
	mux.HandleFunc("GET /runs/{id}/report.html", s.withResult(sendReport))
	mux.HandleFunc("GET /runs/{id}/result.json", s.withResult(sendJSON))
	mux.HandleFunc("GET /compare", s.compare)
	mux.HandleFunc("GET /lab.css", asset("text/css", stylesheet))
	mux.HandleFunc("GET /lab.js", asset("text/javascript", script))
	return guard(mux)
}

// Serve answers on listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, lab *runs.Lab) error {
	server := &http.Server{Handler: Handler(lab), ReadTimeout: readTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the lab's page: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
