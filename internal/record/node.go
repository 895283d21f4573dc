package record

import "time"

// The names of the nodes that a run has without being told. Other servers are
// "standby-1", … and "database-2", …, and poolers "pooler-1", ….
const (
	NodeService  = "service"
	NodeDatabase = "database"
)

// NodeKind says what a further node is.
type NodeKind string

// The kinds of further node.
const (
	KindServer NodeKind = "server"
	KindPooler NodeKind = "pooler"
)

// NodeInfo describes a further server, or a pooler.
type NodeInfo struct {
	Name    string   `json:"name"`
	Kind    NodeKind `json:"kind"`
	Address string   `json:"address,omitempty"` // host and port
	// Tap is set when the run listened on a tap before this server.
	Tap *TapInfo `json:"tap,omitempty"`
}

// On wraps a record that is of a further node: all that a server's sampler, its
// tap and its plans give, a Pooler, and the Notices of either.
// IDs of clients and rows are the node's own.
type On struct {
	Node   string `json:"node"`
	Record Record `json:"record"`
}

// Replication is a server's view of its replication, read along with Counters.
// A server that neither sends nor replays has none.
type Replication struct {
	// Standbys is pg_stat_replication.
	Standbys []Standby `json:"standbys,omitempty"`
	// On a standby, UnreplayedBytes is the WAL received but not yet replayed, and
	// ReplayDelay the age of the last replayed commit while there is any.
	UnreplayedBytes int64         `json:"unreplayed_bytes,omitempty"`
	ReplayDelay     time.Duration `json:"replay_delay_ns,omitempty"`
	// Conflicts counts the statements that replay has cancelled so far.
	Conflicts int64 `json:"conflicts,omitempty"`
}

// Standby is one receiver of a server's WAL.
type Standby struct {
	PID         int    `json:"pid"`
	Application string `json:"application,omitempty"`
	Address     string `json:"address,omitempty"`
	// Node is its name, when it is known to be a watched one.
	Node string `json:"node,omitempty"`
	// Logical is set for a subscriber, and Archiver for a receiver that replays
	// nothing, such as a backup.
	Logical  bool `json:"logical,omitempty"`
	Archiver bool `json:"archiver,omitempty"`
	// Synchronous is set when commits wait for it.
	Synchronous bool `json:"synchronous,omitempty"`
	// BehindBytes is the WAL that it has yet to replay.
	BehindBytes int64         `json:"behind_bytes,omitempty"`
	FlushLag    time.Duration `json:"flush_lag_ns,omitempty"`
	ReplayLag   time.Duration `json:"replay_lag_ns,omitempty"`
}

// Pooler is one reading of PgBouncer's console, about ten times a second.
type Pooler struct {
	Version string `json:"version,omitempty"` // in the first reading only
	// MaxClients is max_client_conn, and Clients the connections that it has.
	MaxClients int `json:"max_clients,omitempty"`
	Clients    int `json:"clients,omitempty"`
	// Pools leaves out the console's own, and those without any connection.
	Pools []Pool `json:"pools,omitempty"`
	// Totals has the cumulative counters of those pools' databases.
	Totals []PoolerTotals `json:"totals,omitempty"`
}

// Pool is the server connections of one database and user.
type Pool struct {
	Database string `json:"database"` // by the pooler's name for it
	User     string `json:"user"`
	Mode     string `json:"mode"` // "session", "transaction" or "statement"
	// Size is the most server connections that it may have, its reserve left out.
	// Setting names what sets that: "default_pool_size", "pool_size",
	// "max_db_connections" or "max_user_connections".
	Size    int    `json:"size"`
	Reserve int    `json:"reserve,omitempty"`
	Setting string `json:"setting,omitempty"`
	// Server is the watched node that it connects to; "" if none is known to be.
	Server string `json:"server,omitempty"`
	// Clients counts all its clients, and Waiting those that wait for a server.
	Clients int `json:"clients,omitempty"`
	Waiting int `json:"waiting,omitempty"`
	// Active counts the server connections that are lent to a client, and Open all.
	Active int `json:"active,omitempty"`
	Open   int `json:"open,omitempty"`
}

// PoolerTotals is one row of SHOW STATS.
type PoolerTotals struct {
	Database        string        `json:"database"`
	Transactions    int64         `json:"transactions,omitempty"`
	Queries         int64         `json:"queries,omitempty"`
	TransactionTime time.Duration `json:"transaction_ns,omitempty"`
	WaitTime        time.Duration `json:"wait_ns,omitempty"`
}

// Scope says what a remote reading of CPU time covers.
type Scope string

// The scopes of a RemoteCPU.
const (
	ScopeHost      Scope = "host"      // node_exporter: the whole machine
	ScopeProcess   Scope = "process"   // a client library: one process
	ScopeContainer Scope = "container" // cAdvisor
)

// RemoteCPU is a node's cumulative CPU time from a Prometheus endpoint, about
// twice a second and at each edge of a phase.
type RemoteCPU struct {
	Node string `json:"node"`
	// Instance tells apart the sources of one node, such as a service's replicas.
	Instance int   `json:"instance,omitempty"`
	Scope    Scope `json:"scope"`
	// Host is the same in readings of one machine, where the endpoint identifies
	// it. It is a small number from 1, within this recording only.
	Host int `json:"host,omitempty"`
	// Here is set when that machine started in the same second as chokepoint's own.
	Here bool `json:"here,omitempty"`
	// Age is how old the figures were when recorded. cAdvisor's may be seconds old.
	Age time.Duration `json:"age_ns,omitempty"`
	// Used includes stolen time. Cores is 0 when the endpoint does not tell.
	ProcessCPU
}

// NodeCPU is a further server or a pooler that was found on this host.
type NodeCPU struct {
	Node string `json:"node"`
	ProcessCPU
}

// Quota is the cumulative account of a cgroup that has a CPU quota.
type Quota struct {
	Periods          int64         `json:"periods"`
	ThrottledPeriods int64         `json:"throttled_periods,omitempty"`
	Throttled        time.Duration `json:"throttled_ns,omitempty"`
}
