package anatomy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

func TestDistinctStatementsWithoutEndAreCountedNotKept(t *testing.T) {
	const count = 20000
	c := converse(t)
	for i := range count {
		c.send(0, &pg.Parse{Name: fmt.Sprint(i), Query: fmt.Sprintf("SELECT FROM t%d", i)},
			&pg.Bind{PreparedStatement: fmt.Sprint(i), DestinationPortal: fmt.Sprint(i)}, &pg.Execute{Portal: fmt.Sprint(i)}, syncUp)
		c.answer(ms, parsed, bound, done("SELECT 0"), ready('I'))
	}
	tap, requests := c.Take().Tap, &c.session.requests
	if tap.Transactions != count || len(tap.Kinds) != maxKinds || tap.Dropped != count-maxKinds {
		t.Errorf("%d transactions, %d kinds, %d dropped", tap.Transactions, len(tap.Kinds), tap.Dropped)
	}
	if len(requests.prepared) > maxPrepared || len(requests.portals) > maxPortals || len(c.statements.byText) >= count {
		t.Errorf("kept %d names, %d portals, %d texts", len(requests.prepared), len(requests.portals), len(c.statements.byText))
	}
}

func TestAnalysisResumesAfterAPipelineThatDidNotFit(t *testing.T) {
	c := converse(t)
	c.send(0, parse(update))
	c.send(0, slices.Repeat([]pg.Message{bind, execute, syncUp}, maxPending/2)...)
	c.answer(0, parsed)
	c.answer(0, slices.Repeat([]pg.Message{bound, done("UPDATE 1"), ready('I')}, maxPending/2)...)
	if tap := c.Take().Tap; tap.Transactions != maxPending/2 || tap.Statements != maxPending/2 || tap.Dropped == 0 {
		t.Errorf("%d transactions, %d statements, %d dropped", tap.Transactions, tap.Statements, tap.Dropped)
	}
	c.query(update, 'I')
	c.expect(`
count 1 failed 0 open false total 2 idle 1
UPDATE a: calls 1 trips 1 start 0 gap 0 server 2 delay 0 keyed 1`)
}

func TestAHotKeyIsFoundAmongColdOnes(t *testing.T) {
	c := converse(t)
	for tx := range 200 {
		for i := range 20 {
			c.query(fmt.Sprintf("UPDATE a SET n = 1 WHERE id = %d", 20*tx+i), 'T')
		}
		c.query("UPDATE a SET n = 1 WHERE id = -1", 'T')
		c.query("COMMIT", 'I')
	}
	if step := c.Take().Tap.Kinds[0].Steps[0]; step.Keyed != 200 || step.Keys[0].Count != 200 || step.Keys[1].Count > 2 {
		t.Errorf("%+v", step)
	}
}

func TestAStatementPastTheLimitIsMarkedAsCut(t *testing.T) {
	const start = "SELECT a FROM t WHERE b IN (1"
	long := start + strings.Repeat(",1", maxMessageBytes) + ") AND c = 2"
	for _, test := range []struct {
		name    string
		request []pg.Message
		want    string
	}{
		{"a query", []pg.Message{&pg.Query{String: long}}, "SELECT a FROM t WHERE b IN (?) …"},
		{"a prepared one", []pg.Message{parse(long), bind, execute, syncUp}, "SELECT a FROM t WHERE b IN (?) …"},
		{"only its types", []pg.Message{&pg.Parse{Query: start + ")", ParameterOIDs: make([]uint32, 65535)}, bind, execute, syncUp}, "SELECT a FROM t WHERE b IN (?)"},
	} {
		c := converse(t)
		c.KeepExamples(true)
		c.send(ms, test.request...)
		if len(test.request) > 1 {
			c.answer(ms, parsed, bound)
		}
		c.answer(ms, done("SELECT 0"), ready('I'))
		got, cut := c.Take().Statements, strings.HasSuffix(test.want, "…")
		if len(got) != 1 || got[0].Text != test.want || got[0].Cut != cut || (c.Example(got[0].ID).Text == "") != cut {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
}

func TestAPasswordIsNeverCopied(t *testing.T) {
	c := converse(t)
	message := encode(&pg.PasswordMessage{Password: "hunter2"})
	if _, err := c.session.Request(message[:len(message)-1], 0); err != nil {
		t.Fatal(err)
	}
	if kept := reflect.ValueOf(c.session.requests.framer).FieldByName("body").Bytes(); len(kept) > 0 {
		t.Errorf("the framer holds %s", kept)
	}
}

// The script is well framed, so that the fuzzer reaches the analysis: each line
// is a direction (an odd byte for the server), a type and a body.
func FuzzAnyConversationAddsUp(f *testing.F) {
	f.Add("0QBEGIN\n1C\n1ZT\n0P\x00update a set b=1 where c=$1\x00\n0B\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01x\n0E\n0H\n11\n12\n1s\n0S\n1EC40001\n1ZI")
	f.Add("0Qselect pg_try_advisory_lock(1)\n1D\n1C\n1ZI\n0F\n1G\n0c\n0CS\n13\n1ZI\n1ZI\n0?\n0QCOMMIT\n1I\n1ZI")
	f.Fuzz(func(t *testing.T, script string) {
		c := converse(t)
		c.SetDelay(ms)
		c.Inject(Injection{Statement: idOf("BEGIN"), At: AtEnd, Delay: ms})
		for line := range strings.SplitSeq(script, "\n") {
			if len(line) < 2 || len(line) > 250 {
				continue
			}
			message := append([]byte{line[1], 0, 0, 0, byte(len(line) + wire.HeaderLength - 3)}, line[2:]...)
			if line[0]%2 == 0 {
				c.send(ms, raw(message))
			} else {
				c.answer(ms, raw(message))
			}
		}
		c.session.Close()
		var all time.Duration
		for _, k := range c.Take().Tap.Kinds {
			var sum time.Duration
			for _, s := range k.Steps {
				if sum += s.Gap + s.Server + s.Delay; min(s.Gap, s.Server, s.Delay, s.Start) < 0 || s.Calls < k.Count {
					t.Errorf("step %+v", s)
				}
			}
			if all += k.Total + k.IdleBefore; sum != k.Total || all > c.now {
				t.Errorf("after %v: %+v", c.now, k)
			}
		}
	})
}

type raw []byte

func (raw) Decode([]byte) error                 { return nil }
func (r raw) Encode(dst []byte) ([]byte, error) { return append(dst, r...), nil }
