package run

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/record"
)

func (s *Session) note(format string, args ...any) {
	s.warningsMu.Lock()
	defer s.warningsMu.Unlock()
	if s.config.Notes != nil {
		fmt.Fprintf(s.config.Notes, format+"\n", args...)
	}
}

// warn tells the user now, and in the result. Any goroutine may call it, also
// before the recording has begun.
func (s *Session) warn(source record.Source, text string) {
	s.note("warning: %s", text)
	s.warningsMu.Lock()
	defer s.warningsMu.Unlock()
	if s.recording {
		s.Notice(source, record.NoticeWarning, text)
	} else {
		s.warnings = append(s.warnings, record.Notice{Source: source, Kind: record.NoticeWarning, Text: text})
	}
}

// takeWarnings returns those that wait. Once recording, later ones are recorded at once.
func (s *Session) takeWarnings(recording bool) []record.Notice {
	s.warningsMu.Lock()
	defer s.warningsMu.Unlock()
	warnings := s.warnings
	s.warnings, s.recording = nil, recording
	return warnings
}
