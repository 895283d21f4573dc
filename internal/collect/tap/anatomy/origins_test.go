package anatomy

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

func TestCallsAreCountedByTheirPlaceInTheCode(t *testing.T) {
	c := converse(t)
	for i := range 30 {
		c.query(fmt.Sprintf("%s /*route='/carts/%d',traceparent='00-%[2]d'*/", update, i), 'I')
		c.query(fmt.Sprintf("%s /*job='job%c'*/", insert, 'A'+i), 'I')
	}
	c.send(ms, parse("/*file='a.py:3'*/ "+update), bind, execute, bind, execute, syncUp)
	c.answer(ms, parsed, bound, done("UPDATE 1"), bound, done("UPDATE 1"), ready('I'))
	got := map[record.StatementID][]string{}
	for _, o := range c.Take().Origins {
		got[o.Statement] = append(got[o.Statement], fmt.Sprint(o.Code.Route, o.Code.File, " ", o.Count))
	}
	if want := []string{"/carts/:id 30", "a.py 2"}; !reflect.DeepEqual(got[idOf(update)], want) || len(got[idOf(insert)]) != 16 {
		t.Errorf("got %v", got)
	}
}

func TestRowsAndBytesGoToTheirStatement(t *testing.T) {
	c := converse(t)
	row := &pg.DataRow{Values: [][]byte{make([]byte, 89)}} // 100 bytes on the wire
	c.send(ms, parse("SELECT a FROM t"), bind, execute, parse(update), bind, execute, syncUp)
	c.answer(ms, parsed, bound, row, row)
	c.answer(ms, row, done("SELECT 3"), parsed, bound, done("UPDATE 1"), ready('I'))
	if steps := c.Take().Tap.Kinds[0].Steps; steps[0].Rows != 3 || steps[0].Bytes != 300 || steps[1].Rows != 0 {
		t.Errorf("got %+v", steps)
	}
}

func TestAnExampleIsKeptOnlyWhileWantedAndNeverInABatch(t *testing.T) {
	c := converse(t)
	const sql = "SELECT * FROM t WHERE a = 'secret' AND b = $1 AND c = $2"
	want := sqltext.Example{Text: sql, Types: []uint32{25, 0}, Values: [][]byte{[]byte("secret"), nil}, Formats: []int16{0}}
	run := func() {
		c.send(ms, &pg.Parse{Query: sql, ParameterOIDs: want.Types}, &pg.Bind{Parameters: want.Values, ParameterFormatCodes: want.Formats}, execute, syncUp)
		c.answer(ms, parsed, bound, done("SELECT 0"), ready('I'))
	}
	for _, keep := range []bool{false, true, false, true} {
		if c.KeepExamples(keep); c.Example(idOf(sql)).Text != "" {
			t.Error("the example was not forgotten")
		}
		run()
		if got := c.Example(idOf(sql)); reflect.DeepEqual(got, want) != keep {
			t.Errorf("keeping %v, got %+v", keep, got)
		}
		if batch, _ := json.Marshal(c.Take()); strings.Contains(string(batch), "secret") {
			t.Errorf("got %s", batch)
		}
	}
}

// BenchmarkTags shows what tags add to a statement when each has its own trace.
func BenchmarkTags(b *testing.B) {
	for name, format := range map[string]string{
		"none":   update + " AND m = %d",
		"tagged": update + " /*action='show',controller='carts',route='%%2Fcarts%%2F%%3Aid',traceparent='00-%032d-c532cb4098ac3dd2-01'*/",
	} {
		b.Run(name, func(b *testing.B) {
			c := converse(b)
			c.KeepExamples(true)
			var requests [][]byte
			for i := range 10000 {
				requests = append(requests, encode(&pg.Query{String: fmt.Sprintf(format, i)}))
			}
			reply := encode(done("UPDATE 1"), ready('I'))
			for i := 0; b.Loop(); i++ {
				_, _ = c.session.Request(requests[i%len(requests)], 0) // both are well formed
				_, _ = c.session.Reply(reply, 0)
			}
		})
	}
}
