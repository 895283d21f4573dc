// Package pglocal owns throwaway PostgreSQL servers for demos and tests. Each
// has a new cluster in a temporary folder, listens on loopback only unless told
// otherwise, and leaves nothing behind. It never touches an existing cluster.
package pglocal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const superuser = "postgres"

// Options configures a server. The zero value is a durable server with
// PostgreSQL's own defaults.
type Options struct {
	// BinDir holds initdb and postgres. Empty means CHOKEPOINT_PG_BIN, else the
	// installed ones, else a download.
	BinDir string
	// Settings go into postgresql.conf, so ALTER SYSTEM can override them.
	Settings map[string]string
	// TLS offers TLS with a self-signed certificate, and makes DSN require it.
	TLS bool
	// AlsoListen is a further address to listen on, for a caller in a network
	// namespace of its own. Logins by it need a line in pg_hba.conf.
	AlsoListen string
	// Log receives notices for the user, such as that of a download.
	Log io.Writer
}

// Server is a running server.
type Server struct {
	binDir     string
	dir        *proc.TempDir
	user       *proc.User
	port       int
	password   string
	tls        bool
	alsoListen string

	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	mu         sync.Mutex // held through a launch, a restart and Stop
	postmaster *proc.Process
	stopped    bool
}

// Start creates a cluster and returns once it accepts connections. ctx bounds
// the start only; the server runs until Stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("the throwaway PostgreSQL needs Linux or macOS; on Windows, run this under WSL")
	}
	s := &Server{user: proc.Unprivileged(), password: rand.Text(), tls: opts.TLS, alsoListen: opts.AlsoListen}
	var err error
	if s.binDir, err = findBinaries(ctx, opts, s.user); err != nil {
		return nil, err
	}
	if err := s.start(ctx, func() error { return s.createCluster(ctx, opts.Settings) }); err != nil {
		return nil, err
	}
	return s, nil
}

// start makes the server's folder, has fill put a cluster in it, and launches that.
func (s *Server) start(ctx context.Context, fill func() error) (err error) {
	if s.dir, err = proc.NewTempDir("chokepoint-pg-", s.user); err != nil {
		return err
	}
	if err = fill(); err == nil {
		err = s.launchOnFreePort(ctx)
	}
	if err != nil {
		return errors.Join(err, s.dir.Remove())
	}
	watchCtx, cancel := context.WithCancel(context.Background())
	s.stopWatching = cancel
	s.watching.Go(func() { s.serveRestarts(watchCtx) })
	return nil
}

// DSN returns the superuser's URL for a database. "postgres" always exists.
func (s *Server) DSN(database string) string {
	u := url.URL{
		Scheme: "postgres", User: url.UserPassword(superuser, s.password),
		Host: fmt.Sprintf("127.0.0.1:%d", s.port), Path: "/" + database, RawQuery: "sslmode=disable",
	}
	if s.tls {
		u.RawQuery = "sslmode=require"
	}
	return u.String()
}

// CreateDatabase creates an empty database and returns its DSN.
func (s *Server) CreateDatabase(ctx context.Context, name string) (dsn string, err error) {
	if err := s.exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize()); err != nil {
		return "", fmt.Errorf("create database %q: %w", name, err)
	}
	return s.DSN(name), nil
}

func (s *Server) connect(ctx context.Context) (*pgx.Conn, error) {
	// What is not spelled out here would be taken from the user's PG* variables.
	config, err := pgx.ParseConfig(s.DSN("postgres") +
		"&target_session_attrs=any&channel_binding=prefer&sslnegotiation=postgres&sslrootcert=&sslcert=&sslkey=")
	if err != nil {
		return nil, err
	}
	clear(config.RuntimeParams)
	return pgx.ConnectConfig(ctx, config)
}

func (s *Server) exec(ctx context.Context, sql string) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// BinDir returns the folder of the server's programs.
func (s *Server) BinDir() string { return s.binDir }

// DataDir returns the cluster's folder.
func (s *Server) DataDir() string { return s.path("data") }

func (s *Server) path(name string) string { return filepath.Join(s.dir.Path, name) }

// Stop ends the server and removes its files. It may be called again.
func (s *Server) Stop() error {
	s.stopWatching()
	s.watching.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	s.postmaster.Stop(stopGrace)
	return s.dir.Remove()
}
