// Package demo owns the scenarios that ship with the lab, and stands up what
// they and the lab's services need: a database, an issuer, a broker, sample
// files. What it hands over is an ordinary scenario; it measures nothing.
package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Demo is one shipped scenario, the file scenarios/NAME.yaml.
type Demo struct {
	Name string
	// Intro says what is about to be measured, and what is simulated.
	Intro string
	// setUp starts what the scenario needs besides its database, and sets the
	// variables through which the scenario finds it.
	setUp func(context.Context, *Stage) error
}

// StudySuffix turns the name of a demo into that of its longer study.
const StudySuffix = "-study"

// One demo a line.
var demos = []Demo{
	{"tours", toursIntro, setUpTours},
	{"tours-study", toursStudyIntro, setUpTours},
	{"files", filesIntro, setUpFiles(1)},
	{"files-study", filesStudyIntro, setUpFiles(1, 10)},
	{"pool", poolIntro, setUpPool},
}

// Names lists the demos, without their studies.
func Names() []string {
	var names []string
	for _, d := range demos {
		if !strings.HasSuffix(d.Name, StudySuffix) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Find returns the demo or study of that name.
func Find(name string) (Demo, error) {
	i := slices.IndexFunc(demos, func(d Demo) bool { return d.Name == name })
	if i < 0 {
		return Demo{}, fmt.Errorf("there is no demo %q; the demos are %s", name, strings.Join(Names(), ", "))
	}
	return demos[i], nil
}
