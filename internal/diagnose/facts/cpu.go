package facts

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// minCPUSpan is the least time over which the kernel's 10 ms ticks say anything.
const minCPUSpan = 200 * time.Millisecond

type cpuReading struct {
	at time.Duration
	record.CPU
}

// CPU is the cores in use over a step. A nil Use does not run on this host.
type CPU struct {
	Cores, Busy                float64
	Tool                       Use
	Database, Service, Command *Use
}

// Use is the cores that a set of processes used, of those that they may use.
type Use struct {
	Used, Cores float64
	Processes   int
}

func (s *Step) addCPU(reading *cpuReading) {
	if !s.Measuring() {
		return
	}
	if s.firstCPU == nil {
		s.firstCPU = reading
	}
	s.lastCPU = reading
}

// CPU returns nil when the step was too short, or CPU time could not be read.
func (s *Step) CPU() *CPU {
	first, last := s.firstCPU, s.lastCPU
	if first == nil || last == nil || last.at-first.at < minCPUSpan || last.Cores <= 0 {
		return nil
	}
	seconds := (last.at - first.at).Seconds()
	use := func(old, now *record.ProcessCPU) *Use {
		if now == nil {
			return nil
		}
		u := &Use{Used: now.Used.Seconds() / seconds, Cores: now.Cores, Processes: now.Processes}
		if u.Cores <= 0 {
			u.Cores = last.Cores
		}
		if old != nil {
			u.Used = max(now.Used-old.Used, 0).Seconds() / seconds
		}
		return u
	}
	cpu := &CPU{
		Cores:   last.Cores,
		Busy:    min(max(last.Busy-first.Busy, 0).Seconds()/seconds, last.Cores),
		Tool:    *use(&first.Generator, &last.Generator),
		Command: use(first.Command, last.Command), // it starts with the step
	}
	if first.Database != nil {
		cpu.Database = use(first.Database, last.Database)
	}
	if first.Service != nil {
		cpu.Service = use(first.Service, last.Service)
	}
	return cpu
}

// InUse is Used, or 0 for a nil Use.
func (u *Use) InUse() float64 {
	if u == nil {
		return 0
	}
	return u.Used
}

// Generator is the cores that making the load took.
func (c *CPU) Generator() float64 { return c.Tool.Used + c.Command.InUse() }

// Ours is the cores that generator, service and database took together.
func (c *CPU) Ours() float64 { return c.Generator() + c.Database.InUse() + c.Service.InUse() }
