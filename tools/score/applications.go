package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/chokepoint/chokepoint/tools/score/apps"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func applications(seed uint64) []subject.Subject {
	var subjects []subject.Subject
	for _, c := range apps.Cases(seed) {
		subjects = append(subjects, c)
	}
	return subjects
}

// skip reports whether a subject needs programs that are not installed, and
// then says so in a line that stands out among the grades.
func skip(s subject.Subject, out io.Writer) bool {
	c, ok := s.(apps.Case)
	if !ok || len(c.Missing()) == 0 {
		return false
	}
	fmt.Fprintf(out, "SKIPPED %s, which no total counts: run scripts/install-score-apps %s\n", c.About().Name, strings.Join(c.Missing(), " "))
	return true
}
