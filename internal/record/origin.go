package record

// Completion says that a statement whose text the server cut is another one,
// whose whole text came from the tap or pg_stat_statements. It follows both
// their Statement records, and holds for earlier samples too.
type Completion struct {
	Cut   StatementID `json:"cut"`
	Whole StatementID `json:"whole"`
}

// Origin counts the sightings of a statement with one set of comment tags, since
// the Origin before it of the same two. No other part of a comment is kept.
type Origin struct {
	Statement StatementID `json:"statement"`
	Code      Code        `json:"code"`
	Count     int64       `json:"count"`
}

// Code is where in a service a statement came from, as its comment tags say.
type Code struct {
	Route      string `json:"route,omitempty"`
	Controller string `json:"controller,omitempty"`
	Action     string `json:"action,omitempty"`
	Job        string `json:"job,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Function   string `json:"function,omitempty"`
}
