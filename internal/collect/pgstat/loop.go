package pgstat

import (
	"context"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/alarm"
	"github.com/chokepoint/chokepoint/internal/record"
)

const reconnectInterval = 250 * time.Millisecond

// loop must wake independently of the requests. A Go timer fires late unless a
// reply to the load generator wakes the runtime first, which puts too many
// samples at the start of a request. A sleep in the kernel can take the thread
// that polls the network with it, and so hold up that reply.
func (s *Sampler) loop() {
	wake := alarm.Precise()
	context.AfterFunc(s.ctx, wake.Close)
	for s.ctx.Err() == nil {
		wake.Sleep(s.tick())
	}
}

// tick does what is due and returns how long to pause.
func (s *Sampler) tick() time.Duration {
	s.turn <- struct{}{}
	defer s.release()
	if s.ctx.Err() != nil {
		return 0
	}
	if s.session == nil && !s.reconnect() {
		return reconnectInterval
	}
	now, holds := time.Now(), s.timingHolds.Load()
	if holds != s.pace.holds || s.pace.since.IsZero() {
		s.pace.restart(now, s.ledger.spent(), holds)
		s.pace.countersDue = now.Add(countersInterval)
	}
	s.check("the activity", s.sample(s.ctx, holds))
	if s.session != nil && now.After(s.pace.countersDue) {
		s.pace.countersDue = now.Add(countersInterval)
		s.check("the counters", s.readCounters(s.ctx))
		s.pace.adjust(time.Now(), s.ledger.spent())
	}
	return s.pace.pause(holds)
}

func (s *Sampler) reconnect() bool {
	ctx, cancel := context.WithTimeout(s.ctx, openTimeout)
	defer cancel()
	session, err := s.dial(ctx)
	if err != nil {
		return false
	}
	s.session, s.pace.since = session, time.Time{}
	s.notify(record.NoticeBack, "The database answers again.")
	return true
}

// check turns a failed reading into a gap if the connection is gone, and
// otherwise into one warning: the next reading may well succeed.
func (s *Sampler) check(what string, err error) {
	switch {
	case err == nil || s.ctx.Err() != nil:
	case s.session.conn.IsClosed():
		s.session = nil
		s.notify(record.NoticeLost, fmt.Sprintf("The connection to the database was lost (%s).", s.cause(err)))
	default:
		s.notifyOnce(record.NoticeWarning, what, fmt.Sprintf("A reading of %s failed (%s), so some are missing.", what, s.cause(err)))
	}
}

func (s *Sampler) notify(kind record.NoticeKind, text string) {
	s.sink(record.Record{Notice: &record.Notice{Source: record.SourceDatabase, Kind: kind, Text: text}})
}

func (s *Sampler) notifyOnce(kind record.NoticeKind, topic, text string) {
	if !s.warned[topic] {
		s.warned[topic] = true
		s.notify(kind, text)
	}
}
