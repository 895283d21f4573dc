package record

import "time"

// Server describes the database, once, before any load.
type Server struct {
	Version    string `json:"version"`     // "16.4"
	VersionNum int    `json:"version_num"` // 160004
	Database   string `json:"database"`
	Role       string `json:"role"` // the sampler's
	// Monitor is set when the role sees other roles' activity (pg_monitor).
	Monitor bool `json:"monitor"`
	// StatStatements is set when pg_stat_statements can be read.
	StatStatements bool `json:"stat_statements,omitempty"`
	// Pooler is set when the sampler's own connection goes through a pooler.
	Pooler bool `json:"pooler,omitempty"`
	// Standby is set while it is in recovery. Cluster is its system identifier,
	// which a primary shares with its standbys; "" if it cannot be read.
	Standby bool   `json:"standby,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Provider is "aurora", "rds", "cloudsql", "alloydb", "azure", "neon" or
	// "supabase", where the server's settings or roles show it.
	Provider string `json:"provider,omitempty"`
	// Settings holds pg_settings.setting by name. Sizes are in bytes and times
	// in milliseconds, whatever unit the server keeps them in.
	Settings map[string]string `json:"settings,omitempty"`
	// DatabaseLimits and RoleLimits hold the connection limits that are set.
	DatabaseLimits map[string]int `json:"database_limits,omitempty"`
	RoleLimits     map[string]int `json:"role_limits,omitempty"`
	// Connect is the median time to open and close a bare connection, and
	// RoundTrip the median time of an empty query. 0 is unknown.
	Connect   time.Duration `json:"connect_ns,omitempty"`
	RoundTrip time.Duration `json:"round_trip_ns,omitempty"`
}

// Client names a group of backends. It comes before the first use of its ID.
type Client struct {
	ID          int    `json:"id"` // from 1
	Database    string `json:"database,omitempty"`
	Role        string `json:"role,omitempty"`
	Application string `json:"application,omitempty"`
	Address     string `json:"address,omitempty"` // no port; empty for a Unix socket
	// Type is backend_type where that is not "client backend", such as
	// "autovacuum worker", "parallel worker" or "checkpointer".
	Type string `json:"type,omitempty"`
}

// StatementID is a hash of a statement's text without its literals, so all
// collectors give one statement the same ID. 0 is no statement.
type StatementID uint32

// Statement gives the text of an ID before its first use. It may be repeated.
type Statement struct {
	ID   StatementID `json:"id"`
	Text string      `json:"text"` // without literals or comments
	// Cut is set when the server or the tap kept only the start of the text.
	Cut bool `json:"cut,omitempty"`
}

// State is a backend's pg_stat_activity.state.
type State string

// The states of a backend.
const (
	StateActive  State = "active"
	StateIdle    State = "idle"
	StateIdleTx  State = "idle-tx"
	StateAborted State = "aborted" // idle in a failed transaction
	StateHidden  State = "hidden"  // the role may not see it, or it is starting
)

// Activity is one sample of pg_stat_activity: every client backend of every
// database but the sampler's own, and each server process that is at work.
type Activity struct {
	Backends []Backend `json:"backends,omitempty"`
	// During names the request that was under way, in a step with one user and
	// several request names. It is empty if none was, or it changed meanwhile.
	During string `json:"during,omitempty"`
	// Locks is set when pg_locks was read along with this sample.
	Locks *Locks `json:"locks,omitempty"`
}

// Backend is one row of a sample. It is most of a recording, so its keys are
// short and its ages are in microseconds.
type Backend struct {
	PID    int   `json:"p"`
	Client int   `json:"c"`
	State  State `json:"s,omitempty"`
	// Wait is "Type:name" with the name in lower case, as in "Lock:tuple" and
	// "IO:walsync". It is left out for a backend that is not active.
	Wait string `json:"w,omitempty"`
	// Statement is the running statement or, when not active, the last one.
	Statement StatementID `json:"q,omitempty"`
	// The time since xact_start (0 outside one), query_start and state_change.
	TransactionUS int64 `json:"x_us,omitempty"`
	StatementUS   int64 `json:"q_us,omitempty"`
	StateUS       int64 `json:"s_us,omitempty"`
	// Wrote is set once the transaction has an ID: it wrote or locked a row.
	Wrote bool `json:"xid,omitempty"`
}

// Locks is one reading of pg_locks.
type Locks struct {
	// Waits has every backend that waits for a lock.
	Waits []LockWait `json:"waits,omitempty"`
	// Held has the granted advisory locks and the granted locks on users'
	// tables (not indexes or sequences) of each root of Waits or, when the
	// sampler is timing holds, of every backend. AccessShareLock is kept only
	// on a table that somebody waits for.
	Held []HeldLock `json:"held,omitempty"`
	// AllHeld is set when Held covers every backend.
	AllHeld bool `json:"all_held,omitempty"`
}

// LockWait is one backend's wait for a lock.
type LockWait struct {
	PID int `json:"pid"`
	// Type and Mode are pg_locks' for the lock that is not granted.
	Type string `json:"type"`
	Mode string `json:"mode"`
	// Table is "schema.table": that lock's relation, or else the relation of
	// the tuple lock that the waiter holds. Empty when neither names one.
	Table string `json:"table,omitempty"`
	// TupleMode is the mode of the tuple lock that it holds or waits for.
	TupleMode string `json:"tuple_mode,omitempty"`
	// Row identifies that tuple's row across updates, within this recording
	// only: a small number from 1. It is 0 when the row was not resolved.
	Row int `json:"row,omitempty"`
	// Key is an advisory lock's key in decimal ("42", or "1,2" for a pair), or
	// "classid:objid" for a lock of type "object".
	Key string `json:"key,omitempty"`
	// Blocker is the backend directly ahead, and Root the one at the head of
	// the chain, which waits for no lock. 0 when unknown, and Root in a cycle.
	Blocker int `json:"blocker,omitempty"`
	Root    int `json:"root,omitempty"`
	// Cycle is set when the chain leads into a deadlock.
	Cycle bool `json:"cycle,omitempty"`
}

// HeldLock is a granted lock on a table, or an advisory lock.
type HeldLock struct {
	PID   int    `json:"pid"`
	Mode  string `json:"mode"`
	Table string `json:"table,omitempty"`
	Key   string `json:"key,omitempty"`
}

// Row names a row that was waited for again and again. A redacted recording
// has none.
type Row struct {
	ID    int    `json:"id"`
	Table string `json:"table"`
	Key   string `json:"key"` // "tenant_key = 'ACME'"
}

// Counters is a reading of the server's cumulative counters, about twice a
// second. Database-level ones are of the sampler's database.
type Counters struct {
	Commits   int64 `json:"commits"`
	Rollbacks int64 `json:"rollbacks,omitempty"`
	// OwnTransactions and OwnSessions are the parts of Commits + Rollbacks and
	// of Sessions that the tool itself caused.
	OwnTransactions int64 `json:"own_transactions,omitempty"`
	OwnSessions     int64 `json:"own_sessions,omitempty"`
	Sessions        int64 `json:"sessions,omitempty"`
	Deadlocks       int64 `json:"deadlocks,omitempty"`
	BlocksRead      int64 `json:"blocks_read,omitempty"`
	BlocksHit       int64 `json:"blocks_hit,omitempty"`
	TempFiles       int64 `json:"temp_files,omitempty"`
	TempBytes       int64 `json:"temp_bytes,omitempty"`
	RowsWritten     int64 `json:"rows_written,omitempty"` // inserted, updated and deleted

	WALBytes       int64 `json:"wal_bytes,omitempty"`
	WALBuffersFull int64 `json:"wal_buffers_full,omitempty"`
	Checkpoints    int64 `json:"checkpoints,omitempty"`

	// SamplerWall sums the time that the sampler's queries took. SamplerCPU
	// is its backend's CPU time, where that can be read; else 0.
	SamplerWall time.Duration `json:"sampler_wall_ns,omitempty"`
	SamplerCPU  time.Duration `json:"sampler_cpu_ns,omitempty"`
}

// Usage is how much each table and statement was used since the Usage before
// it, or since the sampler started. Unused ones are left out.
type Usage struct {
	Tables []TableUsage `json:"tables,omitempty"`
	// Statements is from pg_stat_statements, without the sampler's own.
	Statements []StatementUsage `json:"statements,omitempty"`
}

// TableUsage is the change in one row of pg_stat_user_tables.
type TableUsage struct {
	Table       string `json:"table"` // "schema.table"
	SeqScans    int64  `json:"seq_scans,omitempty"`
	SeqRows     int64  `json:"seq_rows,omitempty"`
	IndexScans  int64  `json:"index_scans,omitempty"`
	Inserts     int64  `json:"inserts,omitempty"`
	Updates     int64  `json:"updates,omitempty"`
	HOTUpdates  int64  `json:"hot_updates,omitempty"`
	Deletes     int64  `json:"deletes,omitempty"`
	Autovacuums int64  `json:"autovacuums,omitempty"`
	// These are the table's present state, not changes.
	LiveRows   int64 `json:"live_rows,omitempty"`
	Fillfactor int   `json:"fillfactor,omitempty"`
}

// StatementUsage is the change in pg_stat_statements for one statement.
type StatementUsage struct {
	Statement  StatementID   `json:"statement"`
	Calls      int64         `json:"calls"`
	Time       time.Duration `json:"time_ns"` // execution, lock waits included
	Rows       int64         `json:"rows,omitempty"`
	BlocksRead int64         `json:"blocks_read,omitempty"`
	TempBytes  int64         `json:"temp_bytes,omitempty"`
}
