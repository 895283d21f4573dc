package anatomy

import (
	"slices"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"
)

const update, insert = "UPDATE a SET n = 1 WHERE id = 1", "INSERT INTO b VALUES (1)"

func TestRepeatsFoldAndEveryInstantHasAnAccount(t *testing.T) {
	c := converse(t)
	c.SetDelay(10 * ms)
	for _, sql := range []string{"BEGIN", update, insert, insert, update, insert} {
		c.query(sql, 'T')
	}
	c.query("COMMIT", 'I')
	tap := c.expect(`
count 1 failed 0 open true total 90 idle 1
BEGIN: calls 1 trips 1 start 0 gap 0 server 2 delay 10 keyed 0
UPDATE a: calls 2 trips 2 start 13 gap 2 server 4 delay 20 keyed 1
INSERT INTO b: calls 3 trips 3 start 26 gap 3 server 6 delay 30 keyed 0
COMMIT: calls 1 trips 1 start 78 gap 1 server 2 delay 10 keyed 0`)
	if tap.Transactions != 1 || tap.Statements != 7 || tap.RoundTrips != 7 || tap.Delayed != 70*ms || tap.Kinds[0].Steps[1].Keys[0].Count != 1 {
		t.Errorf("%+v", tap)
	}
}

func TestABeginSentWithAStatementTakesNoneOfItsWait(t *testing.T) {
	c := converse(t)
	c.send(ms, parse("BEGIN"), bind, execute, parse(update), bind, execute, syncUp)
	c.answer(50*ms, parsed, bound, done("BEGIN"), parsed, bound, done("UPDATE 0"), ready('T'))
	c.query("COMMIT AND CHAIN", 'T')
	c.expect(`
count 1 failed 0 open true total 53 idle 1
BEGIN: calls 1 trips 0 start 0 gap 0 server 0 delay 0 keyed 0
UPDATE a: calls 1 trips 1 start 0 gap 0 server 50 delay 0 keyed 0
COMMIT: calls 1 trips 1 start 51 gap 1 server 2 delay 0 keyed 0`)
}

func TestPreparingCountsTowardsTheCallThatFollowsIt(t *testing.T) {
	c := converse(t)
	for _, sql := range []string{insert, update} {
		c.send(ms, parse(sql), &pg.Describe{ObjectType: 'S'}, syncUp)
		c.answer(3*ms, parsed, &pg.ParameterDescription{}, &pg.NoData{}, ready('I'))
	}
	c.send(ms, bind, execute, syncUp)
	c.answer(2*ms, bound, done("UPDATE 1"), ready('I'))
	c.expect(`
count 1 failed 0 open false total 5 idle 3
UPDATE a: calls 1 trips 2 start 0 gap 0 server 5 delay 0 keyed 1`)
}

func TestAnErrorSkipsTheRestOfItsBatchOnly(t *testing.T) {
	c := converse(t)
	c.send(ms, parse(update), bind, execute, parse(insert), bind, execute, syncUp, parse(update), bind, execute, syncUp)
	c.answer(2*ms, parsed, bound, failure("40P01"), ready('I'), parsed, bound, done("UPDATE 1"), ready('I'))
	tap := c.expect(`
count 2 failed 1 open false total 2 idle 1
UPDATE a: calls 2 trips 2 start 0 gap 0 server 2 delay 0 keyed 1`)
	if tap.Errors["40P01"] != 1 {
		t.Errorf("errors: %v", tap.Errors)
	}
}

func TestPagesOfACursorAreRoundTripsOfOneCall(t *testing.T) {
	c := converse(t)
	c.SetDelay(10 * ms)
	c.send(ms, parse("SELECT FROM a"), bind, execute, flush)
	c.answer(2*ms, parsed, bound, &pg.PortalSuspended{})
	c.send(5*ms, execute, flush)
	c.answer(2*ms, done("SELECT 1"))
	c.send(ms, syncUp)
	c.answer(ms, ready('I'))
	c.expect(`
count 1 failed 0 open true total 41 idle 1
SELECT FROM a: calls 1 trips 3 start 0 gap 6 server 5 delay 30 keyed 0`)
}

func TestTheSyncThatCopyIgnoresIsNotAwaited(t *testing.T) {
	c := converse(t)
	for range 2 {
		c.send(ms, parse("COPY a FROM STDIN"), bind, execute, syncUp)
		c.answer(ms, parsed, bound, &pg.CopyInResponse{})
		c.send(ms, &pg.CopyData{Data: []byte("1\n")}, &pg.CopyDone{}, syncUp)
		c.answer(ms, done("COPY 1"), ready('I'))
	}
	c.expect(`
count 2 failed 0 open false total 6 idle 2
COPY a: calls 2 trips 4 start 0 gap 0 server 6 delay 0 keyed 0`)
}

func TestASessionLockJoinsAllUpToItsUnlock(t *testing.T) {
	c := converse(t)
	c.query("SELECT pg_advisory_lock(1)", 'I')
	c.query("BEGIN", 'T')
	c.query("COMMIT", 'I')
	c.query("SELECT pg_advisory_unlock(1)", 'I')
	c.expect(`
count 1 failed 0 open true total 11 idle 1
SELECT pg_advisory_lock: calls 1 trips 1 start 0 gap 0 server 2 delay 0 keyed 1
BEGIN: calls 1 trips 1 start 3 gap 1 server 2 delay 0 keyed 0
COMMIT: calls 1 trips 1 start 6 gap 1 server 2 delay 0 keyed 0
SELECT pg_advisory_unlock: calls 1 trips 1 start 9 gap 1 server 2 delay 0 keyed 0`)

	c.send(ms, &pg.Query{String: "SELECT pg_try_advisory_lock(1)"})
	c.answer(ms, &pg.DataRow{Values: [][]byte{{'f'}}}, done("SELECT 1"), ready('I'))
	c.expect(`
count 1 failed 0 open false total 1 idle 1
SELECT pg_try_advisory_lock: calls 1 trips 1 start 0 gap 0 server 1 delay 0 keyed 0`)
}

func TestASessionLockHeldForGoodStopsHidingTransactions(t *testing.T) {
	c := converse(t)
	c.query("SELECT pg_advisory_lock(1)", 'I')
	c.now += maxSessionLock
	for range 5 {
		c.query(update, 'I')
	}
	if got := c.Take().Tap.Transactions; got < 4 {
		t.Errorf("saw %d transactions", got)
	}
}

func TestAnInjectionComesOncePerTransaction(t *testing.T) {
	for at, want := range map[Point][]time.Duration{AtReply: {ms, 8 * ms, ms, ms, ms}, AtEnd: {ms, ms, ms, 8 * ms, ms}} {
		c := converse(t)
		c.SetDelay(ms)
		c.Inject(Injection{Statement: idOf(update), At: at, Delay: 7 * ms})
		held := []time.Duration{c.query("BEGIN", 'T'), c.query(update, 'T'), c.query(update, 'T'), c.query("COMMIT", 'I'), c.query(insert, 'I')}
		if tap := c.Take().Tap; !slices.Equal(held, want) || tap.Injections != 1 || tap.Injected != 7*ms || tap.Delayed != 5*ms {
			t.Errorf("point %d: held %v, and saw %+v", at, held, tap)
		}
	}
}

func TestALongResultAndAPipelinePayTheDelayOnce(t *testing.T) {
	c := converse(t)
	c.SetDelay(10 * ms)
	c.send(ms, parse("SELECT 1"), bind, execute, syncUp, bind, execute, syncUp)
	held := c.answer(0, parsed, bound, &pg.DataRow{}) + c.answer(0, &pg.DataRow{}) +
		c.answer(0, done("SELECT 2"), ready('I')) + c.answer(0, bound, done("SELECT 0"), ready('I'))
	if held != 10*ms {
		t.Errorf("held for %v", held)
	}
}

func TestStartUpIsDelayedOnlyWhereTheClientWaits(t *testing.T) {
	c := &conversation{Analysis: New(), t: t}
	c.SetDelay(10 * ms)
	c.session = c.Connect(0)
	c.answer(ms, &pg.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256"}})
	c.answer(ms, &pg.AuthenticationSASLContinue{})
	c.answer(ms, &pg.AuthenticationSASLFinal{}, &pg.AuthenticationOk{})
	c.answer(ms, ready('I'))
	if tap := c.Take().Tap; tap.Connects != 1 || tap.ConnectTime != 34*ms || tap.RoundTrips != 0 || tap.Open != 1 {
		t.Errorf("%+v", tap)
	}
}
