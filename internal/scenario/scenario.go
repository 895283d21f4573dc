// Package scenario owns what a user asks to have run: the scenario file, its
// validation, and the Scenario value that flags and files both produce. It
// sends nothing and knows no collector.
package scenario

import "time"

// Scenario is a validated description of a run, with variables expanded and
// files read.
type Scenario struct {
	// Dir is the scenario file's folder, where its shell commands run. Empty
	// means the working directory.
	Dir string
	// Target is scheme://host[:port], perhaps with a base path that comes
	// before each request's. It is empty when Service starts the target.
	Target string
	// Database is the DSN to watch. Empty means load only.
	Database string
	// OtherDatabases and Poolers are watched beside it. A pooler is its DSN.
	OtherDatabases []OtherDatabase
	Poolers        []string
	// CPU has the endpoints that give the CPU time of nodes on other hosts.
	CPU []CPUSource
	// Requests is a weighted mix or, when Flow is set, each user's sequence.
	Requests []Request
	Flow     bool
	// Flows, if any, cut that sequence into several, of which a pass takes one.
	Flows []Flow
	// Setup is what each user sends once, outside the figures. SetupAgainOn has
	// the statuses that say that its login has expired; none means 401.
	Setup        []Request
	SetupAgainOn []int
	Data         *Data
	Auth         Auth
	Load         Load
	// NoProbes leaves out the steps that send each request name alone.
	NoProbes bool
	Goal     Goal
	// Seed makes templates, the mix and the order of data repeatable.
	Seed uint64
	// Insecure skips TLS verification; CACert holds PEM roots to trust, as
	// TargetTLS and OtherTLS say; HTTP2 speaks HTTP/2.
	Insecure bool
	CACert   []byte
	HTTP2    bool

	Thresholds []string
	Service    *Service
	Tap        *Tap
	Gauges     []Gauge
	// DBCores is the cores of a database on another host; 0 is unknown.
	DBCores float64

	// Reset is a shell command run before each trial, and Restart one that
	// restarts PostgreSQL.
	Reset   string
	Restart string
	// Repeats is the trials of each variant; 0 means the default.
	Repeats int
	// Variants has sweeps already expanded, and no baseline.
	Variants []Variant
	// Rehearsals are in force throughout. Only a variant sets them.
	Rehearsals []Rehearsal

	// Warnings are sentences about how the run was asked for, for its result.
	Warnings []string
	// Variables holds what the file took from the environment, by name.
	Variables map[string]string

	// places maps each template and threshold of a file to its "file:line", for
	// the mistakes that show only once flags have had their say.
	places map[string]string
}

// Request is one named request. Path, header values and Body are templates.
type Request struct {
	Name    string
	Method  string
	Path    string // from "/", with the query
	Headers []Header
	Body    []byte
	Weight  float64
	Expect  Expect
	Capture []Capture
	// Think is a user's pause after the reply.
	Think time.Duration
}

// Header is one request header. A name may be repeated.
type Header struct{ Name, Value string }

// Expect says what counts as a success.
type Expect struct {
	// Statuses lists the good ones; none means any 2xx or 3xx.
	Statuses []int
	// Body is text that the reply's body must contain.
	Body string
}

// Order says how rows of data are picked.
type Order string

// The orders of data.
const (
	OrderRandom     Order = "random"
	OrderSequential Order = "sequential" // in turn, starting again at the end
	OrderUnique     Order = "unique"     // in turn; the load ends with the rows
)

// Data is a table whose columns are template variables. A request of a mix, or
// one pass through a flow, takes one row.
type Data struct {
	File    string
	Order   Order
	Columns []string // trimmed and in lower case
	Rows    Rows
	// Vary has the columns that each pass draws anew, though users keep their rows.
	Vary []string
	// Warning is a sentence for the user, if the file may have been misread.
	Warning string
}

// Auth holds at most one way to authenticate.
type Auth struct {
	Bearer string
	Basic  *Basic
	OAuth2 *OAuth2
}

// Basic is HTTP basic authentication.
type Basic struct{ Username, Password string }

// OAuth2 is the password grant when Username is set, else client credentials.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret string
	Username, Password               string
	Scopes                           []string
	Audience                         string
}

// Load is the plan of steps. With neither Users nor Rate the run ramps.
type Load struct {
	Users []int
	Rate  []float64 // arrivals a second
	// Duration is each step's, without the warm-up; 0 means the default.
	Duration time.Duration
	// Warmup is each step's; nil means the default.
	Warmup *time.Duration
	// Timeout bounds one request; 0 means the default.
	Timeout time.Duration
	// Requests ends a step after that many measured requests; 0 is no bound.
	Requests int64
	// Connections caps the open connections; 0 is no cap.
	Connections int
	// MaxUsers ends a ramp; 0 means the default.
	MaxUsers int
	// Sessions is how many users of a setup share a rate's arrivals; 0 means the default.
	Sessions int
	// Arrivals says how those of a rate are spaced; "" is ArrivalsEven.
	Arrivals Arrivals
	// MaxRate holds users back, so that together they begin no more passes a
	// second; 0 is no bound. Only a flag sets it.
	MaxRate float64
}

// Service is a shell command that the run starts as its target.
type Service struct {
	Command string
	// Database is the service's DATABASE_URL; empty means Scenario.Database.
	Database string
	Replicas int // at least 1
	Env      map[string]string
	// Ready is a path that answers 2xx once a replica is up. Empty means that
	// an open port is enough.
	Ready string
}

// Tap asks for the wire tap.
type Tap struct {
	// Listen is its address; empty picks a free port on loopback.
	Listen string
	// Upstream is the DSN to which it passes connections, such as a pooler's;
	// empty means the service's database.
	Upstream string
	// TLSCert and TLSKey are the PEM files of the certificate that it shows
	// clients; without them it makes its own.
	TLSCert, TLSKey string
	// Delay is added to each round trip.
	Delay time.Duration
}

// Gauge is a number to poll: Path within the JSON or Prometheus text at URL,
// or else the result of SQL, run on URL if that is set and else on the
// scenario's database.
type Gauge struct{ Name, URL, Path, SQL string }

// Variant is a change to the baseline. Zero fields change nothing.
type Variant struct {
	Name     string
	Replicas int
	Env      map[string]string
	Load     *Load // its non-zero fields override the baseline's
	Data     *Data
	TapDelay *time.Duration
	// Postgres holds server settings by name.
	Postgres map[string]string
	// Storage holds storage options, such as fillfactor, by table and option.
	Storage   map[string]map[string]string
	PgBouncer *PgBouncer
	// RoleSettings and DatabaseSettings hold settings by their owner and name.
	RoleSettings, DatabaseSettings map[string]map[string]string
	// Indexes are CREATE INDEX statements.
	Indexes []string
	// OtherDatabase is the server that settings, options and indexes are for,
	// counted from 1 in OtherDatabases; 0 is the scenario's database.
	OtherDatabase int
	Rehearsals    []Rehearsal
	// Apply and Undo are shell commands run around each trial.
	Apply, Undo string
}

// PgBouncer puts a pooler between the service and the database.
type PgBouncer struct {
	Mode string // "session" or "transaction"
	// PoolSize is its server connections; 0 means PgBouncer's default.
	PoolSize int
}

// ServiceDatabase returns the DSN that the service itself connects to.
func (s *Scenario) ServiceDatabase() string {
	if s.Service != nil && s.Service.Database != "" {
		return s.Service.Database
	}
	return s.Database
}
