package run

import (
	"context"
	"errors"

	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/record"
)

// HandOver stops this session's collectors and starts a session with fresh ones,
// whose records go to config.Observe alone. The new one takes over the service
// and the taps, or with restart starts its own, and goes on with {{seq}} and the
// data. This one can then only Record, Close and, after an error, HandOver again.
func (s *Session) HandOver(ctx context.Context, config Config, restart bool) (*Session, error) {
	s.stopCollectors()
	if restart {
		s.stopService()
	} else if !s.rid {
		for _, t := range s.taps {
			t.Collect(nil)
		}
		if err := s.Inject(tap.Injection{}); err != nil {
			return nil, err
		}
	} else if s.replicas == nil && s.taps != nil {
		return nil, errors.New("the tap has been closed")
	}
	config.earlier = s
	next, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := next.setUp(ctx); err != nil {
		next.release()
		return nil, err
	}
	next.begin()
	return next, nil
}

// inherit takes the earlier session's service and taps, if they still run.
func (s *Session) inherit() {
	if earlier := s.config.earlier; earlier != nil && !earlier.rid {
		s.replicas, s.taps, s.tap = earlier.replicas, earlier.taps, earlier.tap
		earlier.rid = true
	}
}

// Record adds a record of --try to the recording.
func (s *Session) Record(trial record.Trial) { s.emit(record.Record{Trial: &trial}) }

// OtherDatabase returns a server's place among the scenario's other databases,
// from 1; it is 0 for the scenario's own.
func (s *Session) OtherDatabase(node string) int {
	for i, v := range s.others {
		if v.name == node && node != record.NodeDatabase {
			return i + 1
		}
	}
	return 0
}
