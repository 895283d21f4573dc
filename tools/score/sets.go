package main

import (
	"slices"

	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// set is a list of subjects that is scored on its own.
type set struct {
	name string
	// subjects only describes them: it starts and installs nothing.
	subjects func(seed uint64) []subject.Subject
}

// sets are run in this order. A new set takes one line here.
var sets = []set{
	stagedSet(faults.Catalogue),
	stagedSet(faults.NewShapes),
	stagedSet(faults.Mixes),
	stagedSet(faults.Stalls),
	stagedSet(faults.Reports),
	{name: "apps", subjects: applications},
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
		if slices.ContainsFunc(set.subjects(1), func(s subject.Subject) bool { return s.About().Name == caseName }) {
			return set.name
		}
	}
	return "others"
}
