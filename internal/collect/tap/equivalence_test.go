package tap

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
)

const ticket = "INSERT INTO tickets VALUES ($1)"

// repertoire is prepared under its indexes before any rehearsal begins.
var repertoire = []string{
	restock, ticket, order,
	"SELECT id, n FROM stock ORDER BY id", "UPDATE stock SET n = n * 3 % 7", "SELECT count(*) FROM orders",
	"SELECT 1 / $1", "SET LOCAL work_mem = '5MB'", "COPY orders TO STDOUT", "SELECT 1 FROM generate_series(1, 3)",
	"SAVEPOINT s", "RELEASE s", "ROLLBACK TO s",
	"BEGIN", "COMMIT", "COMMIT AND CHAIN", "ROLLBACK",
}

// script is what a client sends for one transaction, whatever it is told.
type script struct {
	random   *rand.Rand
	flights  [][]pgproto3.FrontendMessage
	unsynced bool
}

func (s *script) send(messages ...pgproto3.FrontendMessage) {
	if !s.unsynced {
		s.flights, s.unsynced = append(s.flights, nil), true
	}
	last := &s.flights[len(s.flights)-1]
	*last = append(*last, messages...)
}

func (s *script) sync() {
	if s.unsynced {
		s.send(&pgproto3.Sync{})
		s.unsynced = false
	}
}

func (s *script) query(sql string) {
	s.sync()
	s.send(&pgproto3.Query{String: sql})
	s.unsynced = false
}

// run adds a statement, in any of the ways that the protocol has.
func (s *script) run(sql string, args ...int) {
	bind, literal := &pgproto3.Bind{}, sql
	for i, arg := range args {
		bind.Parameters = append(bind.Parameters, []byte(strconv.Itoa(arg)))
		literal = strings.Replace(literal, fmt.Sprintf("$%d", i+1), strconv.Itoa(arg), 1)
	}
	parse, execute := &pgproto3.Parse{Query: sql}, &pgproto3.Execute{}
	switch way := s.random.IntN(14); {
	case way < 3:
		s.query(literal)
		return
	case way < 6:
		bind.PreparedStatement = strconv.Itoa(slices.Index(repertoire, sql))
		s.send(bind, execute)
	case way < 8:
		s.send(parse, bind, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1})
	case way == 8:
		s.send(parse, &pgproto3.Describe{ObjectType: 'S'})
		s.sync()
		s.send(bind, execute, &pgproto3.Flush{})
	case way == 9:
		parse.Name = fmt.Sprint("once", s.random.Uint64())
		bind.PreparedStatement = parse.Name
		s.send(parse, bind, execute, &pgproto3.Close{ObjectType: 'S', Name: parse.Name})
	case way == 10:
		bind.DestinationPortal = fmt.Sprint("cursor", s.random.Uint64())
		s.send(parse, bind, &pgproto3.Execute{Portal: bind.DestinationPortal})
	case way == 11 && len(args) > 0: // the unnamed statement, used again
		s.send(parse, bind, execute, &pgproto3.Describe{ObjectType: 'S'}, bind, execute)
	default:
		s.send(parse, bind, execute)
	}
	if s.random.IntN(3) > 0 {
		s.sync()
	}
}

func randomTransaction(random *rand.Rand) *script {
	s := &script{random: random}
	s.run("BEGIN")
	savepoints := 0
	for range random.IntN(8) {
		switch choice := random.IntN(24); {
		case choice < 7:
			s.run(restock, random.IntN(8)-2, 1+random.IntN(2))
		case choice < 10:
			s.run(ticket, random.IntN(200))
		case choice < 13:
			s.run(order, random.IntN(100))
		case choice < 15:
			s.run("SAVEPOINT s")
			savepoints++
		case choice < 18 && savepoints > 0:
			s.run("ROLLBACK TO s")
		case choice == 18 && savepoints > 0:
			s.run("RELEASE s")
			savepoints--
		case choice == 19:
			s.run("SELECT 1 / $1", random.IntN(2))
		case choice == 20:
			s.query("INSERT INTO orders VALUES (0); SELECT 2")
		default:
			s.run(repertoire[[]int{3, 4, 5, 7, 8, 9}[random.IntN(6)]])
		}
	}
	s.run([]string{"COMMIT", "COMMIT", "COMMIT", "COMMIT AND CHAIN", "ROLLBACK"}[random.IntN(5)])
	s.query("ROLLBACK") // of a chained transaction, or one whose end was skipped
	return s
}

// rawClient speaks the protocol itself, in chunks of any size.
type rawClient struct {
	t        *testing.T
	conn     net.Conn
	frontend *pgproto3.Frontend
	random   *rand.Rand
}

func newRawClient(t *testing.T, dsn string, random *rand.Rand) rawClient {
	db := connect(t, dsn)
	execute(t, db, "SET synchronous_commit = off")
	for i, sql := range repertoire {
		_, err := db.PgConn().Prepare(t.Context(), strconv.Itoa(i), sql, nil)
		check(t, err)
	}
	conn := db.PgConn().Conn()
	check(t, conn.SetDeadline(time.Now().Add(3*time.Minute)))
	return rawClient{t, conn, pgproto3.NewFrontend(conn, conn), random}
}

// play returns a line for each reply. It calls between before each wait for the server.
func (c rawClient) play(s *script, between func()) (replies []string) {
	var stream []byte
	owed := 0
	for i, flight := range s.flights {
		for _, message := range flight {
			var err error
			stream, err = message.Encode(stream)
			check(c.t, err)
		}
		if owed++; i < len(s.flights)-1 && c.random.IntN(5) == 0 {
			continue // without waiting for the answer
		}
		for between(); len(stream) > 0; {
			n, err := c.conn.Write(stream[:min(len(stream), 1+c.random.IntN(150))])
			check(c.t, err)
			stream = stream[n:]
		}
		for owed > 0 {
			message, err := c.frontend.Receive()
			check(c.t, err)
			switch m := message.(type) {
			case *pgproto3.ErrorResponse:
				replies = append(replies, "error "+m.Code)
			case *pgproto3.CommandComplete:
				replies = append(replies, string(m.CommandTag))
			case *pgproto3.DataRow:
				replies = append(replies, fmt.Sprintf("%s", m.Values))
			case *pgproto3.ReadyForQuery:
				replies, owed = append(replies, "ready "+string(m.TxStatus)), owed-1
			case *pgproto3.NoticeResponse:
			default:
				replies = append(replies, fmt.Sprintf("%T", m))
			}
		}
	}
	return replies
}

func (s shop) contents() (text string) {
	const all = `SELECT concat((SELECT array_agg(n ORDER BY id) FROM stock),
		(SELECT array_agg(id ORDER BY id) FROM orders), (SELECT array_agg(id ORDER BY id) FROM tickets))`
	check(s.t, s.observer.QueryRow(s.t.Context(), all).Scan(&text))
	return text
}

func TestWithLockLastEachTransactionEndsAsItWouldHave(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 17))
			plain, acted := newShop(t), newShop(t)
			without, with := newRawClient(t, plain.tapped, random), newRawClient(t, acted.tapped, random)
			list := []rehearsal.Rehearsal{
				rehearsalOf(t, acted.direct, rehearsal.LockLast, restock), rehearsalOf(t, acted.direct, rehearsal.LockLast, ticket),
			}
			var applied, failed int64
			clearList := func() {
				accounts, err := acted.Rehearsed()
				check(t, err)
				for _, account := range accounts {
					applied, failed = applied+account.Applied, failed+account.Failed
				}
				check(t, acted.Rehearse())
			}
			for i := range 250 {
				check(t, acted.Rehearse(list...))
				s := randomTransaction(random)
				want := without.play(s, func() {})
				got := with.play(s, func() {
					if random.IntN(500) == 0 {
						clearList()
					}
				})
				// The client sees no difference, but for where a held-back statement's error appears.
				same := slices.Equal(got, want)
				if slices.Contains(want, "error 23514") || slices.Contains(want, "error 23505") {
					same = slices.Contains(got, "COMMIT") == slices.Contains(want, "COMMIT") && got[len(got)-1] == "ready I"
				}
				if !same || plain.contents() != acted.contents() {
					t.Fatalf("transaction %d: %s\nwithout: %q\n%s\nwith:    %q\n%s", i, s, want, plain.contents(), got, acted.contents())
				}
			}
			if clearList(); applied < 30 || failed == 0 {
				t.Errorf("only %d were held back to the end, and %d failed", applied, failed)
			}
		})
	}
}

// A transaction sees its own writes. Only the next would miss them, so the table is emptied.
func TestATransactionCannotTellThatItsStatementsAreDropped(t *testing.T) {
	t.Parallel()
	for seed, kind := range []rehearsal.Kind{rehearsal.Drop, rehearsal.Cheap} {
		random := rand.New(rand.NewPCG(uint64(seed), 18))
		plain, acted := newShop(t), newShop(t)
		without, with := newRawClient(t, plain.tapped, random), newRawClient(t, acted.tapped, random)
		check(t, acted.Rehearse(rehearsalOf(t, acted.direct, kind, order), rehearsalOf(t, acted.direct, kind, repertoire[9])))
		for i := range 200 {
			s := randomTransaction(random)
			s.run(order, i)
			s.run(repertoire[9])
			s.query("DO $$BEGIN DELETE FROM orders; END$$")
			want, got := without.play(s, func() {}), with.play(s, func() {})
			if !slices.Equal(got, want) {
				t.Fatalf("%s, transaction %d: %s\nwithout: %q\nwith:    %q", kind, i, s, want, got)
			}
		}
		accounts, err := acted.Rehearsed()
		if check(t, err); accounts[0].Applied < 50 || accounts[1].Applied < 50 {
			t.Errorf("%s was seldom applied: %+v", kind, accounts)
		}
	}
}

func (s *script) String() string {
	var text strings.Builder
	for _, flight := range s.flights {
		text.WriteString("\n")
		for _, message := range flight {
			text.WriteString(strings.TrimPrefix(fmt.Sprintf("%T%v ", message, message), "*pgproto3."))
		}
	}
	return text.String()
}
