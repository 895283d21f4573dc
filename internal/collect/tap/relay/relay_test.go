package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	startUp  = "\x00\x00\x00\x09\x00\x03\x00\x00\x00"
	greeting = "R\x00\x00\x00\x08\x00\x00\x00\x00Z\x00\x00\x00\x05I"
	query    = "Q\x00\x00\x00\x0dSELECT 1\x00"
)

// rig is a relay between sockets that the test holds, both ends of them.
type rig struct {
	t             *testing.T
	relay, server net.Listener
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, patience Patience, sslmode string) *rig {
	r := &rig{t, must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))}
	upstream := must(ParseUpstream(fmt.Sprintf("postgres://%s?sslmode=%s", r.server.Addr(), sslmode)))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&Relay{Upstream: upstream, Analysis: anatomy.New(), Patience: patience}).Serve(ctx, r.relay)
	}()
	t.Cleanup(func() {
		cancel()
		<-done
		r.server.Close()
	})
	return r
}

func (r *rig) keep(conn net.Conn, err error) *net.TCPConn {
	if err = errors.Join(err, conn.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	return conn.(*net.TCPConn)
}

func (r *rig) dial() *net.TCPConn { return r.keep(net.Dial("tcp", r.relay.Addr().String())) }

func (r *rig) connect() (client, server *net.TCPConn) {
	client = r.dial()
	must(io.WriteString(client, startUp))
	server = r.keep(r.server.Accept())
	r.expect(server, startUp)
	r.pass(server, client, greeting)
	return client, server
}

func (r *rig) expect(conn net.Conn, want string) {
	r.t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		r.t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (r *rig) pass(from, to net.Conn, text string) {
	r.t.Helper()
	must(io.WriteString(from, text))
	r.expect(to, text)
}

func (r *rig) expectClosed(conn net.Conn) {
	r.t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatal("the connection stayed open")
	}
}

func TestABadClientLosesOnlyItsOwnConnection(t *testing.T) {
	r := newRig(t, Patience{StartUp: time.Minute, Message: 50 * time.Millisecond}, "disable")
	goodClient, goodServer := r.connect()
	for _, first := range []string{"GET / HTTP/1.1\r\n\r\n", "\x16\x03\x01\x02\x00\x01", "\x00\x00\x00\x04", "\x00\x00\x00\x08\x00\x02\x00\x00"} {
		client := r.dial()
		must(io.WriteString(client, first))
		r.expectClosed(client)
	}
	for _, next := range []string{"Q\x00\x00\x00\x03", "Q\xff\xff\xff\xff", "Q\x7f\xff\xff\xffSELECT", "Q\x00"} {
		client, server := r.connect()
		must(io.WriteString(client, next))
		r.expectClosed(client)
		r.expectClosed(server)
	}
	r.pass(goodClient, goodServer, query+"?\x00\x00\x00\x05?")
	r.pass(goodServer, goodClient, "?\x00\x00\x00\x05?")
}

func TestAClientThatNeverStartsIsDropped(t *testing.T) {
	r := newRig(t, Patience{StartUp: time.Millisecond}, "disable")
	r.expectClosed(r.dial())
}

func TestAPauseInCopyDataIsNoStall(t *testing.T) {
	r := newRig(t, Patience{StartUp: time.Minute, Message: time.Millisecond}, "disable")
	client, server := r.connect()
	r.pass(client, server, "d\x00\x00\x00\x06a")
	time.Sleep(20 * time.Millisecond)
	r.pass(client, server, "b")
}

// The repeats are for the hang-up that reaches the relay along with the last bytes.
func TestAHangUpOnEitherSideReachesTheOther(t *testing.T) {
	r := newRig(t, DefaultPatience, "disable")
	for range 30 {
		client, server := r.connect()
		must(io.WriteString(client, query[:7]))
		client.Close()
		r.expectClosed(server)

		client, server = r.connect()
		must(0, errors.Join(second(io.WriteString(client, query)), client.CloseWrite()))
		r.expect(server, query)
		r.expectClosed(server)
		must(io.WriteString(server, greeting))
		server.Close()
		r.expect(client, greeting)
		r.expectClosed(client)
	}
}

func second(_ int, err error) error { return err }

func TestASlowReaderHoldsBackTheSender(t *testing.T) {
	r := newRig(t, DefaultPatience, "disable")
	client, server := r.connect()
	const length = 1 << 30
	r.pass(server, client, "D\x40\x00\x00\x04")
	sent, block := 0, bytes.Repeat([]byte{'x'}, 1<<20)
	for err := error(nil); err == nil; {
		if sent >= length/4 {
			t.Fatalf("the relay took %d bytes that nobody read", sent)
		}
		must(0, server.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		var n int
		n, err = server.Write(block)
		sent += n
	}
	server.Close()
	if got := must(io.Copy(io.Discard, client)); got != int64(sent) {
		t.Errorf("%d of %d bytes arrived", got, sent)
	}
}

// The sender stops only when every buffer is full, so the relay has by then had
// to keep a part of a chunk.
func TestBytesKeepTheirOrderWhenTheReaderFallsBehind(t *testing.T) {
	r := newRig(t, DefaultPatience, "disable")
	random := rand.NewChaCha8([32]byte{})
	for _, upstream := range []bool{true, false} {
		from, to := r.connect()
		if !upstream {
			from, to = to, from
		}
		r.pass(from, to, "d\x40\x00\x00\x04")
		var sent []byte
		for block, err := make([]byte, 1<<16), error(nil); err == nil; {
			must(random.Read(block))
			must(0, from.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
			var n int
			n, err = from.Write(block)
			sent = append(sent, block[:n]...)
		}
		got := make([]byte, len(sent))
		if must(io.ReadFull(to, got)); !bytes.Equal(got, sent) {
			t.Errorf("upstream %t: the %d bytes that arrived are not those sent", upstream, len(sent))
		}
		must(0, from.SetWriteDeadline(time.Now().Add(time.Minute)))
		r.pass(from, to, "more")
		r.pass(to, from, "d\x00\x00\x00\x04")
	}
}

func TestAServerWithoutTLSIsDialledOnce(t *testing.T) {
	r := newRig(t, DefaultPatience, "prefer")
	client := r.dial()
	for _, request := range []string{"\x00\x00\x00\x08\x04\xd2\x16\x30", "\x00\x00\x00\x08\x04\xd2\x16\x2f"} { // GSS, TLS
		must(io.WriteString(client, request))
		r.expect(client, "N")
	}
	must(io.WriteString(client, startUp))
	server := r.keep(r.server.Accept())
	r.expect(server, "\x00\x00\x00\x08\x04\xd2\x16\x2f")
	must(io.WriteString(server, "N"))
	r.expect(server, startUp)

	offer := func(mechanisms ...string) string {
		return string(must((&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}).Encode(nil)))
	}
	must(io.WriteString(server, offer("SCRAM-SHA-256-PLUS", "SCRAM-SHA-256")))
	r.expect(client, offer("SCRAM-SHA-256"))
}

func TestARefusalOfAPlainConnectionIsTriedWithTLSAndThenPassedOn(t *testing.T) {
	r := newRig(t, DefaultPatience, "allow")
	client, refusal := r.dial(), string(fatal("28000", "no pg_hba.conf entry"))
	must(io.WriteString(client, startUp))
	must(io.WriteString(r.keep(r.server.Accept()), refusal))
	must(io.WriteString(r.keep(r.server.Accept()), "N"))
	r.expect(client, refusal)
}

func TestAnAlarmIsNeverEarlyAndEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	a := &waker{ctx: ctx}
	for range 100 {
		due := now() + 200*time.Microsecond
		if a.wait(due); now() < due {
			t.Fatal("it woke early")
		}
	}
	time.AfterFunc(time.Millisecond, cancel)
	a.wait(now() + time.Hour)
}
