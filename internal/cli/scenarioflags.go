package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// requestFlags override what a scenario sends, and to whom.
type requestFlags struct {
	method              string
	headers, data       []string
	binary              string
	dataFile, dataOrder string
	seed                uint64
	insecure, http2     bool
	cacert              string
	service, ready      string
	replicas            int
	// counted is set when replicas only says how many there are.
	counted bool
}

func (f *requestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.method, "request", "X", "", "HTTP `method` (default GET, or POST with a body)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a request header, as `'Name: value'`; may be repeated")
	flags.StringArrayVarP(&f.data, "data", "d", nil, "the request `body`, or @FILE, as in curl; valid JSON is sent as application/json")
	flags.StringVar(&f.binary, "data-binary", "", "the same as --data `body`, but @FILE keeps its line breaks")
	flags.StringVar(&f.dataFile, "data-file", "", "CSV or JSON Lines `file` whose columns are {{variables}}")
	flags.StringVar(&f.dataOrder, "data-order", "", "`order` of its rows: random (the default), sequential or unique")
	flags.Uint64Var(&f.seed, "seed", 0, "makes templates, the mix, random arrivals and the order of data repeatable")
	flags.BoolVarP(&f.insecure, "insecure", "k", false, "do not verify the certificates of the target, the token endpoint and gauges")
	flags.StringVar(&f.cacert, "cacert", "", "trust the certificates in this PEM `file`")
	flags.BoolVar(&f.http2, "http2", false, "speak HTTP/2")
	flags.StringVar(&f.service, "service", "", "start this shell `command` as the target, with PORT and DATABASE_URL set")
	flags.IntVar(&f.replicas, "replicas", 0, "copies of the service to start (default 1)")
	flags.StringVar(&f.ready, "ready", "", "`path` that answers 2xx once a replica is up (default an open port)")
}

func (f *requestFlags) apply(cmd *cobra.Command, env *Env, sc *scenario.Scenario) (err error) {
	if err := f.applyToRequests(cmd, env, sc); err != nil {
		return err
	}
	if f.dataFile != "" {
		if err := sc.ReadData(f.dataFile, scenario.Order(f.dataOrder)); err != nil {
			return err
		}
	} else if f.dataOrder != "" {
		return errors.New("--data-order needs --data-file")
	}
	if cmd.Flags().Changed("seed") {
		sc.Seed = f.seed
	}
	sc.Insecure, sc.HTTP2 = sc.Insecure || f.insecure, sc.HTTP2 || f.http2
	if f.cacert != "" {
		if sc.CACert, err = scenario.ReadCACert(f.cacert); err != nil {
			return fmt.Errorf("--cacert: %w", err)
		}
	}
	return f.applyToService(cmd, sc)
}

func (f *requestFlags) applyToRequests(cmd *cobra.Command, env *Env, sc *scenario.Scenario) error {
	var headers []scenario.Header
	for _, line := range f.headers {
		header, err := scenario.ParseHeader(line)
		if err != nil {
			return fmt.Errorf("-H: %w", err)
		}
		headers = append(headers, header)
	}
	body, err := scenario.CurlData(f.data, env.Stdin)
	hasBody := len(f.data) > 0 || cmd.Flags().Changed("data-binary")
	if cmd.Flags().Changed("data-binary") {
		if len(f.data) > 0 {
			return errors.New("give either -d or --data-binary")
		}
		body, err = scenario.CurlBinary(f.binary, env.Stdin)
	}
	if err != nil {
		return err
	}
	sc.OverrideSetupHeaders(headers)
	for i := range sc.Requests {
		r := &sc.Requests[i]
		r.Headers = scenario.OverrideHeaders(r.Headers, headers)
		if hasBody {
			if r.Body = body; r.Method == "GET" {
				r.SetMethod("POST")
			}
		}
		if f.method != "" {
			r.SetMethod(f.method)
		}
	}
	return nil
}

func (f *requestFlags) applyToService(cmd *cobra.Command, sc *scenario.Scenario) error {
	if f.service != "" {
		if sc.Service == nil {
			sc.Service = &scenario.Service{Replicas: 1}
		}
		sc.Service.Command, sc.Target = f.service, ""
	}
	replicas := cmd.Flags().Changed("replicas")
	switch {
	case sc.Service == nil && (replicas && !f.counted || f.ready != ""):
		return errors.New("--replicas and --ready need --service")
	case replicas && f.replicas < 1:
		return errors.New("--replicas must be at least 1")
	case sc.Service != nil:
		sc.Service.Replicas, sc.Service.Ready = cmp.Or(f.replicas, sc.Service.Replicas), cmp.Or(f.ready, sc.Service.Ready)
	}
	return nil
}

// loadFlags override a scenario's plan of steps.
type loadFlags struct {
	scenario.Load
	warmup   time.Duration
	arrivals string
	// ownDuration is set when the command reads Duration in its own way.
	ownDuration bool
}

func (f *loadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntSliceVar(&f.Users, "users", nil, "a step for each number of users, as in `1,4,16`")
	flags.Float64SliceVar(&f.Rate, "rate", nil, "a step for each rate of arrivals a second, as in `100,200`")
	flags.Lookup("rate").DefValue = "" // pflag would print an empty list of floats as a default
	flags.StringVar(&f.arrivals, "arrivals", "", "`spacing` of a rate's arrivals: even (the default), or random as independent users come")
	flags.DurationVar(&f.Duration, "duration", 0, fmt.Sprintf("of each step, after its warm-up (default %v; a ramp's are shorter)", investigate.DefaultDuration))
	flags.DurationVar(&f.warmup, "warmup", 0, fmt.Sprintf("before each step (default a fifth of it, at most %v)", investigate.DefaultWarmup))
	flags.Int64Var(&f.Requests, "requests", 0, "end each step after this many requests")
	flags.IntVar(&f.Connections, "connections", 0, "cap on open connections; arrivals past it queue")
	flags.DurationVar(&f.Timeout, "timeout", 0, "of each request (default 30s)")
	flags.IntVar(&f.Sessions, "sessions", 0, "users of the scenario's setup who share a rate's arrivals (default 100)")
	flags.IntVar(&f.MaxUsers, "max-users", 0, fmt.Sprintf("where a ramp ends (default %d)", investigate.DefaultMaxUsers))
}

func (f *loadFlags) apply(cmd *cobra.Command, plan *scenario.Load) error {
	for _, flag := range []struct {
		name     string
		positive bool
	}{
		{"users", len(f.Users) > 0 && slices.Min(f.Users) > 0},
		{"rate", len(f.Rate) > 0 && slices.Min(f.Rate) > 0 && !math.IsInf(slices.Max(f.Rate), 1)},
		{"duration", f.Duration > 0}, {"timeout", f.Timeout > 0}, {"requests", f.Requests > 0},
		{"connections", f.Connections > 0}, {"max-users", f.MaxUsers > 0}, {"sessions", f.Sessions > 0},
	} {
		if given := cmd.Flags().Lookup(flag.name); given.Changed && !flag.positive {
			return fmt.Errorf("--%s must be above zero, not %s", flag.name, given.Value)
		}
	}
	switch {
	case f.warmup < 0:
		return fmt.Errorf("--warmup cannot be negative, as %v is", f.warmup)
	case f.Users != nil && f.Rate != nil:
		return errors.New("give either --users or --rate")
	case f.Users != nil || f.Rate != nil:
		plan.Users, plan.Rate = f.Users, f.Rate
	}
	if cmd.Flags().Changed("warmup") {
		plan.Warmup = &f.warmup
	}
	if !f.ownDuration {
		plan.Duration = cmp.Or(f.Duration, plan.Duration)
	}
	plan.Timeout = cmp.Or(f.Timeout, plan.Timeout)
	plan.Requests, plan.Connections = cmp.Or(f.Requests, plan.Requests), cmp.Or(f.Connections, plan.Connections)
	plan.MaxUsers, plan.Sessions = cmp.Or(f.MaxUsers, plan.MaxUsers), cmp.Or(f.Sessions, plan.Sessions)
	arrivals, err := scenario.ParseArrivals(f.arrivals)
	if err != nil {
		return fmt.Errorf("--arrivals: %w", err)
	}
	if arrivals == scenario.ArrivalsRandom && len(plan.Rate) == 0 {
		return errors.New("--arrivals random needs --rate: users send when their last reply has come")
	}
	plan.Arrivals = cmp.Or(arrivals, plan.Arrivals)
	return nil
}

func registerNoProbes(cmd *cobra.Command, noProbes *bool) {
	cmd.Flags().BoolVar(noProbes, "no-probes", false, "do not send each request of a mix alone after the load")
}

// watchedFlags override what is observed and judged, whoever makes the load.
type watchedFlags struct {
	databases          []string
	nodes              nodeFlags
	cores              float64
	tap                tapFlags
	gauges, thresholds []string
}

func (f *watchedFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.databases, "db", nil, "`DSN` of the database to watch (default $DATABASE_URL, or libpq's variables)")
	f.nodes.register(cmd)
	flags.Float64Var(&f.cores, "db-cores", 0, "cores of a database on another host")
	f.tap.register(cmd)
	flags.StringArrayVar(&f.gauges, "gauge", nil, "poll a number: `NAME=URL#PATH` for JSON or Prometheus, or NAME=sql:QUERY; may be repeated")
	flags.StringArrayVar(&f.thresholds, "threshold", nil, "exit 3 unless this `condition` holds, such as 'p95 < 500ms'; may be repeated")
}

// database returns the last --db, or "".
func (f *watchedFlags) database() string {
	if len(f.databases) == 0 {
		return ""
	}
	return f.databases[len(f.databases)-1]
}

func (f *watchedFlags) apply(cmd *cobra.Command, env *Env, sc *scenario.Scenario) error {
	sc.Database = env.database(f.database(), sc)
	if len(f.databases) > 1 {
		warning := fmt.Sprintf("--db was given %d times, and only the last counts. To watch several servers, give the others with --also-db.", len(f.databases))
		sc.Warnings = append(sc.Warnings, warning)
		fmt.Fprintln(env.Stderr, "warning:", warning)
	}
	if err := f.nodes.apply(sc); err != nil {
		return err
	}
	if cmd.Flags().Changed("db-cores") {
		if sc.DBCores = f.cores; !(f.cores > 0) || math.IsInf(f.cores, 1) {
			return fmt.Errorf("--db-cores must be above zero, not %v", f.cores)
		}
	}
	if err := f.tap.apply(cmd, sc); err != nil {
		return err
	}
	for _, text := range f.gauges {
		gauge, err := scenario.ParseGauge(text)
		if err != nil {
			return fmt.Errorf("--gauge: %w", err)
		}
		sc.Gauges = append(slices.DeleteFunc(sc.Gauges, func(g scenario.Gauge) bool { return g.Name == gauge.Name }), gauge)
	}
	if f.thresholds != nil {
		sc.Thresholds = f.thresholds
	}
	return nil
}

// database picks the DSN to watch: the flag's, the scenario's, or the
// environment's. It returns "" if there is none.
func (e *Env) database(flag string, sc *scenario.Scenario) string {
	dsn := cmp.Or(flag, sc.Database)
	if sc.Service != nil {
		dsn = cmp.Or(dsn, sc.Service.Database)
	}
	dsn = cmp.Or(dsn, e.getenv("DATABASE_URL"))
	if dsn == "" && cmp.Or(e.getenv("PGHOST"), e.getenv("PGPORT"), e.getenv("PGDATABASE"), e.getenv("PGSERVICE")) != "" {
		return "postgres://" // libpq's variables fill it in
	}
	return dsn
}
