package anatomy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const ms = time.Millisecond

// conversation plays both ends of a connection on a clock of its own.
type conversation struct {
	*Analysis
	t       testing.TB
	session *Session
	now     time.Duration
}

func converse(t testing.TB) *conversation {
	c := &conversation{Analysis: New(), t: t}
	c.session = c.Connect(0)
	c.answer(ms, &pg.AuthenticationOk{}, ready('I'))
	c.Take()
	return c
}

func encode(messages ...pg.Message) (chunk []byte) {
	for _, m := range messages {
		chunk, _ = m.Encode(chunk)
	}
	return chunk
}

func (c *conversation) send(after time.Duration, messages ...pg.Message) {
	c.now += after
	if _, err := c.session.Request(encode(messages...), c.now); err != nil {
		c.t.Fatal(err)
	}
}

// answer returns how long the reply was held.
func (c *conversation) answer(after time.Duration, messages ...pg.Message) (held time.Duration) {
	c.now += after
	due, err := c.session.Reply(encode(messages...), c.now)
	if err != nil {
		c.t.Fatal(err)
	}
	if due > 0 {
		held, c.now = due-c.now, due
		c.session.Released(due)
	}
	return held
}

// query is a simple query after a gap of 1 ms, answered in 2 ms.
func (c *conversation) query(sql string, status byte) time.Duration {
	c.send(ms, &pg.Query{String: sql})
	return c.answer(2*ms, done("UPDATE 1"), ready(status))
}

func done(tag string) pg.Message     { return &pg.CommandComplete{CommandTag: []byte(tag)} }
func ready(status byte) pg.Message   { return &pg.ReadyForQuery{TxStatus: status} }
func parse(sql string) pg.Message    { return &pg.Parse{Query: sql} }
func failure(code string) pg.Message { return &pg.ErrorResponse{Severity: "ERROR", Code: code} }

var (
	bind, execute, syncUp, flush = &pg.Bind{}, &pg.Execute{}, &pg.Sync{}, &pg.Flush{}
	parsed, bound                = &pg.ParseComplete{}, &pg.BindComplete{}
)

func idOf(sql string) record.StatementID {
	return record.StatementID(sqltext.ID(sqltext.Normalize(sql)))
}

// expect takes the interval, and compares its only kind with want. Times are in milliseconds.
func (c *conversation) expect(want string) record.Tap {
	c.t.Helper()
	batch := c.Take()
	texts := map[record.StatementID]string{}
	for _, s := range batch.Statements {
		texts[s.ID] = s.Text
	}
	var got strings.Builder
	for _, k := range batch.Tap.Kinds {
		fmt.Fprintf(&got, "\ncount %d failed %d open %v total %d idle %d", k.Count, k.Failed, k.Open, k.Total/ms, k.IdleBefore/ms)
		for _, s := range k.Steps {
			fmt.Fprintf(&got, "\n%s: calls %d trips %d start %d gap %d server %d delay %d keyed %d", sqltext.Describe(texts[s.Statement]).Label,
				s.Calls, s.RoundTrips, s.Start/ms, s.Gap/ms, s.Server/ms, s.Delay/ms, s.Keyed)
		}
	}
	if got.String() != want || batch.Tap.Dropped != 0 {
		c.t.Errorf("dropped %d, and got:%s\nwant:%s", batch.Tap.Dropped, &got, want)
	}
	return batch.Tap
}
