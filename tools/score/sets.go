package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/chokepoint/chokepoint/tools/score/apps"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

// set is a list of subjects that is scored on its own.
type set struct {
	name string
	// subjects only describes them: it starts and installs nothing.
	subjects func(seed uint64) []subject.Subject
	// searches takes its place in a set that scores `chokepoint capacity`.
	searches func(seed uint64) []search
}

// sets are run in this order. A new set takes one line here.
var sets = []set{
	stagedSet(faults.Catalogue),
	stagedSet(faults.NewShapes),
	stagedSet(faults.Mixes),
	stagedSet(faults.Stalls),
	stagedSet(faults.Reports),
	stagedSet(faults.Causes),
	stagedSet(faults.ORMs),
	{name: systems.Set, subjects: func(seed uint64) []subject.Subject { return asSubjects(systems.Cases(seed)) }},
	{name: "apps", subjects: func(seed uint64) []subject.Subject { return asSubjects(apps.Cases(seed)) }},
	{name: faults.Tried, subjects: triedSubjects},
	{name: "tried-apps", subjects: func(seed uint64) []subject.Subject { return asSubjects(apps.Tried(seed)) }},
	{name: "queues", searches: queueSearches},
	{name: "plans", searches: planSearches},
}

func triedSubjects(seed uint64) []subject.Subject {
	return append(stagedSet(faults.Tried).subjects(seed), drivenSubjects(seed)...)
}

func asSubjects[C subject.Subject](cases []C) []subject.Subject {
	var subjects []subject.Subject
	for _, c := range cases {
		subjects = append(subjects, c)
	}
	return subjects
}

// skip reports whether a subject cannot run here, and then says so in a line
// that stands out among the grades.
func skip(s subject.Subject, out io.Writer) bool {
	c, ok := s.(subject.Demanding)
	if !ok {
		return false
	}
	obstacle := c.Obstacle()
	if obstacle != "" {
		fmt.Fprintf(out, "SKIPPED %s, which no total counts: %s\n", s.About().Name, obstacle)
	}
	return obstacle != ""
}

// entry is a subject, with the name of its set.
type entry struct {
	set string
	subject.Subject
}

func setNames() []string {
	var names []string
	for _, s := range sets {
		names = append(names, s.name)
	}
	return names
}

// setOf is for a truth that was kept without its set.
func setOf(caseName string) string {
	for _, set := range sets {
		if set.subjects != nil && slices.ContainsFunc(set.subjects(1), func(s subject.Subject) bool { return s.About().Name == caseName }) {
			return set.name
		}
	}
	return "others"
}
