package sqltext

// hideBareValues makes literals of the values that utility statements take as
// bare or double-quoted words, as in SET app.token = abc123. They scan as
// names, but are the user's data as much as 'abc123' is.
func (s span) hideBareValues() {
	for len(s) > 0 {
		end := 0
		for end < len(s) && !s[end].isMark(';') {
			end++
		}
		switch statement := s[:end]; {
		case s[0].is("set"):
			statement.hideInSet()
		case s[0].is("alter", "create", "copy", "import"):
			statement.hideInDefinition()
		}
		s = s[min(end+1, len(s)):]
	}
}

// hideInSet hides all that follows the setting's name. That takes in SET ROLE
// and SET SESSION AUTHORIZATION, whose role may be a person.
func (s span) hideInSet() {
	i := 1
	for s.at(i).is("local", "session") && s.at(i+1).isName() {
		i++
	}
	switch next := s.at(i + 1); {
	case s.at(i).is("transaction", "constraints", "characteristics") && next.isName() && !next.is("to"):
		return // keywords, and the names of constraints
	case s.at(i).is("time", "xml") && next.is("zone", "option"):
		i++
	}
	if i = s.afterName(i); s.at(i).is("to") {
		i++
	}
	s.hide(i, len(s))
}

// hideInDefinition hides the values of SET clauses, of lists of options and of
// a role's password.
func (s span) hideInDefinition() {
	routine := s.keyword(s.seek(0, "function", "procedure", "routine"), "function", "procedure", "routine")
	for i, t := range s {
		switch name := s.afterName(i + 1); {
		case t.is("set") && (s.at(name).isOperator("=") || s.at(name).is("to")), t.is("set") && s.at(i+1).is("time", "role"):
			end := len(s)
			if routine { // its other clauses follow
				end = s.afterList(name + 1)
			}
			if s.at(name).is("to", "zone") {
				name++
			}
			s.hide(name, end)
		case t.is("password") && s.at(1).is("role", "user", "group") && i > 2 && !s.at(i+1).is("to"):
			s.hide(i+1, s.afterList(i+1))
		case t.isMark('(') && (s.at(i-1).is("with", "set", "options", "stdin", "stdout") || s[0].is("copy") && s.at(i-1).isValue()):
			s[i+1 : s.after(i)].hideInOptions()
		}
	}
}

// hideInOptions takes the inside of (name = value, name value, SET name value).
func (s span) hideInOptions() {
	for i := 0; i < len(s); i++ {
		if s[i].is("add", "set", "drop") {
			i++
		}
		start := s.afterName(i)
		for i = start; i < len(s) && !s[i].isMark(','); {
			i = s.after(i)
		}
		s.hide(start, i)
	}
}

// afterName returns the index that follows the dotted name at i.
func (s span) afterName(i int) int {
	for s.at(i + 1).isMark('.') {
		i += 2
	}
	return i + 1
}

// afterList returns the index that follows the values at i, which commas or
// operators join.
func (s span) afterList(i int) int {
	for s.at(i+1).isMark(',') || s.at(i+1).isMark('.') || s.at(i+1).kind == kindOperator {
		i += 2
	}
	return i + 1
}

func (s span) hide(from, to int) {
	for i := from; i < min(to, len(s)); i++ {
		if s[i].isName() && !s[i].is("default") {
			s[i].kind = kindLiteral
		}
	}
}
