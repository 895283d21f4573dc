package record

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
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
	if len(others) == 0 {
		return lead.reader.copyTo(sink)
	}
	for !lead.ended {
		wasMeasuring := lead.measuring()
		rec, err := lead.take()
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
		switch {
		case rec.Load != nil && lead.inLoad && !lead.alone:
			rec.Load.forgetGaps()
		case rec.Phase != nil && wasMeasuring:
			if extra := outlasting(lead, others); extra > 0 {
				sink(Record{At: rec.At, Load: &Load{Span: extra}})
			}
		case rec.End != nil && lead.variables != nil:
			for _, other := range others {
				lead.variables = addVariables(lead.variables, other.variables)
			}
			sink(Record{At: rec.At, Variables: &Variables{List: lead.variables}})
		}
		sink(rec)
	}
	// Reading on to the end of each file checks its checksum.
	for _, reader := range readers {
		if err := reader.copyTo(func(Record) {}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) copyTo(sink Sink) error {
	for {
		rec, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		sink(rec)
	}
}

// outlasting returns how much longer than the lead any shard measured the step.
// One that ends by its count of requests, or its data, ends apart in each.
func outlasting(lead *shardCursor, others []*shardCursor) time.Duration {
	longest := lead.measured
	for _, other := range others {
		if other.at.step == lead.at.step {
			longest = max(longest, other.measured)
		}
	}
	return longest - lead.measured
}

// place is a phase of the nth load step. Other steps run in the first shard only.
type place struct{ step, phase int }

func (p place) before(q place) bool { return p.step < q.step || p.step == q.step && p.phase < q.phase }

var phaseOrder = []PhaseName{"", PhaseWarmup, PhaseMeasure, PhaseDrain, PhaseDone}

// shardCursor reads a shard one record ahead, and knows its place in the plan.
type shardCursor struct {
	reader    *Reader
	at        place
	inLoad    bool
	alone     bool          // the step has one user, who is the lead's
	measured  time.Duration // of the load step so far
	variables []Variable
	ahead     *Record
	ended     bool
}

func (c *shardCursor) measuring() bool {
	return c.inLoad && c.at.phase == slices.Index(phaseOrder, PhaseMeasure)
}

// notWhole refuses a shard that stopped early: the others' load went on without its part.
func (c *shardCursor) notWhole(how string) error {
	return fmt.Errorf("%s %s, so the load of shard %s is not whole; run all shards again", c.reader.name, how, c.reader.header.Shard)
}

func (c *shardCursor) peek() (*Record, error) {
	if c.ahead == nil {
		rec, err := c.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil, c.notWhole("ends before its run did: it was killed, or its log is cut short")
		}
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
			c.at, c.alone, c.measured = place{step: c.at.step + 1}, rec.Step.Users == 1, 0
		}
	case rec.Phase != nil && c.inLoad:
		c.at.phase = slices.Index(phaseOrder, rec.Phase.Name)
	case rec.Load != nil && c.measuring():
		c.measured += rec.Load.Span
	case rec.Variables != nil:
		c.variables = rec.Variables.List
	case rec.End != nil && rec.End.Reason != EndComplete:
		return Record{}, c.notWhole(fmt.Sprintf("did not finish (%s)", strings.TrimSuffix(string(rec.End.Reason)+": "+rec.End.Detail, ": ")))
	case rec.End != nil:
		c.ended = true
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
		case err != nil:
			return err
		case !behind && (rec.Load == nil || !lead.inLoad || next.Step != nil || next.Phase != nil):
			return nil
		}
		own, err := c.take()
		switch {
		case err != nil:
			return err
		case c.at.step > lead.at.step:
			return fmt.Errorf("%s has more steps than %s, so one of them is damaged", c.reader.name, lead.reader.name)
		case own.Load != nil && c.inLoad && !behind:
			rec.Load.add(own.Load)
			return nil
		case own.Load != nil && c.inLoad:
			rest := &Load{} // with no span: the lead's intervals already cover its time
			rest.add(own.Load)
			sink(Record{At: rec.At, Load: rest})
		case own.Notice != nil && own.Notice.Kind == NoticeWarning:
			sink(Record{At: rec.At, Notice: own.Notice})
		}
	}
	return nil
}

// add merges another shard's interval into this one, whose span it shares.
func (l *Load) add(other *Load) {
	l.EndedOK += other.EndedOK
	l.EndedFailed += other.EndedFailed
	l.Bytes += other.Bytes
	l.Quiet = min(l.Quiet, other.Quiet)
	for _, ended := range other.Names {
		l.Named(ended.Name).OK += ended.OK
	}
	l.Ages.Merge(other.Ages)
	l.InFlight += other.InFlight
	l.Backlog += other.Backlog
	l.Lag.Merge(other.Lag)
	l.Dialed += other.Dialed
	l.Paused += other.Paused
	l.Pauses += other.Pauses
	l.Requests = append(l.Requests, other.Requests...)
}

// forgetGaps drops one generator's gaps: those between the completions of
// several were never seen.
func (l *Load) forgetGaps() {
	l.Gaps = nil
	for i := range l.Names {
		l.Names[i].Gaps = nil
	}
}

// addVariables adds another shard's counts. Values are not recorded, so those
// that both sent are unknown: none if neither repeated one, and else all.
func addVariables(sum, other []Variable) []Variable {
	sum = slices.Clone(sum)
	for _, v := range other {
		i := slices.IndexFunc(sum, func(have Variable) bool { return have.Name == v.Name })
		if i < 0 {
			sum = append(sum, v)
			continue
		}
		distinct := max(sum[i].Distinct, v.Distinct)
		if sum[i].Distinct >= sum[i].Sent && v.Distinct >= v.Sent {
			distinct = sum[i].Distinct + v.Distinct
		}
		sum[i] = Variable{Name: v.Name, Sent: sum[i].Sent + v.Sent, Distinct: distinct, Estimated: true}
	}
	return sum
}
