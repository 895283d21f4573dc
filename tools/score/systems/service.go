package systems

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ServiceCommand is the argument with which a case runs this program again as
// its service. The program must answer it by calling Serve.
const ServiceCommand = "nodes-service"

const (
	// planVariable holds the service's plan, as JSON.
	planVariable = "SERVICE_PLAN"
	// ownRows is far above the requests in flight, so their own rows never collide.
	ownRows = 1000
)

// plan is all that a service does.
type plan struct {
	Address string
	Sources map[string]source // by node
	Routes  []route
	// Application is the name that its connections bear; "api" if empty.
	Application string
	// Replicas take requests in turn. They share this process, but each has its
	// own pools, and its own Workers, if those are bounded.
	Replicas, Workers int
	// Loops are background work: each repeats its visits.
	Loops [][]visit
}

// source is the service's way to a node.
type source struct {
	DSN  string
	Pool int
}

// route is a request, and its part of the traffic.
type route struct {
	Method, Path string
	Weight       int
	Visits       []visit
	// Label is its name in the scenario, if not the default.
	Label string
}

// name is the one that a scenario gives it by default, and a ServeMux's pattern.
func (r route) name() string { return r.Method + " " + r.Path }

// visit is steps that hold one connection to Node or, without a Node, none.
type visit struct {
	Node        string
	Transaction bool
	Steps       []step
}

// step is one of: a statement, whose $1 is a row that no other request in
// flight has; a wait, as for another service; rounds of work on a core.
type step struct {
	SQL    string
	Pause  time.Duration
	Hashes int
	// Prefix makes $1 a text: this, and then the row.
	Prefix string
}

type service struct {
	configs  map[string]*pgx.ConnConfig
	pools    map[string]*pgxpool.Pool
	requests *atomic.Int64 // of all replicas
}

// Serve runs the service that the environment describes, until ctx ends.
func Serve(ctx context.Context) error {
	var p plan
	if err := json.Unmarshal([]byte(os.Getenv(planVariable)), &p); err != nil {
		return fmt.Errorf("read %s: %w", planVariable, err)
	}
	mux, err := startReplicas(ctx, p)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", p.Address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	if err := (&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}).Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *service) open(ctx context.Context, application, node string, from source) error {
	config, err := pgxpool.ParseConfig(from.DSN)
	if err != nil {
		return err
	}
	config.ConnConfig.RuntimeParams["application_name"] = application
	if node == pooler {
		// A prepared statement does not outlast a transaction there.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	s.configs[node] = config.ConnConfig
	if from.Pool > 0 {
		config.MaxConns = int32(from.Pool)
		s.pools[node], err = pgxpool.NewWithConfig(ctx, config)
	}
	return err
}

func (s *service) handler(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		row := s.requests.Add(1)%ownRows + 1
		for _, v := range r.Visits {
			if err := s.visit(request.Context(), v, row); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
		fmt.Fprintln(w, "ok")
	}
}

func (s *service) visit(ctx context.Context, v visit, row int64) error {
	if v.Node == "" {
		return v.run(ctx, nil, row)
	}
	if pool := s.pools[v.Node]; pool != nil {
		return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return v.run(ctx, conn.Conn(), row) })
	}
	conn, err := pgx.ConnectConfig(ctx, s.configs[v.Node])
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return v.run(ctx, conn, row)
}

func (v visit) run(ctx context.Context, conn *pgx.Conn, row int64) error {
	if v.Transaction {
		return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return visit{Steps: v.Steps}.run(ctx, conn, row) })
	}
	for _, s := range v.Steps {
		if err := s.run(ctx, conn, row); err != nil {
			return err
		}
	}
	return nil
}

func (s step) run(ctx context.Context, conn *pgx.Conn, row int64) (err error) {
	switch {
	case s.Prefix != "":
		_, err = conn.Exec(ctx, s.SQL, fmt.Sprint(s.Prefix, row))
	case strings.Contains(s.SQL, "$1"):
		_, err = conn.Exec(ctx, s.SQL, row)
	case s.SQL != "":
		_, err = conn.Exec(ctx, s.SQL)
	case s.Hashes > 0:
		var block [4096]byte
		for range s.Hashes {
			sum := sha256.Sum256(block[:])
			copy(block[:], sum[:])
		}
	default:
		time.Sleep(s.Pause)
	}
	return err
}
