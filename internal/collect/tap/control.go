package tap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// A run talks to a standing tap in JSON over a Unix socket, one answer to each
// command. The connection is the lease: when it ends, however the run did, the
// tap drops the run's delays and rehearsals.

// controlVersion changes whenever a run and a tap of different builds would misread each other.
const controlVersion = 1

const controlTimeout = 5 * time.Second

type operation string

const (
	opAttach  operation = "attach"
	opTake    operation = "take"
	opInject  operation = "inject"
	opExample operation = "example"
	opDetach  operation = "detach"

	opRehearse  operation = "rehearse"
	opRehearsed operation = "rehearsed"
)

type command struct {
	Version   int                `json:"version"`
	Op        operation          `json:"op"`
	Delay     time.Duration      `json:"delay_ns,omitempty"`
	Injection Injection          `json:"injection,omitzero"`
	Statement record.StatementID `json:"statement,omitempty"`

	Rehearsals []rehearsal.Rehearsal `json:"rehearsals,omitempty"`
}

type answer struct {
	Error   string          `json:"error,omitempty"`
	Addr    string          `json:"addr,omitempty"`
	Delay   time.Duration   `json:"delay_ns,omitempty"`
	Batch   anatomy.Batch   `json:"batch,omitzero"`
	Example sqltext.Example `json:"example,omitzero"`

	Accounts []rehearsal.Account `json:"accounts,omitempty"`
}

var errNoStandingTap = errors.New("no standing tap")

// controlPath returns the socket of the tap that listens on address.
func controlPath(dir string, address netip.AddrPort) string {
	host := strings.NewReplacer(":", "_", "%", "_").Replace(address.Addr().String())
	if address.Addr().IsUnspecified() {
		host = "any"
	}
	return filepath.Join(dir, fmt.Sprintf("%s-%d.sock", host, address.Port()))
}

// remote is a standing tap, as a run sees it.
type remote struct {
	address netip.AddrPort
	conn    net.Conn
	answers *json.Decoder
}

func attach(ctx context.Context, address netip.AddrPort, delay time.Duration) (*remote, answer, error) {
	conn := dialControl(ctx, address)
	if conn == nil {
		return nil, answer{}, errNoStandingTap
	}
	r := &remote{address: address, conn: conn, answers: json.NewDecoder(conn)}
	hello, err := r.call(command{Op: opAttach, Delay: delay})
	if err != nil {
		_ = conn.Close()
		return nil, answer{}, err
	}
	return r, hello, nil
}

// dialControl returns nil if no tap of this user's is at address.
func dialControl(ctx context.Context, address netip.AddrPort) net.Conn {
	if address.Port() == 0 {
		return nil
	}
	for _, dir := range controlDirs() {
		if checkPrivate(dir) != nil {
			continue
		}
		for _, host := range []netip.Addr{address.Addr(), netip.IPv4Unspecified()} {
			path := controlPath(dir, netip.AddrPortFrom(host, address.Port()))
			if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
				return conn
			}
		}
	}
	return nil
}

func (r *remote) call(c command) (answer, error) {
	c.Version = controlVersion
	var a answer
	err := r.conn.SetDeadline(time.Now().Add(controlTimeout))
	if err == nil {
		err = json.NewEncoder(r.conn).Encode(c)
	}
	if err == nil {
		err = r.answers.Decode(&a)
	}
	if err != nil {
		_ = r.conn.Close() // a late answer would be taken for the next one
		return answer{}, fmt.Errorf("the standing tap on %s stopped answering (%w)", r.address, err)
	}
	if a.Error != "" {
		return a, fmt.Errorf("the standing tap on %s refused: %s", r.address, a.Error)
	}
	return a, nil
}

func (r *remote) take() (anatomy.Batch, error) {
	a, err := r.call(command{Op: opTake})
	return a.Batch, err
}

func (r *remote) inject(injection Injection) error {
	_, err := r.call(command{Op: opInject, Injection: injection})
	return err
}

func (r *remote) rehearse(list []rehearsal.Rehearsal) error {
	a, err := r.call(command{Op: opRehearse, Rehearsals: list})
	if a.Error != "" { // the list was checked, so the command itself is new to it
		return fmt.Errorf("the standing tap on %s is too old to rehearse: restart it with this version of chokepoint", r.address)
	}
	return err
}

func (r *remote) rehearsed() ([]rehearsal.Account, error) {
	a, err := r.call(command{Op: opRehearsed})
	return a.Accounts, err
}

func (r *remote) example(id record.StatementID) sqltext.Example {
	a, _ := r.call(command{Op: opExample, Statement: id}) // the tap of an older release has none
	return a.Example
}

func (r *remote) close() error {
	// Waiting for the answer lets the next run attach at once. A tap that
	// gives none has dropped the delays with the connection.
	_, _ = r.call(command{Op: opDetach})
	_ = r.conn.Close()
	return nil
}
