package record

import "time"

// Tap is what passed through the tap since the Tap record before it. Times are
// sums; divide by the counts.
type Tap struct {
	// Open is how many client connections there are now.
	Open int `json:"open,omitempty"`
	// Connects counts the connections that finished start-up, and ConnectTime
	// sums the time from accept to their first ReadyForQuery.
	Connects    int64         `json:"connects,omitempty"`
	ConnectTime time.Duration `json:"connect_ns,omitempty"`

	// These cover all traffic, also what found no room in Kinds.
	Transactions int64 `json:"transactions,omitempty"`
	Statements   int64 `json:"statements,omitempty"`
	RoundTrips   int64 `json:"round_trips,omitempty"`
	// Errors counts ErrorResponses by SQLSTATE, those of start-up too.
	Errors map[string]int64 `json:"errors,omitempty"`

	Kinds []TransactionKind `json:"kinds,omitempty"`

	// Overhead is the tap's own time: reading, analysing and writing.
	Overhead time.Duration `json:"overhead_ns,omitempty"`
	// Delayed is the standing delay achieved, over all round trips.
	Delayed time.Duration `json:"delayed_ns,omitempty"`
	// Injected is a proof's delay as achieved, over Injections of it.
	Injected   time.Duration `json:"injected_ns,omitempty"`
	Injections int64         `json:"injections,omitempty"`
	// Dropped counts the observations lost to a bound or an unknown message.
	Dropped int64 `json:"dropped,omitempty"`
}

// TransactionKind sums the transactions that ended in the interval and ran
// the same statements in the same order of first appearance, however often
// each was repeated. A statement in autocommit is a transaction of one step.
type TransactionKind struct {
	// ID is a hash of that order, the same in every interval.
	ID    uint32 `json:"id"`
	Count int64  `json:"count"`
	// Failed counts those among them that met an error.
	Failed int64 `json:"failed,omitempty"`
	// Open is set when the transaction stayed open between round trips, so
	// that it has an inside.
	Open bool `json:"open,omitempty"`
	// Total runs from the client's first byte to the last reply's release. It
	// is the sum of every step's Gap, Server and Delay.
	Total time.Duration `json:"total_ns"`
	// IdleBefore is the time that their connections had been idle before.
	IdleBefore time.Duration     `json:"idle_before_ns,omitempty"`
	Steps      []TransactionStep `json:"steps"`
}

// TransactionStep is every run of one statement in a kind of transaction.
// BEGIN and COMMIT are steps too.
type TransactionStep struct {
	Statement StatementID `json:"statement"`
	Calls     int64       `json:"calls"`
	// RoundTrips counts those that this statement ended: a batch has one.
	RoundTrips int64 `json:"round_trips,omitempty"`
	// Start is the time from the transaction's start to the first call's.
	Start time.Duration `json:"start_ns,omitempty"`
	// Gap is time in the service just before the calls, with the transaction open.
	Gap time.Duration `json:"gap_ns,omitempty"`
	// Server is time until the server had answered, lock waits included.
	Server time.Duration `json:"server_ns"`
	// Delay is latency that the tap added.
	Delay time.Duration `json:"delay_ns,omitempty"`
	// Rows and Bytes are the data that the server sent in answer.
	Rows  int64 `json:"rows,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	// Keyed counts the transactions in which this statement wrote or locked
	// rows picked by a key that the tap could hash. Keys holds the most frequent
	// keys, with a lower bound on the transactions that used each.
	Keyed int64      `json:"keyed,omitempty"`
	Keys  []KeyCount `json:"keys,omitempty"`
}

// KeyCount counts one key. The hash is salted anew by each tap and the salt is
// not kept, so a value cannot be guessed from it. Equal key values hash alike
// whichever statement used them.
type KeyCount struct {
	Hash  uint32 `json:"hash"`
	Count int64  `json:"count"`
}
