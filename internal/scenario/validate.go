package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// Validate reports the first mistake that would spoil a run. Call it once flags
// have overridden the file.
func (s *Scenario) Validate() error {
	if err := cmp.Or(
		s.validateTarget(), s.Load.validate(), s.validateRequests(), s.validateThresholds(), validateGauges(s.Gauges), s.ValidateNodes(),
	); err != nil {
		return err
	}
	if s.Tap != nil && s.Tap.Delay < 0 {
		return errors.New("the tap's delay must not be negative")
	}
	for _, v := range s.Variants {
		if v.Data == nil {
			continue
		}
		if err := s.With(v).validateRequests(); err != nil {
			return fmt.Errorf("%w (with the data of the variant %q)", err, v.Name)
		}
	}
	return nil
}

func (s *Scenario) validateTarget() error {
	switch {
	case s.Service == nil && s.Target == "":
		return errors.New("the scenario has no target: add `target: http://localhost:8080`, or a `service` that starts one")
	case s.Service == nil:
		_, err := splitURL(s.Target)
		return err
	case strings.TrimSpace(s.Service.Command) == "":
		return errors.New("the service has no command: set service.command, or pass --service")
	case s.Service.Replicas < 1 || s.Service.Replicas > maxReplicas:
		return fmt.Errorf("replicas must be from 1 to %d, not %d", maxReplicas, s.Service.Replicas)
	}
	return nil
}

func (s *Scenario) validateRequests() error {
	if len(s.Requests) == 0 {
		return errors.New("the scenario has no requests")
	}
	var known []string
	if s.Data != nil {
		known = slices.Clone(s.Data.Columns)
	}
	err := cmp.Or(s.validateSetup(), s.validateSequence(s.Setup, known))
	known = append(known, capturedBy(s.Setup)...)
	for _, pass := range s.Passes() {
		err = cmp.Or(err, s.validateSequence(s.Requests[pass.From:pass.To], known))
	}
	return err
}

// validateSequence takes the names that are known before the first request.
func (s *Scenario) validateSequence(requests []Request, known []string) error {
	known = slices.Clip(known)
	for _, r := range requests {
		if !IsMethod(r.Method) {
			return fmt.Errorf("%.40q is not an HTTP method: use one such as GET or POST", r.Method)
		}
		for _, h := range r.Headers {
			if err := h.validate(); err != nil {
				return err
			}
		}
		for _, text := range r.templates() {
			if err := template.Check(text, known); err != nil {
				place := cmp.Or(s.places[text], fmt.Sprintf("request %q", r.Name))
				return fmt.Errorf("%s: %w%s", place, err, s.dataHint())
			}
		}
		for _, c := range r.Capture {
			known = append(known, c.Name)
		}
	}
	return nil
}

// dataHint shows how the data file was understood, which is the usual cause of
// an unknown variable.
func (s *Scenario) dataHint() string {
	if s.Data == nil {
		return ""
	}
	return fmt.Sprintf(" (the header row of %s must name each column)", s.Data.File)
}

// templates returns the texts of a request that hold templates.
func (r Request) templates() []string {
	texts := []string{r.Path, r.BodyText()}
	for _, h := range r.Headers {
		texts = append(texts, h.Value)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return !template.Has(text) })
}

// usedNames returns what the requests have between braces, in the form of
// column names.
func (s *Scenario) usedNames() map[string]bool { return namesIn(slices.Concat(s.Setup, s.Requests)) }

func namesIn(requests []Request) map[string]bool {
	used := map[string]bool{}
	for _, r := range requests {
		for _, text := range r.templates() {
			for _, span := range placeholders(text) {
				used[columnName(strings.Trim(text[span[0]:span[1]], "{}"))] = true
			}
		}
	}
	delete(used, "")
	return used
}
