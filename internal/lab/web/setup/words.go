package setup

import (
	"regexp"
	"slices"
	"strings"
)

var (
	flag = regexp.MustCompile("(^|[ (`])--[a-z]")
	// aside is a condition or a remark that only a flag can meet.
	aside = regexp.MustCompile(`once --[a-z-]+ has [^,]*, | \([a-z ]*--[a-z][^)]*\)`)
	// clause ends with its line, its sentence or a semicolon.
	clause = regexp.MustCompile(`.*?([.;] |\n|$)`)
)

// Reword turns advice for the command line into advice for the experiment's
// page. A flag that a field stands for becomes that field, and a clause about
// any other flag is left out, so nothing may remain.
func (e *Experiment) Reword(text string) string {
	longer := "more " + e.field(secondsSwitch)
	words := []string{
		"a longer --warmup or --duration", longer, "a longer --duration", longer,
		"With --allow-changes it would be made, measured and undone.", "The lab makes real changes only with a database of its own.",
	}
	for phrase, instead := range e.advice {
		for _, sw := range e.Switches {
			instead = strings.ReplaceAll(instead, "<"+sw.Name+">", e.field(sw.Name))
		}
		words = append(words, phrase, instead)
	}
	text = aside.ReplaceAllString(strings.NewReplacer(words...).Replace(text), "")
	var kept string
	for _, part := range clause.FindAllString(text, -1) {
		if !flag.MatchString(part) {
			kept += part
		} else if before, cut := strings.CutSuffix(kept, "; "); cut {
			kept = before + part[len(strings.TrimRight(part, ".; \n")):]
		}
	}
	return strings.TrimSpace(kept)
}

// field names a switch as the form does.
func (e *Experiment) field(name string) string {
	return "“" + e.Switches[slices.IndexFunc(e.Switches, func(sw Switch) bool { return sw.Name == name })].Label + "”"
}
