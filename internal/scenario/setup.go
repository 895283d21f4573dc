package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

func readSetup(top section, s *Scenario, shared []Header) {
	if list := top.get("setup"); len(list.list()) > 0 {
		s.Setup = readRequests(list, nil, true)
	}
	for i, r := range s.Setup {
		s.Setup[i].Headers = OverrideHeaders(s.sendable(i, shared), r.Headers)
	}
	if again := top.get("setup_again_on"); again.set() {
		if s.SetupAgainOn = readStatuses(again); len(s.Setup) == 0 {
			again.failf("there is no `setup` to run again")
		} else if len(s.SetupAgainOn) == 0 || slices.Min(s.SetupAgainOn) < 300 {
			again.failf("expected the statuses with which the service refuses an expired login, as in [401, 403]")
		}
	}
}

// OverrideSetupHeaders gives the setup headers that are meant for every request.
func (s *Scenario) OverrideSetupHeaders(headers []Header) {
	for i, r := range s.Setup {
		s.Setup[i].Headers = OverrideHeaders(r.Headers, s.sendable(i, headers))
	}
}

// sendable leaves out the headers that need a value which is still to be
// captured when the setup's request of that index is sent.
func (s *Scenario) sendable(index int, headers []Header) []Header {
	known, later := capturedBy(s.Setup[:index]), capturedBy(s.Setup[index:])
	return slices.DeleteFunc(slices.Clone(headers), func(h Header) bool {
		return slices.ContainsFunc(template.Names(h.Value), func(name string) bool {
			return slices.Contains(later, name) && !slices.Contains(known, name)
		})
	})
}

func capturedBy(requests []Request) (names []string) {
	for _, r := range requests {
		for _, c := range r.Capture {
			names = append(names, c.Name)
		}
	}
	return names
}

// UsersKeepRows reports whether each user has a row of the data for good,
// which is so when the setup uses a column. The whole row is kept, since an
// account's other columns, such as its id, are of no use to another.
func (s *Scenario) UsersKeepRows() bool {
	used := namesIn(s.Setup)
	return s.Data != nil && slices.ContainsFunc(s.Data.Columns, func(column string) bool { return used[column] })
}

// UsesUpRows reports whether each pass takes a row that no later one may have.
func (s *Scenario) UsesUpRows() bool {
	return s.Data != nil && s.Data.Order == OrderUnique && (len(s.Data.Vary) > 0 || !s.UsersKeepRows())
}

func (s *Scenario) validateSetup() error {
	if s.Load.Sessions > 0 && len(s.Setup) == 0 {
		return errors.New("sessions are users who have made the scenario's `setup`, and it has none: add one, or leave sessions out")
	}
	if s.Data == nil {
		return nil
	}
	used := namesIn(s.Setup)
	for _, column := range s.Data.Vary {
		if !slices.Contains(s.Data.Columns, column) {
			return fmt.Errorf("data.vary: %s has no column %q; it has %q", s.Data.File, column, s.Data.Columns)
		}
		if used[column] {
			return fmt.Errorf("data.vary: the setup uses %q, so it is the user's for good and cannot vary", column)
		}
	}
	return nil
}
