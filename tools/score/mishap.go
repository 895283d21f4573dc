package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// suffer brings a mishap about. It is timed from the service's word that the top
// step has begun, as the steps before that one are the tool's to choose.
func (s *stage) suffer(m faults.Mishap) func(context.Context, *proc.Process) (subject.Event, error) {
	return func(ctx context.Context, tool *proc.Process) (event subject.Event, err error) {
		if err := s.service.awaitNews(ctx, crowdedNews); err != nil {
			return event, err
		}
		if !wait(ctx, m.After) {
			return event, errors.New("the run ended before its mishap")
		}
		event.At = time.Now()
		switch m.Kind {
		case faults.PauseService:
			err = pause(ctx, s.service.child, m.Lasts)
		case faults.PauseTool:
			err = pause(ctx, tool, m.Lasts)
		case faults.RestartService:
			err = s.restart(ctx, m.Lasts)
		}
		event.Lasted = time.Since(event.At)
		return event, err
	}
}

// pause stops a child for that long or, given 0, until ctx ends.
func pause(ctx context.Context, child *proc.Process, lasts time.Duration) error {
	if err := child.Signal(pauseSignal); err != nil {
		return err
	}
	if lasts == 0 {
		<-ctx.Done()
	}
	wait(ctx, lasts)
	return child.Signal(resumeSignal)
}

func (s *stage) restart(ctx context.Context, down time.Duration) error {
	if err := s.service.child.Signal(os.Kill); err != nil {
		return err
	}
	<-s.service.child.Done()
	wait(ctx, down)
	return s.startService(ctx)
}

// wait reports whether the time passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
