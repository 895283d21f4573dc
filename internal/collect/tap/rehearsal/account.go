package rehearsal

// Account is what a rehearsal has done since it was put in force. Counts only
// grow. Each call of the statement is in Applied or Declined, once its fate is
// known: for a write inside a transaction, that is when the transaction ends.
type Account struct {
	Rehearsal Rehearsal `json:"rehearsal"`

	// Applied counts the calls that were held back to the end of their
	// transaction, or that never reached the server.
	Applied int64 `json:"applied"`
	// SameParameters and OtherParameters split the reads that were dropped or made
	// cheap, by whether the remembered reply was to the same values or to others.
	SameParameters  int64 `json:"same_parameters,omitempty"`
	OtherParameters int64 `json:"other_parameters,omitempty"`
	// Declined counts the calls that ran in their place, or before COMMIT was due.
	Declined map[Reason]int64 `json:"declined,omitempty"`

	// Failed counts held-back calls that the server refused, and Mismatched those
	// whose real reply was not the one given. Either fails the transaction.
	Failed     int64 `json:"failed,omitempty"`
	Mismatched int64 `json:"mismatched,omitempty"`
}

// Reason is why a call was declined.
type Reason string

// The reasons. Every rehearsal declines at least Lessons calls as Learning.
const (
	Learning          Reason = "learning"
	Unsuitable        Reason = "unsuitable"
	SeveralStatements Reason = "several-statements"
	NoTransaction     Reason = "no-transaction"
	FailedTransaction Reason = "failed-transaction"
	ReturnsRows       Reason = "returns-rows"
	ReplyVaries       Reason = "reply-varies"
	TableUsed         Reason = "table-used"
	Savepoint         Reason = "savepoint"
	Barrier           Reason = "barrier"
	StatementClosed   Reason = "statement-closed"
	Portal            Reason = "portal"
	TooLarge          Reason = "too-large"
)

var explanations = map[Reason]string{
	Learning:          "the tap had not yet seen enough of the server's replies to it",
	Unsuitable:        "the tap cannot safely move or answer a statement of this kind",
	SeveralStatements: "it is sent in one text with other statements",
	NoTransaction:     "it runs outside BEGIN and COMMIT, so there is nowhere to move it",
	FailedTransaction: "its transaction had already failed",
	ReturnsRows:       "it is a write that returns rows to the service",
	ReplyVaries:       "its rows or its row count vary, and the service may read them",
	TableUsed:         "a later statement of the transaction names one of its tables",
	Savepoint:         "a savepoint is set or released after it",
	Barrier:           "it is followed by a command that it may not pass, such as SET, CALL or COPY",
	StatementClosed:   "its prepared statement is closed before the transaction ends",
	Portal:            "it is fetched through a cursor or in pages",
	TooLarge:          "it or its reply is too large to keep",
}

// Explain returns the reason as a clause that can follow "because".
func (r Reason) Explain() string {
	if clause, known := explanations[r]; known {
		return clause
	}
	return string(r)
}
