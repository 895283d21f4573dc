package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/chokepoint/chokepoint/internal/lab/tours"
	"github.com/chokepoint/chokepoint/internal/lab/tours/broker"
	"github.com/chokepoint/chokepoint/internal/lab/tours/issuer"
)

const toursIntro = `The tours service: each request updates its tenant's row of tenant_config, then makes 87 INSERTs
in the same transaction. All requests are for one tenant. The tap adds 1 ms to each round trip,
as if the database were on another machine.`

const toursStudyIntro = toursIntro + `
The study tries replicas, pools, settings and PgBouncer against three changes to the code.`

// setUpTours starts one issuer and one broker for all replicas, which also
// gives the load a token URL and a gauge that outlast each trial.
func setUpTours(ctx context.Context, s *Stage) error {
	// A variant may alter a table before any replica has run.
	if err := tours.CreateSchema(ctx, s.variables["DATABASE_URL"]); err != nil {
		return err
	}
	messages, err := broker.Listen(broker.AnyPort, broker.AnyPort)
	if err != nil {
		return err
	}
	s.OnClose(messages.Close)
	s.variables["TOURS_BROKER"], s.variables["TOURS_MONITOR"] = messages.URL(), messages.MonitorURL()

	handler, err := newIssuer()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- serve(serving, listener, handler) }()
	s.OnClose(func() error {
		stop()
		return <-served
	})
	s.variables["TOURS_ISSUER"] = "http://" + listener.Addr().String()
	return nil
}

func newIssuer() (http.Handler, error) {
	tokens, err := issuer.New(issuer.NewSeed())
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	tokens.Register(mux)
	return mux, nil
}

// ServeTours runs the tours service until ctx ends.
func ServeTours(ctx context.Context, site Site, c tours.Config) error {
	return site.Run(ctx, "tours", func(h *Host) (http.Handler, error) {
		if err := h.FillDatabase(ctx, &c.Database); err != nil {
			return nil, err
		}
		c.Log = h.Logger()
		service, err := tours.Open(ctx, c)
		if err != nil {
			return nil, err
		}
		h.OnClose(service.Close)
		return service, h.Suggest(toursTraffic(h.URL, c))
	})
}

// toursTraffic is the part of a scenario that loads the service at url.
func toursTraffic(url string, c tours.Config) string {
	const requests = "requests:\n  - {method: POST, path: /tenants/ACME/tours, body_file: tour.json}\n"
	switch {
	case !c.Auth:
		return requests
	case c.Issuer != "":
		return requests + "auth: {bearer: \"${TOKEN}\"}\n"
	default:
		return requests + fmt.Sprintf("auth:\n  oauth2: {token_url: %q, client_id: %s, client_secret: %s}\n",
			url+issuer.TokenPath, issuer.ClientID, issuer.ClientSecret)
	}
}

// ServeIssuer runs the built-in issuer alone until ctx ends.
func ServeIssuer(ctx context.Context, site Site) error {
	return site.Run(ctx, "the issuer", func(*Host) (http.Handler, error) { return newIssuer() })
}

// ServeBroker runs the embedded broker alone, on loopback, until ctx ends.
func ServeBroker(ctx context.Context, port, monitorPort int, log io.Writer) error {
	messages, err := broker.Listen(orAnyPort(port), orAnyPort(monitorPort))
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "Serving the broker at %s. The queue's depth is \"messages\" at %s.\n", messages.URL(), messages.MonitorURL())
	<-ctx.Done()
	return messages.Close()
}

// orAnyPort translates 0, which NATS takes for its default.
func orAnyPort(port int) int {
	if port == 0 {
		return broker.AnyPort
	}
	return port
}
