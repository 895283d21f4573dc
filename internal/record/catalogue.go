package record

import "time"

// Table is what the catalogues say of a table, after the load. Fields named SQL
// are quoted as the server would, and no expression has a literal.
type Table struct {
	Name string `json:"name"` // "schema.table", as everywhere else
	SQL  string `json:"sql"`
	// Parent is the partitioned table that it is a part of. Partitions counts a
	// partitioned table's leaves, and PartitionKey is like "RANGE (created_at)".
	Parent       string `json:"parent,omitempty"`
	Partitions   int    `json:"partitions,omitempty"`
	PartitionKey string `json:"partition_key,omitempty"`
	// Leaves has the SQL of those leaves by name, for up to 256 of the largest.
	Leaves map[string]string `json:"leaves,omitempty"`
	// TakenNames are in its schema and start like its own, so a new index must avoid them.
	TakenNames []string `json:"taken_names,omitempty"`

	Bytes int64 `json:"bytes"`
	// PlannedBytes is its size when PlannedRows was counted.
	PlannedBytes int64 `json:"planned_bytes,omitempty"`
	// PlannedRows is reltuples, which is -1 before the first ANALYZE.
	PlannedRows      float64 `json:"planned_rows"`
	LiveRows         int64   `json:"live_rows"`
	DeadRows         int64   `json:"dead_rows,omitempty"`
	ChangedRows      int64   `json:"changed_rows,omitempty"` // since the last ANALYZE
	Analyzed         bool    `json:"analyzed,omitempty"`
	AutovacuumIsOff  bool    `json:"autovacuum_off,omitempty"`
	RowSecurity      bool    `json:"row_security,omitempty"`
	ForceRowSecurity bool    `json:"force_row_security,omitempty"`
	Owner            string  `json:"owner,omitempty"`

	Columns  []Column  `json:"columns,omitempty"`
	Indexes  []Index   `json:"indexes,omitempty"`
	Triggers []Trigger `json:"triggers,omitempty"`
	Policies []Policy  `json:"policies,omitempty"`
	// ReferencedBy are the foreign keys that point at it. Their tables have records too.
	ReferencedBy []ForeignKey `json:"referenced_by,omitempty"`
}

// Column is one column of a Table.
type Column struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
	Type string `json:"type"` // "character varying", "jsonb", "text[]"
	// Collation is its own, where that is not the database's.
	Collation string `json:"collation,omitempty"`
	// Distinct is pg_stats.n_distinct as a count, and TopShare the part of the rows
	// that have its most common value. Both are 0 when they cannot be read.
	Distinct float64 `json:"distinct,omitempty"`
	TopShare float64 `json:"top_share,omitempty"`
}

// Index is one index of a Table.
type Index struct {
	Name   string `json:"name"`
	SQL    string `json:"sql"`    // with its schema
	Method string `json:"method"` // "btree", "gin"
	// Keys are columns or expressions as pg_get_indexdef gives them, each with any
	// operator class and direction that is not the default.
	Keys      []string `json:"keys"`
	Predicate string   `json:"predicate,omitempty"`
	Unique    bool     `json:"unique,omitempty"`
	Invalid   bool     `json:"invalid,omitempty"`
	Bytes     int64    `json:"bytes,omitempty"`
	// FastUpdate is set for a GIN index with a pending list, of at most
	// PendingLimitBytes. PendingBytes is nil when the list cannot be measured.
	FastUpdate        bool   `json:"fast_update,omitempty"`
	PendingLimitBytes int64  `json:"pending_limit_bytes,omitempty"`
	PendingBytes      *int64 `json:"pending_bytes,omitempty"`
}

// Trigger is an enabled trigger that a user made.
type Trigger struct {
	Name     string   `json:"name"`
	Function string   `json:"function"`
	Events   []string `json:"events"` // "INSERT", "UPDATE", "DELETE"
	EachRow  bool     `json:"each_row,omitempty"`
	Deferred bool     `json:"deferred,omitempty"`
	// Tables are those that its function's source names. They have records too.
	Tables []string `json:"tables,omitempty"`
}

// Policy is a row-security policy.
type Policy struct {
	Name    string   `json:"name"`
	Command string   `json:"command"`         // "ALL", "SELECT", …
	Roles   []string `json:"roles,omitempty"` // none is PUBLIC
	Using   string   `json:"using,omitempty"`
	// Functions are those that it calls, other than the server's own.
	Functions []string `json:"functions,omitempty"`
}

// ForeignKey is a reference to a Table from another.
type ForeignKey struct {
	Name    string   `json:"name"`
	Table   string   `json:"table"`
	Columns []string `json:"columns"` // by name
	// Referenced are the columns that it points at.
	Referenced []string `json:"referenced,omitempty"`
}

// Catalogue is what the catalogues say of the database as a whole, after the load.
type Catalogue struct {
	// Extensions are the installed ones, with their schemas, and Installable
	// those of interest that could be.
	Extensions  map[string]string `json:"extensions,omitempty"`
	Installable []string          `json:"installable,omitempty"`
	// Collation is the database's, which decides whether a B-tree serves LIKE.
	Collation string `json:"collation,omitempty"`
	// Holders keep vacuum from removing dead rows, the oldest first.
	Holders []SnapshotHolder `json:"holders,omitempty"`
}

// SnapshotHolder is something with an old view of the data.
type SnapshotHolder struct {
	Kind string `json:"kind"` // "transaction", "prepared", "slot" or "standby"
	// Name is a slot's, or else an application's or role's.
	Name string `json:"name,omitempty"`
	PID  int    `json:"pid,omitempty"`
	// Transactions is the age of its snapshot, and Held that in time, where known.
	Transactions int64         `json:"transactions"`
	Held         time.Duration `json:"held_ns,omitempty"`
	State        State         `json:"state,omitempty"`
}
