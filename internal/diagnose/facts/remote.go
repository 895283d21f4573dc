package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxRemotes bounds the sources of CPU time that one step keeps.
const maxRemotes = 256

// Remote is the cores that a node on another host used in a step, over all its sources.
type Remote struct {
	Scope record.Scope
	// Cores is 0 if any source does not tell. Throttled is that of the worst.
	Use
	// Instances has each source's use, and Host identifies the first one's machine; 0 if unknown.
	Instances []float64
	Host      int
	// Here is set when that machine may be chokepoint's own.
	Here bool
}

type remoteReading struct {
	at time.Duration // when it was true, which may be before it was recorded
	record.RemoteCPU
}

// remoteSpan is the readings of one source that lie nearest to a step's edges, within its load.
type remoteSpan struct{ first, last remoteReading }

func (r *Run) addRemote(at time.Duration, cpu *record.RemoteCPU) {
	reading := remoteReading{at - cpu.Age, *cpu}
	keep(&r.RemoteScopes, cpu.Node, cpu.Scope)
	for _, s := range slices.Backward(r.Steps) {
		if s.began <= reading.at {
			s.addRemote(reading)
			return
		}
	}
}

func (s *Step) addRemote(reading remoteReading) {
	measured := s.Measured != Period{}
	if measured && !s.Measuring() && reading.at > s.Measured.To {
		return
	}
	i := slices.IndexFunc(s.remotes, func(span remoteSpan) bool {
		return span.first.Node == reading.Node && span.first.Instance == reading.Instance
	})
	switch {
	case i < 0 && len(s.remotes) < maxRemotes:
		s.remotes = append(s.remotes, remoteSpan{reading, reading})
	case i < 0:
	case !measured || reading.at <= s.Measured.From || reading.Used < s.remotes[i].last.Used:
		s.remotes[i] = remoteSpan{reading, reading}
	default:
		s.remotes[i].last = reading
	}
}

// Remote returns nil when a node has no endpoint, or any of its sources was lost or
// gave no two readings far enough apart within the step.
func (s *Step) Remote(node string) *Remote {
	if slices.Contains(s.Lost, node) {
		return nil
	}
	var sum *Remote
	for _, span := range s.remotes {
		if span.first.Node != node {
			continue
		}
		length := span.last.at - span.first.at
		if length < max(minCPUSpan, s.Measured.Length()/4) {
			return nil
		}
		seconds := length.Seconds()
		if s.detailScale > 0 {
			seconds /= s.detailScale
		}
		u := use(&span.first.ProcessCPU, &span.last.ProcessCPU, seconds, 0)
		if u.Cores > 0 {
			u.Used = min(u.Used, u.Cores)
		}
		if sum == nil {
			sum = &Remote{Scope: span.last.Scope, Use: *u, Host: span.last.Host, Here: span.last.Here, Instances: []float64{u.Used}}
			continue
		}
		if sum.Cores += u.Cores; u.Cores == 0 || sum.Cores == u.Cores {
			sum.Cores = 0
		}
		sum.Used, sum.Throttled, sum.Instances = sum.Used+u.Used, max(sum.Throttled, u.Throttled), append(sum.Instances, u.Used)
	}
	return sum
}
