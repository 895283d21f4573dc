package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/threshold"
)

func (s *Scenario) validateThresholds() error {
	var names []string
	for _, r := range s.Requests {
		names = append(names, r.Name)
	}
	return s.ValidateThresholds(func(t threshold.Threshold) error {
		switch {
		case t.Request != "" && !slices.Contains(names, t.Request):
			return fmt.Errorf("no request is named %q; the names are %q", t.Request, names)
		case t.Kind() != threshold.Statements:
			return nil
		case s.Database == "":
			return errors.New("statements are counted in the database: give --db, or set `database` or DATABASE_URL")
		case s.Mixed() && s.Unprobed() != "":
			return fmt.Errorf("statements are counted by sending each request alone, which is not done %s", s.Unprobed())
		}
		return nil
	})
}

// ValidateThresholds reports the first threshold that cannot be read, names no
// gauge of the scenario's, or is refused by the command's own check.
func (s *Scenario) ValidateThresholds(check func(threshold.Threshold) error) error {
	var gauges []string
	for _, g := range s.Gauges {
		gauges = append(gauges, g.Name)
	}
	for _, text := range s.Thresholds {
		t, err := threshold.Parse(text)
		if err == nil {
			switch {
			case t.Gauge == "" || slices.Contains(gauges, t.Gauge):
				err = check(t)
			case gauges == nil:
				err = fmt.Errorf("no gauge is polled: add --gauge '%s=URL#PATH', or one under `gauges`", t.Gauge)
			default:
				err = fmt.Errorf("no gauge is named %q; the names are %q", t.Gauge, gauges)
			}
			if err != nil {
				err = fmt.Errorf("threshold %q: %w", text, err)
			}
		}
		if place := s.places[text]; err != nil && place != "" {
			return fmt.Errorf("%s: %w", place, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// CountsStatements reports whether a threshold bounds the statements of a request.
func (s *Scenario) CountsStatements() bool {
	return slices.ContainsFunc(s.Thresholds, func(text string) bool {
		t, err := threshold.Parse(text)
		return err == nil && t.Kind() == threshold.Statements
	})
}

// Mixed reports whether the requests have several names.
func (s *Scenario) Mixed() bool {
	return slices.ContainsFunc(s.Requests, func(r Request) bool { return r.Name != s.Requests[0].Name })
}

// Unprobed says what rules out sending each request alone, as in "in a flow"; "" if nothing does.
func (s *Scenario) Unprobed() string {
	switch {
	case s.NoProbes:
		return "with --no-probes or `probes: false`"
	case s.Flow:
		return "in a flow"
	case s.Load.Requests > 0:
		return "with a fixed number of requests"
	case s.UsesUpRows():
		return "with unique data"
	}
	return ""
}
