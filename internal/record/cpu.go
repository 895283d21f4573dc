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
	// Command is the watched command, which is then the real load generator.
	Command *ProcessCPU `json:"command,omitempty"`
}

// ProcessCPU covers a set of process trees, exited children included.
type ProcessCPU struct {
	Used time.Duration `json:"used_ns"`
	// Cores is what these processes may use, by affinity and their own quota.
	Cores float64 `json:"cores,omitempty"`
	// Processes is how many there are now.
	Processes int `json:"processes,omitempty"`
}
