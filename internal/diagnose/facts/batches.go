package facts

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxBatches is where a step's batches double in length.
const maxBatches = 20

// Batches cuts a load step of several request names into stretches of equal
// length. What ends in the drain joins the last.
type Batches struct {
	// ByName has a name's batches in order, up to its last request.
	ByName map[string][]Batch

	doublings int
}

// Batch is the requests of one name that ended in a stretch of time.
type Batch struct {
	OK     record.Histogram
	Failed int64
}

func (s *Step) addBatch(l *record.Load) {
	if s.Purpose != record.PurposeLoad || len(s.Requests) < 2 {
		return
	}
	b, middle := &s.Batches, max(s.Ended.Span-leastSilence/2, 0)
	if s.Measuring() {
		middle = max(s.Ended.Span+l.Span/2, 0)
	}
	for b.index(middle) >= maxBatches {
		b.double()
	}
	for _, r := range l.Requests {
		name, at := s.named(r.Name).Name, b.index(middle)
		batches := b.ByName[name]
		batches = append(batches, make([]Batch, max(at+1-len(batches), 0))...)
		batches[at].add(Batch{r.OK, r.Failed.Count() + r.Dropped})
		keep(&b.ByName, name, batches)
	}
}

func (b *Batches) index(at time.Duration) int { return int(at / leastSilence >> b.doublings) }

func (b *Batches) double() {
	b.doublings++
	for name, batches := range b.ByName {
		doubled := make([]Batch, (len(batches)+1)/2)
		for i, batch := range batches {
			doubled[i/2].add(batch)
		}
		b.ByName[name] = doubled
	}
}

func (b *Batch) add(other Batch) {
	b.OK.Merge(other.OK)
	b.Failed += other.Failed
}
