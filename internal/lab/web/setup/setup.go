// Package setup owns the experiments of the lab's page: their notes, their
// switches, and what a choice of switches does to a demo's scenario. A switch is
// a bounded number or one of a few words, so nothing that a browser sends can
// name a target or reach a command. It runs nothing.
package setup

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Experiment is a lab service with the switches that the page offers.
type Experiment struct {
	// Name is also that of its demo.
	Name, Title string
	// Notes are paragraphs, of which the first stands alone.
	Notes    []string
	Switches []Switch
	// Presets are the choices of which a recorded run ships.
	Presets []Preset

	apply func(Settings, *demo.Stage) error
	// excuse, if set, withdraws the warnings about what the switches do on purpose.
	excuse func(Settings, *result.Result)
	// advice replaces phrases of the diagnosis. <name> stands for that switch's field.
	advice map[string]string
}

// Preset is a named choice of switches.
type Preset struct {
	Name string
	// Query is what differs from the defaults, as a form would send it.
	Query string
}

// Switch is one of Choices or, with none, a whole number from Min to Max.
type Switch struct {
	Name, Label, Default string
	Choices              []Choice
	Min, Max             int
	// Phrase is a format that words a number for a list of runs.
	Phrase string
	// Button is set for a switch that is no field, but a second way to run: a
	// button that sends "true".
	Button bool
}

// Choice is a value of a switch, with its words in the form and in a list of runs.
type Choice struct{ Value, Label, Phrase string }

// ExperimentField is the field of a form that names the experiment.
const ExperimentField = "experiment"

// The switches that mean the same in any experiment that has them.
const (
	secondsSwitch = "seconds"
	trySwitch     = "try"
)

// Experiments lists them all, in the page's order.
var Experiments = []*Experiment{Pool, Tours, Files}

// Find returns the experiment of that name.
func Find(name string) (*Experiment, error) {
	var names []string
	for _, e := range Experiments {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	return nil, fmt.Errorf("there is no experiment %.40q; the experiments are %s", name, strings.Join(names, ", "))
}

// Settings is an experiment with a valid value for each of its switches.
type Settings struct {
	Experiment *Experiment
	values     map[string]string
}

// Defaults returns the settings that the form starts with.
func (e *Experiment) Defaults() Settings {
	s := Settings{e, map[string]string{}}
	for _, sw := range e.Switches {
		s.values[sw.Name] = sw.Default
	}
	return s
}

// Parse reads a form. A switch that it leaves out has its default. A field that
// is no switch is an error, since ignoring it would run something else than was
// asked for. With an error, the settings still hold the fields that were valid.
func (e *Experiment) Parse(form url.Values) (s Settings, err error) {
	s = e.Defaults()
	for _, name := range slices.Sorted(maps.Keys(form)) {
		err = cmp.Or(err, s.set(name, form[name]))
	}
	return s, err
}

func (s Settings) set(name string, given []string) error {
	e := s.Experiment
	i := slices.IndexFunc(e.Switches, func(sw Switch) bool { return sw.Name == name })
	switch {
	case len(given) != 1:
		return fmt.Errorf("%.40q is given %d times; give it once", name, len(given))
	case name == ExperimentField:
		return nil
	case i < 0:
		return fmt.Errorf("%s has no switch %.40q; it has %s", e.Name, name, strings.Join(slices.Sorted(maps.Keys(s.values)), ", "))
	}
	value, err := e.Switches[i].read(given[0])
	if err == nil {
		s.values[name] = value
	}
	return err
}

// ParseQuery is Parse for the form as text.
func (e *Experiment) ParseQuery(query string) (Settings, error) {
	form, err := url.ParseQuery(query)
	if err != nil {
		return Settings{}, err
	}
	return e.Parse(form)
}

// read checks a value, and returns its one spelling.
func (sw Switch) read(text string) (string, error) {
	if sw.Choices == nil {
		n, err := strconv.Atoi(text)
		if err != nil || n < sw.Min || n > sw.Max {
			return "", fmt.Errorf("%s is %.40q; give a whole number from %d to %d", sw.Name, text, sw.Min, sw.Max)
		}
		return strconv.Itoa(n), nil
	}
	var values []string
	for _, c := range sw.Choices {
		values = append(values, c.Value)
	}
	if !slices.Contains(values, text) {
		return "", fmt.Errorf("%s is %.40q; give one of %s", sw.Name, text, strings.Join(values, ", "))
	}
	return text, nil
}

// Value returns a switch's value.
func (s Settings) Value(name string) string { return s.values[name] }

// Values returns every switch's value.
func (s Settings) Values() map[string]string { return maps.Clone(s.values) }

// Equal says whether two settings describe the same run.
func (s Settings) Equal(other Settings) bool {
	return s.Experiment == other.Experiment && maps.Equal(s.values, other.values)
}

// Tries says whether the diagnosis's fixes are to be measured too.
func (s Settings) Tries() bool { return s.values[trySwitch] == "true" }

// Query returns what ParseQuery reads.
func (s Settings) Query() string {
	form := url.Values{}
	for name, value := range s.values {
		form.Set(name, value)
	}
	return form.Encode()
}

// String words the settings for a list of runs.
func (s Settings) String() string {
	var phrases []string
	for _, sw := range s.Experiment.Switches {
		if sw.Phrase != "" {
			phrases = append(phrases, fmt.Sprintf(sw.Phrase, s.number(sw.Name)))
		}
		for _, c := range sw.Choices {
			if c.Value == s.values[sw.Name] && c.Phrase != "" {
				phrases = append(phrases, c.Phrase)
			}
		}
	}
	return strings.Join(phrases, ", ")
}

// Apply turns the scenario of the experiment's demo into the one run that the
// settings describe.
func (s Settings) Apply(stage *demo.Stage) error {
	stage.Scenario.Variants = nil
	return s.Experiment.apply(s, stage)
}

// Excuse withdraws a result's warnings about what the settings do on purpose.
func (s Settings) Excuse(r *result.Result) {
	if s.Experiment.excuse != nil {
		s.Experiment.excuse(s, r)
	}
}

func (s Settings) number(name string) int {
	n, _ := strconv.Atoi(s.values[name]) // Parse has checked it
	return n
}

func (s Settings) duration() time.Duration {
	return time.Duration(s.number(secondsSwitch)) * time.Second
}
