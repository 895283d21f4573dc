package facts

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// A step keeps at least minSamples, and thins them out past either maximum.
// A thousand samples give any share to about 1.5%.
const (
	minSamples  = 128
	maxSamples  = 2048
	maxBackends = 20_000
)

// Sample is one reading of the server's activity.
type Sample struct {
	At time.Duration
	record.Activity
}

// ByPID indexes its backends.
func (s Sample) ByPID() map[int]record.Backend {
	backends := make(map[int]record.Backend, len(s.Backends))
	for _, b := range s.Backends {
		backends[b.PID] = b
	}
	return backends
}

// Samples is an evenly thinned series of activity samples. They are kept raw
// because whose backends they show is known only once the run is over.
type Samples struct {
	List []Sample

	seen, skip, backends int
}

func (s *Samples) add(a Sample) {
	s.seen++
	if (s.seen-1)%(s.skip+1) != 0 {
		return
	}
	s.List = append(s.List, a)
	s.backends += len(a.Backends)
	if len(s.List) < maxSamples && (s.backends < maxBackends || len(s.List) < 2*minSamples) {
		return
	}
	kept := make([]Sample, 0, len(s.List))
	s.backends = 0
	for i := 0; i < len(s.List); i += 2 {
		kept = append(kept, s.List[i])
		s.backends += len(s.List[i].Backends)
	}
	s.List, s.skip = kept, 2*s.skip+1
}

// Seen counts the samples that were taken, kept or not.
func (s *Samples) Seen() int { return s.seen }
