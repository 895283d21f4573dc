package record

import "time"

// CPU is a reading of this host's cumulative CPU time, about four times a
// second. Only the difference between two readings means anything.
type CPU struct {
	// Cores is what the generator may use: the least of the host's cores, its
	// affinity mask and its cgroup's quota.
	Cores float64 `json:"cores"`
	// Busy is all the time spent on those cores, by any process; time stolen
	// by a hypervisor counts too. Under a quota it is the cgroup's usage.
	Busy time.Duration `json:"busy_ns"`
	// Generator is this process. An in-process tap is part of it.
	Generator ProcessCPU `json:"generator"`
	// Database and Service are set when they were found on this host.
	Database *ProcessCPU `json:"database,omitempty"`
	Service  *ProcessCPU `json:"service,omitempty"`
	// Nodes are the further servers and the poolers that were.
	Nodes []NodeCPU `json:"nodes,omitempty"`
	// Command is the watched command, which is then the real load generator.
	Command *ProcessCPU `json:"command,omitempty"`
	// Stolen is the part of Busy that a hypervisor took.
	Stolen time.Duration `json:"stolen_ns,omitempty"`
	// Programs are the other process trees on those cores that have used CPU
	// since the run began. They overlap neither one another nor the sets above.
	// Only the readings at the start and end of a phase have them.
	Programs []Program `json:"programs,omitempty"`
}

// Program is a tree of processes that the run knows nothing else of.
type Program struct {
	PID  int    `json:"pid"`  // of its root
	Name string `json:"name"` // of its executable, never its arguments
	ProcessCPU
	// Client is set once it was seen to hold a connection to the database,
	// directly or through the tap, a pooler or a forwarder.
	Client bool `json:"client,omitempty"`
	// Relay is set for such a pooler or forwarder, which is no Client itself.
	Relay bool `json:"relay,omitempty"`
	// Pooler is set for a Relay that is known to pool, and Server for a PostgreSQL
	// server that the run does not watch. Called is set for either once the
	// service was seen to hold a connection to it.
	Pooler bool `json:"pooler,omitempty"`
	Server bool `json:"server,omitempty"`
	Called bool `json:"called,omitempty"`
	// Calls is how many connections the service had to such a pooler a moment ago.
	Calls int `json:"calls,omitempty"`
}

// Thread is the cumulative time of one thread, as the scheduler counts it.
type Thread struct {
	PID  int           `json:"pid"`
	TID  int           `json:"tid,omitempty"` // 0 for the main thread
	Used time.Duration `json:"used_ns"`
	// Waited is time for which it was ready to run, but had no core.
	Waited time.Duration `json:"waited_ns,omitempty"`
	// Runs counts how often it was put on a core.
	Runs int64 `json:"runs,omitempty"`
}

// ProcessCPU covers a set of process trees, exited children included.
type ProcessCPU struct {
	Used time.Duration `json:"used_ns"`
	// Cores is what these processes may use, by affinity and their own quota.
	Cores float64 `json:"cores,omitempty"`
	// Quota is set when a cgroup's quota is what bounds Cores.
	Quota *Quota `json:"quota,omitempty"`
	// Processes is how many there are now.
	Processes int `json:"processes,omitempty"`
	// Threads are those alive now, for each server, pooler, the service and each Client
	// program. Only the readings at the start and end of a phase have them, and
	// only on Linux. A backend's PID is the one in pg_stat_activity.
	Threads []Thread `json:"threads,omitempty"`
}
