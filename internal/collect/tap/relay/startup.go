package relay

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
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
	if packetCode(packet) == cancelRequest {
		r.Upstream.cancel(ctx, packet)
		return
	}
	l.session = r.Analysis.Connect(accepted)
	defer l.session.Close()
	server, greeting, err := r.Upstream.start(ctx, packet)
	if err != nil {
		if !errors.Is(err, errRefused) {
			greeting = fatal("08006", "the chokepoint tap cannot reach PostgreSQL: "+err.Error())
		}
		_ = l.reply(greeting, now()) // the connection ends either way
		return
	}
	defer closeWith(ctx, server)()
	defer closeWith(ctx, client)() // so that abort reaches it too
	l.server, l.toServer = server, writerTo(server)
	l.login = loginOf(packet)
	l.run(greeting)
}

// travel waits for as long as a round trip of the network would take.
func (l *link) travel() {
	if delay := l.relay.Analysis.Delay(); delay > 0 {
		l.waker.wait(now() + delay)
	}
}

// readStartUp declines encryption, and returns the start-up packet or the cancel request.
func (l *link) readStartUp() ([]byte, error) {
	const attempts = 3 // GSS, TLS, plain
	for range attempts {
		if err := l.client.SetReadDeadline(time.Now().Add(l.relay.Patience.StartUp)); err != nil {
			return nil, err
		}
		packet, err := readSized(l.client, 0, 8)
		if err != nil {
			return nil, err
		}
		switch code := packetCode(packet); {
		case code == sslRequest, code == gssEncRequest:
			l.travel()
			if _, err := l.client.Write([]byte{'N'}); err != nil {
				return nil, err
			}
		case code == cancelRequest, code>>16 == protocolMajor:
			return packet, l.client.SetReadDeadline(time.Time{})
		default:
			return nil, errNotPostgres
		}
	}
	return nil, errNotPostgres
}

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

// withoutChannelBinding takes the -PLUS mechanisms out of an offer of SASL.
// They bind to the TLS connection between the tap and the server, which the
// client cannot see, and libpq refuses such an offer on a plain connection.
func withoutChannelBinding(message []byte) []byte {
	body := message[wire.HeaderLength:]
	if message[0] != wire.Authentication || wire.AuthCode(body) != wire.AuthSASL {
		return message
	}
	offer := slices.Clone(message[:wire.HeaderLength+4])
	for mechanism := range bytes.SplitAfterSeq(body[4:], []byte{0}) {
		if !bytes.HasSuffix(mechanism, []byte("-PLUS\x00")) {
			offer = append(offer, mechanism...)
		}
	}
	binary.BigEndian.PutUint32(offer[1:], uint32(len(offer)-1))
	return offer
}

func fatal(code, text string) []byte {
	response := pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: code, Message: text}
	message, _ := response.Encode(nil) // fails only above a gigabyte
	return message
}
