package relay

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// The codes that follow the length of a connection's first packet.
const (
	protocolMajor = 3 // in the upper 16 bits; the minor version is the server's business
	cancelRequest = 80877102
	sslRequest    = 80877103
	gssEncRequest = 80877104
)

// tlsHandshake is the first byte of a client that starts with TLS.
const tlsHandshake = 0x16

// maxStartUpBytes is the server's own limit on a start-up packet.
const maxStartUpBytes = 10000

var errNotPostgres = errors.New("not PostgreSQL's protocol")

func (r *Relay) serve(ctx context.Context, client net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	accepted := now()
	l := &link{relay: r, client: client, toClient: writerTo(client), waker: &waker{ctx: ctx}, abort: cancel}

	l.travel() // TCP's handshake
	packet, err := l.readStartUp()
	if err != nil {
		return
	}
	defer closeWith(ctx, l.client)() // so that abort reaches it too, and TLS ends in good form
	if packetCode(packet) == cancelRequest {
		r.Upstream.cancel(ctx, packet)
		return
	}
	l.session = r.Analysis.Connect(accepted)
	defer l.session.Close()
	server, greeting, err := r.Upstream.start(ctx, packet)
	// PostgreSQL asks for a client certificate in a message, and PgBouncer in an alert.
	if greeting != nil && wantsCertificate(greeting) || err != nil && strings.Contains(err.Error(), "tls: certificate required") {
		r.note(adviceClientCertificate)
		greeting, err = fatal(notAuthorized, adviceClientCertificate), errRefused
	}
	if server != nil {
		defer closeWith(ctx, server)()
	}
	if err != nil {
		if !errors.Is(err, errRefused) {
			greeting = fatal("08006", "the chokepoint tap cannot reach PostgreSQL: "+err.Error())
		}
		_ = l.reply(greeting, now()) // the connection ends either way
		return
	}
	l.server, l.toServer = server, writerTo(server)
	l.login = loginOf(packet)
	if greeting, err = l.logIn(wire.StartUpParameter(packet, "user"), greeting); err == nil {
		l.run(ctx, greeting)
	}
}

// travel waits for as long as a round trip of the network would take.
func (l *link) travel() {
	if delay := l.relay.Analysis.Delay(); delay > 0 {
		l.waker.wait(now() + delay)
	}
}

// readStartUp takes up TLS if the client wants it, and returns the start-up
// packet or the cancel request. It reads no byte ahead, so whatever was sent
// in the clear after a request for TLS goes into the handshake, and fails it.
func (l *link) readStartUp() (packet []byte, err error) {
	if err := l.client.SetReadDeadline(time.Now().Add(l.relay.Patience.StartUp)); err != nil {
		return nil, err
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(l.client, first); err != nil {
		return nil, err
	}
	from, offersTLS := io.MultiReader(bytes.NewReader(first), l.client), l.relay.Certificate != nil
	if first[0] == tlsHandshake && offersTLS {
		return l.readSecured(rewound{l.client, from}, true)
	}
	const attempts = 3 // GSS, TLS, plain
	for range attempts {
		if packet, err = readSized(from, 0, 8); err != nil {
			return nil, err
		}
		code := packetCode(packet)
		if code != sslRequest && code != gssEncRequest {
			return packet, l.endStartUp(packet)
		}
		l.travel()
		if code == sslRequest && offersTLS {
			if _, err := l.client.Write([]byte{'S'}); err != nil {
				return nil, err
			}
			return l.readSecured(l.client, false)
		}
		if _, err := l.client.Write([]byte{'N'}); err != nil {
			return nil, err
		}
	}
	return nil, errNotPostgres
}

// readSecured is the rest of readStartUp for a client on TLS. One that starts
// directly must name the protocol, lest it be a client of another.
func (l *link) readSecured(plain net.Conn, direct bool) (packet []byte, err error) {
	l.travel()
	var shown bool
	secured := l.relay.Certificate.serve(plain, &shown)
	if err = secured.Handshake(); err == nil {
		if direct && secured.ConnectionState().NegotiatedProtocol != alpnName {
			return nil, errNotPostgres
		}
		l.client, l.toClient = secured, secured
		if packet, err = readSized(secured, 0, 8); err == nil {
			return packet, l.endStartUp(packet)
		}
	}
	// Some clients verify within the handshake, and some hang up after it.
	if shown && !errors.Is(err, errNotPostgres) {
		if l.relay.Certificate.own {
			l.relay.note(adviceUnverified)
		} else {
			l.relay.note(adviceRejected)
		}
	}
	return nil, err
}

func (l *link) endStartUp(packet []byte) error {
	if code := packetCode(packet); code != cancelRequest && code>>16 != protocolMajor {
		return errNotPostgres
	}
	return l.client.SetReadDeadline(time.Time{})
}

// rewound is a connection whose first byte can be read again.
type rewound struct {
	net.Conn
	from io.Reader
}

func (r rewound) Read(p []byte) (int, error) { return r.from.Read(p) }

func packetCode(packet []byte) uint32 { return binary.BigEndian.Uint32(packet[4:]) }

// readSized reads one packet of start-up, whose length field comes after
// offset bytes and must be at least least.
func readSized(from io.Reader, offset int, least uint32) ([]byte, error) {
	header := make([]byte, offset+4)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[offset:])
	if length < least || length > maxStartUpBytes {
		return nil, errNotPostgres
	}
	packet := append(header, make([]byte, length-4)...)
	_, err := io.ReadFull(from, packet[offset+4:])
	return packet, err
}

func fatal(code, text string) []byte {
	return encode(&pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: code, Message: text})
}

func encode(message pgproto3.Message) []byte {
	encoded, _ := message.Encode(nil) // fails only above a gigabyte
	return encoded
}
