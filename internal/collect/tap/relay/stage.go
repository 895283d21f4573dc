package relay

import (
	"cmp"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// A stage stands between the analysis and the server, so the analysis sees
// what the client sent and was told. The link is the stage's rehearsal.Ends.

// loginOf reads a start-up packet. No rehearsal concerns a replication client.
func loginOf(packet []byte) rehearsal.Login {
	if wire.StartUpParameter(packet, "replication") != "" {
		return rehearsal.Login{}
	}
	role := wire.StartUpParameter(packet, "user")
	return rehearsal.Login{Role: role, Database: cmp.Or(wire.StartUpParameter(packet, "database"), role)}
}

func (l *link) rehearsed() bool {
	return l.relay.Rehearsals != nil && l.relay.Rehearsals.Concerns(l.login)
}

// enterStage puts the link on a stage if it is between transactions.
func (l *link) enterStage() {
	if !l.session.AtRest() { // asked first, so as not to wait behind a long reply
		return
	}
	l.replying.Lock()
	defer l.replying.Unlock()
	if !l.over && l.session.AtRest() {
		l.stage = rehearsal.NewStage(l.relay.Rehearsals, l.login, l, l.session.Prepared())
	}
}

func (l *link) rehearse(chunk []byte) error {
	left, err := l.stage.Request(chunk)
	if left {
		l.replying.Lock()
		defer l.replying.Unlock()
		l.stage = nil
	}
	return err
}

func (l *link) closeStage() {
	l.replying.Lock()
	defer l.replying.Unlock()
	if l.over = true; l.stage != nil {
		l.stage.Close()
	}
}

// ToClient passes on replies. Those from memory crossed no network, so they
// are spared the delay that stands for one.
func (l *link) ToClient(chunk []byte, fromMemory bool) error {
	if fromMemory {
		return l.replySooner(chunk, now(), l.relay.Analysis.Delay())
	}
	return l.reply(chunk, now())
}

// Travel waits for as long as a round trip of the network would take.
func (l *link) Travel() { l.travel() }
