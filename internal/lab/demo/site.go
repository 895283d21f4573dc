package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	// drainTimeout is how long the requests under way get at shutdown.
	drainTimeout = 2 * time.Second
)

// Site is where a lab service runs on its own.
type Site struct {
	Host string
	// Port is 0 for a free one.
	Port int
	// Log receives notices and the service's log.
	Log io.Writer
}

// Host is what a service that is starting can ask for.
type Host struct {
	// URL is where the service will answer.
	URL string

	workspace
	log io.Writer
	// throwawayDSN is set once FillDatabase has started a server.
	throwawayDSN string
	// suggestion is the path of a scenario for the service, if it has one.
	suggestion string
}

// Run serves the handler that open returns until ctx ends, and then cleans up.
func (s Site) Run(ctx context.Context, name string, open func(*Host) (http.Handler, error)) (err error) {
	// Try the port first, to fail before any slow work. It then stays shut until
	// the service is open, because an open port is taken to mean ready.
	probe, err := net.Listen("tcp", net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
	if err != nil {
		return fmt.Errorf("%w; choose another address with --host or --port", err)
	}
	address := probe.Addr().String()
	if err := probe.Close(); err != nil {
		return err
	}

	h := &Host{URL: "http://" + address, log: s.Log}
	defer func() { err = errors.Join(err, h.Close()) }()
	handler, err := open(h)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.Log, "Serving %s at %s until Ctrl-C.\n", name, h.URL)
	if h.suggestion != "" {
		fmt.Fprintf(s.Log, "To diagnose it, in another terminal:\n\n  %s run %s\n\n", program, shellQuote(h.suggestion))
	}
	return serve(ctx, listener, handler)
}

// serve answers on listener until ctx ends.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		return server.Close()
	}
	return nil
}

// Logger returns the log for the service.
func (h *Host) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(h.log, nil)) }

// FillDatabase starts a throwaway server for an empty dsn, and says so.
func (h *Host) FillDatabase(ctx context.Context, dsn *string) (err error) {
	if *dsn != "" {
		return nil
	}
	fmt.Fprintln(h.log, "No database was given (--db or DATABASE_URL), so this starts a throwaway PostgreSQL, which ends with it.")
	h.throwawayDSN, err = h.startDatabase(ctx, h.log)
	*dsn = h.throwawayDSN
	return err
}

// Suggest writes a scenario for a service on a throwaway database, which nobody
// could reach otherwise. traffic is its `requests` and what they need.
func (h *Host) Suggest(traffic string) error {
	if h.throwawayDSN == "" {
		return nil
	}
	dsn, err := h.hidePassword(h.throwawayDSN)
	if err != nil {
		return err
	}
	dir, err := h.unpackScenarios()
	if err != nil {
		return err
	}
	h.suggestion = filepath.Join(dir, "running.yaml")
	return os.WriteFile(h.suggestion, fmt.Appendf(nil, "target: %q\ndatabase: %q\n%s", h.URL, dsn, traffic), 0o600)
}

// hidePassword moves the password of dsn to a private libpq password file.
func (h *Host) hidePassword(dsn string) (string, error) {
	u, err := url.Parse(dsn)
	if err != nil {
		return "", errors.New("the throwaway database's DSN is not a URL")
	}
	file, err := h.path("pgpass")
	if err != nil {
		return "", err
	}
	password, _ := u.User.Password()
	u.User = url.User(u.User.Username())
	query := u.Query()
	query.Set("passfile", file)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq reads + as itself
	return u.String(), os.WriteFile(file, []byte("*:*:*:*:"+password+"\n"), 0o600)
}
