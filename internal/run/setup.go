package run

import (
	"context"
	"errors"
	"slices"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/record"
)

// setUp has the users of all the planned steps make the scenario's setup,
// before any collector looks.
func (s *Session) setUp(ctx context.Context) error {
	if s.engine == nil {
		return nil
	}
	if s.config.earlier != nil {
		return s.engine.Recheck(ctx)
	}
	plan := s.config.Scenario.Load
	most := load.Step{Users: slices.Max(append([]int{1}, plan.Users...))}
	if len(plan.Rate) > 0 {
		most = load.Step{Rate: slices.Max(plan.Rate)}
	}
	if users := s.engine.Unprepared(most); users > 1 {
		s.note("Running the setup for %d users.", users)
	}
	err := s.engine.Prepare(ctx, most)
	if errors.Is(err, load.ErrDataExhausted) {
		return &InputError{err}
	}
	return err
}

// setUpFor does so for the further users of a step that was not planned, such
// as a ramp's. It is a step with no measure phase, whose use of tables and
// statements is not recorded, so that nothing is charged with its work.
func (s *Session) setUpFor(ctx context.Context, next load.Step) error {
	if s.engine.Unprepared(next) == 0 {
		return nil
	}
	s.settingUp.Store(true)
	defer s.settingUp.Store(false)
	return s.step(ctx, record.Step{Purpose: record.PurposeSetup}, func(ctx context.Context) error { return s.engine.Prepare(ctx, next) })
}

// warnOfLogins records how the users' logins bore on the figures.
func (s *Session) warnOfLogins() {
	if s.engine == nil {
		return
	}
	for _, text := range s.engine.Warnings() {
		s.Notice(record.SourceLoad, record.NoticeWarning, text)
	}
}
