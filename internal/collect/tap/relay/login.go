package relay

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// SCRAM is made to notice whoever stands between two TLS connections. A client
// on TLS either binds its proof to the certificate that it saw, or says that it
// would have if it had been offered that. A server that offers binding refuses
// both, and the proof covers both, so neither can be rewritten.

const (
	scramPlain = "SCRAM-SHA-256"
	scramBound = scramPlain + "-PLUS"
)

// loginPatience is the server's own default for a whole login.
const loginPatience = time.Minute

// The SQLSTATEs of a failed login. On notAuthorized, a client that only prefers
// TLS tries again without it, and so gets through.
const (
	notAuthorized = "28000"
	wrongPassword = "28P01"
)

// What the client, and the tap's user, are told where no login can work.
const (
	adviceBinding = "a client on TLS cannot log in with SCRAM through the chokepoint tap, since its channel binding would " +
		"fail at the server. Set channel_binding=disable in the client (channelBinding=disable for JDBC), or give the tap " +
		"a --db with that client's role and password. A client with sslmode=prefer mostly tries again without TLS"
	adviceRequiredBinding = "a client on TLS left when the chokepoint tap offered no channel binding. If it has " +
		"channel_binding=require, give the tap a --db with that client's role and password"
	adviceStalePassword = "the server refused the password in the chokepoint tap's --db, which the tap needs for " +
		"clients on TLS. Correct it there, or set channel_binding=disable in the client (channelBinding=disable for JDBC)"
	adviceClientCertificate = "the server wants a client certificate, and a client's own cannot pass through the " +
		"chokepoint tap. Give the tap a --db with sslcert and sslkey, the key without a passphrase"
	adviceUnverified = "a client left when it saw the chokepoint tap's own certificate. If it verifies certificates, " +
		"set sslmode=require in the client (sslmode=no-verify for node-postgres), or give the tap one that it trusts " +
		"with --tls-cert (--tap-tls-cert for a run)"
	adviceRejected = "a client left when it saw the certificate that the chokepoint tap was given. It must name " +
		"the host by which the client reaches the tap, and be signed by an authority in the client's sslrootcert"
)

// logIn takes the server's greeting, and does as much of the login as cannot
// simply be relayed. It returns what the client is to be sent next.
func (l *link) logIn(role string, greeting []byte) (next []byte, err error) {
	before, last := splitGreeting(greeting)
	offered := mechanisms(last)
	unbound := slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return strings.HasSuffix(name, "-PLUS") })
	if len(unbound) == len(offered) {
		return greeting, nil
	}
	offer := func(names []string) []byte {
		return slices.Concat(before, encode(&pgproto3.AuthenticationSASL{AuthMechanisms: names}))
	}
	if _, secure := l.client.(*tls.Conn); !secure {
		return offer(unbound), nil // libpq refuses an offer of binding on a plain connection
	}
	certificate, account := l.relay.Certificate, l.relay.Upstream.accountOf(role)
	if certificate.pair.Leaf.Equal(certificateOf(l.server)) {
		return greeting, nil // the binding holds from end to end
	}
	if account == nil || !certificate.binding.IsSupported() {
		offered = unbound
	}

	if err := l.setDeadlines(time.Now().Add(loginPatience)); err != nil {
		return nil, err
	}
	answer, err := l.ask(offer(offered))
	if err != nil {
		if account == nil {
			l.relay.note(adviceRequiredBinding)
		}
		return nil, err
	}
	var first pgproto3.SASLInitialResponse
	if err := first.Decode(answer[wire.HeaderLength:]); err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains(offered, first.AuthMechanism):
		return nil, errNotPostgres
	case bytes.HasPrefix(first.Data, []byte("n,")): // it does not bind, so the server can judge it
		_, err = l.server.Write(answer)
	case account == nil:
		err = l.refuse(adviceBinding)
	default:
		next, err = l.logInTwice(account, string(first.Data))
	}
	return next, errors.Join(err, l.setDeadlines(time.Time{}))
}

// logInTwice checks the client's proof against the tap's own password, and then
// logs in to the server with that. It returns the last message of the client's login.
func (l *link) logInTwice(account *account, first string) ([]byte, error) {
	final, err := account.check(l.relay.Certificate.binding, first, l.ask)
	wrong := errors.Is(err, errWrongProof)
	if err != nil && !wrong {
		return nil, err
	}
	// Until the server has accepted the tap's password, either of the two may be the wrong one.
	if !wrong || !account.accepted.Load() {
		refusal, err := account.logIn(l.server)
		switch {
		case account.refused.Load():
			return nil, l.refuse(adviceStalePassword)
		case wrong:
		case errors.Is(err, errRefused):
			return nil, l.fail(refusal)
		case err != nil:
			return nil, l.fail(fatal("08006", "the chokepoint tap cannot log in to PostgreSQL: "+err.Error()))
		}
	}
	if wrong {
		return nil, l.fail(fatal(wrongPassword,
			fmt.Sprintf("password authentication failed for user %q, by the password in the chokepoint tap's --db", account.role)))
	}
	return final, nil
}

// ask sends the client a step of its login, and returns its answer.
func (l *link) ask(message []byte) ([]byte, error) {
	if err := l.reply(message, now()); err != nil {
		return nil, err
	}
	answer, err := readSized(l.client, 1, 4)
	if err == nil && answer[0] != wire.Password {
		err = errNotPostgres
	}
	return answer, err
}

// fail ends a login with an ErrorResponse that counts among the service's errors.
func (l *link) fail(response []byte) error {
	return errors.Join(errRefused, l.reply(response, now()))
}

// refuse ends a login that would have worked without the tap, so it does not count.
func (l *link) refuse(advice string) error {
	l.relay.note(advice)
	_, err := l.client.Write(fatal(notAuthorized, advice))
	return errors.Join(errRefused, err)
}

func (l *link) setDeadlines(t time.Time) error {
	return errors.Join(l.client.SetDeadline(t), l.server.SetDeadline(t))
}

// splitGreeting parts a NegotiateProtocolVersion from the message after it.
func splitGreeting(greeting []byte) (before, last []byte) {
	if length := 1 + int(binary.BigEndian.Uint32(greeting[1:])); length < len(greeting) {
		return greeting[:length], greeting[length:]
	}
	return nil, greeting
}

// mechanisms returns what a message offers, if it is an offer of SASL.
func mechanisms(message []byte) []string {
	var offer pgproto3.AuthenticationSASL
	if message[0] != wire.Authentication || offer.Decode(message[wire.HeaderLength:]) != nil {
		return nil
	}
	return offer.AuthMechanisms
}

// wantsCertificate reports whether a greeting is a refusal for want of a client certificate.
func wantsCertificate(greeting []byte) bool {
	_, last := splitGreeting(greeting)
	return last[0] == wire.ErrorResponse && wire.SQLState(last[wire.HeaderLength:]) == notAuthorized &&
		bytes.Contains(last, []byte("client certificate"))
}
