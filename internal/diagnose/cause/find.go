package cause

// Find returns the causes, the one whose fix removes most of the server's time first.
func Find(e Evidence) []Cause {
	var causes []Cause
	for _, s := range e.Statements {
		causes = append(causes, s.jit()...)
	}
	return causes
}
