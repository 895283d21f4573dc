package facts

import "github.com/chokepoint/chokepoint/internal/record"

// A step keeps at least minSamples, and thins them out past either maximum.
// A thousand samples give any share to about 1.5%.
const (
	minSamples  = 128
	maxSamples  = 2048
	maxBackends = 20_000
)

// Samples is an evenly thinned series of activity samples. They are kept raw
// because whose backends they show is known only once the run is over.
type Samples struct {
	List []record.Activity

	seen, skip, backends int
}

func (s *Samples) add(a record.Activity) {
	s.seen++
	if (s.seen-1)%(s.skip+1) != 0 {
		return
	}
	s.List = append(s.List, a)
	s.backends += len(a.Backends)
	if len(s.List) < maxSamples && (s.backends < maxBackends || len(s.List) < 2*minSamples) {
		return
	}
	kept := make([]record.Activity, 0, len(s.List))
	s.backends = 0
	for i := 0; i < len(s.List); i += 2 {
		kept = append(kept, s.List[i])
		s.backends += len(s.List[i].Backends)
	}
	s.List, s.skip = kept, 2*s.skip+1
}
