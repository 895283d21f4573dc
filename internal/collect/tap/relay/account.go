package relay

import (
	"crypto/rand"
	"errors"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// scramIterations is the server's default, so a login costs the client what it did.
const scramIterations = 4096

// The library's errors quote the exchange, so these stand in for them.
var (
	errWrongProof = errors.New("the client does not know the password")
	errNoSCRAM    = errors.New("the server did not prove that it knows the password")
)

// account is the role of the tap's own DSN, with its password.
type account struct {
	role   string
	keys   *scram.Client // it caches what it derives from the password
	salt   string
	noBind bool // the DSN has channel_binding=disable

	// What the server has said of the password so far.
	accepted, refused atomic.Bool
}

func newAccount(role, password string, noBind bool) *account {
	// The name is left out, as the server takes it from the start-up packet.
	keys, err := scram.SHA256.NewClient("", password, "")
	if err != nil { // PostgreSQL takes a password that SASLprep rejects as it is
		keys, _ = scram.SHA256.NewClientUnprepped("", password, "")
	}
	return &account{role: role, keys: keys.WithMinIterations(1), salt: rand.Text(), noBind: noBind}
}

// check plays the server to a client whose first message is given. If that
// proves to know the password, it returns the message that ends the exchange.
func (a *account) check(binding scram.ChannelBinding, first string, ask func([]byte) ([]byte, error)) ([]byte, error) {
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		return a.keys.GetStoredCredentialsWithError(scram.KeyFactors{Salt: a.salt, Iters: scramIterations})
	})
	if err != nil {
		return nil, err
	}
	exchange := server.NewConversationWithChannelBinding(binding)
	challenge, err := exchange.Step(first)
	if err != nil {
		return nil, errNotPostgres
	}
	proof, err := ask(encode(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}))
	if err != nil {
		return nil, err
	}
	signature, err := exchange.Step(string(proof[wire.HeaderLength:]))
	if err != nil || !exchange.Valid() {
		return nil, errWrongProof
	}
	return encode(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)}), nil
}

// logIn answers a server's offer of SCRAM with binding, and reads no further than
// the server's signature. With errRefused comes the server's ErrorResponse.
func (a *account) logIn(server net.Conn) (refusal []byte, err error) {
	mechanism, exchange := scramPlain, a.keys.NewConversation()
	if leaf := certificateOf(server); leaf != nil && !a.noBind {
		if binding := bindingTo(leaf); binding.IsSupported() {
			mechanism, exchange = scramBound, a.keys.NewConversationWithChannelBinding(binding)
		}
	}
	first, err := exchange.Step("")
	if err != nil {
		return nil, errNoSCRAM
	}
	message := encode(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(first)})
	for !exchange.Valid() {
		if _, err := server.Write(message); err != nil {
			return nil, err
		}
		answer, err := readSized(server, 1, 8)
		if err != nil {
			return nil, err
		}
		body := answer[wire.HeaderLength:]
		if answer[0] == wire.ErrorResponse {
			if wire.SQLState(body) == wrongPassword {
				a.refused.Store(true)
			}
			return answer, errRefused
		}
		next, err := exchange.Step(string(body[4:]))
		if err != nil || answer[0] != wire.Authentication {
			return nil, errNoSCRAM
		}
		message = encode(&pgproto3.SASLResponse{Data: []byte(next)})
	}
	a.accepted.Store(true)
	return nil, nil
}
