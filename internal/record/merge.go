package record

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// merge sends the shards of one run to sink as one recording. The first shard,
// which watched the database, sets the clock; the others add their load to it
// phase by phase, so that clocks a little apart do no harm.
func merge(readers []*Reader, sink Sink) error {
	readers, err := orderShards(readers)
	if err != nil {
		return err
	}
	lead := &shardCursor{reader: readers[0]}
	var others []*shardCursor
	for _, reader := range readers[1:] {
		others = append(others, &shardCursor{reader: reader})
	}
	header := lead.reader.Header()
	sink(Record{Header: &header})
	for {
		rec, err := lead.take()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if rec.Load != nil || rec.Phase != nil || rec.Step != nil || rec.End != nil {
			for _, other := range others {
				if err := other.contribute(lead, rec, sink); err != nil {
					return err
				}
			}
		}
		sink(rec)
	}
}

// orderShards puts the readers in order of their index, and refuses any set
// that is not exactly the shards of one run.
func orderShards(readers []*Reader) ([]*Reader, error) {
	if len(readers) == 0 {
		return nil, errors.New("no recording was given")
	}
	first := readers[0]
	if len(readers) == 1 && first.header.Shard == nil {
		return readers, nil
	}
	byIndex := map[int]*Reader{}
	for _, r := range readers {
		shard := r.header.Shard
		switch {
		case shard == nil:
			return nil, fmt.Errorf("%s is a whole run, not a shard; to set two runs side by side, use compare", r.name)
		case shard.Run != first.header.Shard.Run || shard.Count != first.header.Shard.Count:
			return nil, fmt.Errorf("%s is a shard of another run than %s", r.name, first.name)
		case shard.Index < 0 || shard.Index >= shard.Count:
			return nil, fmt.Errorf("%s is damaged: it calls itself shard %s", r.name, shard)
		case byIndex[shard.Index] != nil:
			return nil, fmt.Errorf("shard %s is given twice: %s and its duplicate %s", shard, byIndex[shard.Index].name, r.name)
		}
		byIndex[shard.Index] = r
	}
	var ordered []*Reader
	for i := range first.header.Shard.Count {
		if byIndex[i] == nil {
			return nil, fmt.Errorf("shard %s is missing; give the recordings of all shards",
				&Shard{Index: i, Count: first.header.Shard.Count})
		}
		ordered = append(ordered, byIndex[i])
	}
	return ordered, nil
}

// String returns the shard as --shard takes it.
func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// place is a phase of the nth load step. Other steps run in the first shard only.
type place struct{ step, phase int }

func (p place) before(q place) bool { return p.step < q.step || p.step == q.step && p.phase < q.phase }

var phaseOrder = []PhaseName{"", PhaseWarmup, PhaseMeasure, PhaseDrain, PhaseDone}

// shardCursor reads a shard one record ahead, and knows its place in the plan.
type shardCursor struct {
	reader *Reader
	at     place
	inLoad bool
	ahead  *Record
	ended  bool
}

func (c *shardCursor) peek() (*Record, error) {
	if c.ahead == nil {
		rec, err := c.reader.Next()
		if err != nil {
			return nil, err
		}
		c.ahead = &rec
	}
	return c.ahead, nil
}

func (c *shardCursor) take() (Record, error) {
	rec, err := c.peek()
	if err != nil {
		return Record{}, err
	}
	c.ahead = nil
	switch {
	case rec.Step != nil:
		if c.inLoad = rec.Step.Purpose == PurposeLoad; c.inLoad {
			c.at = place{step: c.at.step + 1}
		}
	case rec.Phase != nil && c.inLoad:
		c.at.phase = slices.Index(phaseOrder, rec.Phase.Name)
	}
	return *rec, nil
}

// contribute catches up with the lead, which has just read rec. What lies
// behind the lead's place goes to sink; one Load of that place is added to rec.
func (c *shardCursor) contribute(lead *shardCursor, rec Record, sink Sink) error {
	for !c.ended {
		behind := c.at.before(lead.at) || rec.End != nil
		next, err := c.peek()
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%s ends before its run did: that shard was killed, so the load is not whole", c.reader.name)
		case err != nil:
			return err
		case !behind && (rec.Load == nil || !lead.inLoad || next.Step != nil || next.Phase != nil):
			return nil
		}
		own, _ := c.take() // peek has read it
		switch {
		case own.End != nil:
			c.ended = true
			if own.End.Reason != EndComplete {
				return fmt.Errorf("%s did not finish (%s), so the load is not whole", c.reader.name, own.End.Reason)
			}
		case own.Load != nil && c.inLoad && !behind:
			rec.Load.add(own.Load)
			return nil
		case own.Load != nil && c.inLoad:
			rest := &Load{}
			rest.add(own.Load)
			sink(Record{At: rec.At, Load: rest})
		case own.Notice != nil && own.Notice.Kind == NoticeWarning:
			sink(Record{At: rec.At, Notice: own.Notice})
		}
	}
	return nil
}

// add merges another shard's interval. Gaps between completions cannot be
// rebuilt across generators, so they are dropped.
func (l *Load) add(other *Load) {
	l.EndedOK += other.EndedOK
	l.EndedFailed += other.EndedFailed
	l.Bytes += other.Bytes
	l.Gaps = nil
	l.InFlight += other.InFlight
	l.Backlog += other.Backlog
	l.Lag.Merge(other.Lag)
	l.Dialed += other.Dialed
	l.Paused += other.Paused
	l.Pauses += other.Pauses
	l.Requests = append(l.Requests, other.Requests...)
}
