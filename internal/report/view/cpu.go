package view

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// HasStrayCPU says whether other programs and the unaccounted rest took enough
// of the host to matter: a tenth of a core, and of what was busy.
func HasStrayCPU(s result.Step) bool {
	if s.CPU == nil {
		return false
	}
	stray := s.CPU.Unaccounted
	for _, other := range s.CPU.Others {
		stray += other.Cores
	}
	return stray >= 0.1*max(1, s.CPU.Busy)
}

// CPUUsers splits the host's busy cores, leaving out who used none.
func CPUUsers(c *result.CPU) []result.ProgramCPU {
	var users []result.ProgramCPU
	add := func(name string, cores *float64) {
		if cores != nil && *cores > 0 {
			users = append(users, result.ProgramCPU{Name: name, Cores: *cores})
		}
	}
	add("the service", c.Service)
	add("the database", c.Database)
	add("chokepoint", &c.Generator)
	for _, other := range c.Others {
		add(other.Name, &other.Cores)
	}
	add("unaccounted", &c.Unaccounted)
	return users
}

// CPUSplit is like "the service 0.8, ffmpeg 0.3, unaccounted 0.1", in cores.
func CPUSplit(c *result.CPU) string {
	var parts []string
	for _, user := range CPUUsers(c) {
		parts = append(parts, user.Name+" "+units.Number(user.Cores))
	}
	return strings.Join(parts, ", ")
}

// BusyCores is like "1.9 of 2 cores".
func BusyCores(c *result.CPU) string {
	return units.Number(c.Busy) + " of " + units.Count(c.Cores, "core")
}

// StrayCPU splits the top step's CPU if HasStrayCPU, and else is empty.
func StrayCPU(r *result.Result) string {
	top := r.TopStep()
	if !HasStrayCPU(top) {
		return ""
	}
	return BusyCores(top.CPU) + " busy at the top step: " + CPUSplit(top.CPU)
}
