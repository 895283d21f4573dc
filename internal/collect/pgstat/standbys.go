package pgstat

import (
	"cmp"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	defaultReceiverName = "walreceiver"
	// streamSkew is how far apart the two ends of a stream may say that it began.
	streamSkew = 2 * time.Second
)

// Peer is another server that the run samples.
type Peer struct {
	Name    string
	Sampler *Sampler
}

// Introduce tells the sampler of the others, so that it can name those that are
// its standbys. Call it before Start.
func (s *Sampler) Introduce(peers []Peer) { s.peers = peers }

// nameStandbys sets Node in those that are peers. Neither end of a stream
// knows the other's process or port, so they are paired by what both do know:
// the name, the slot, the address and the moment at which it began.
func (s *Sampler) nameStandbys(standbys []record.Standby, streams []stream) {
	type pairing struct {
		standby int
		peer    string
		apart   time.Duration
	}
	var pairings []pairing
	for _, peer := range s.peers {
		receiver := peer.Sampler.receiver.Load()
		if receiver == nil || peer.Sampler == s || peer.Sampler.server.Cluster != s.server.Cluster {
			continue
		}
		for i, sender := range streams {
			host := hostOf(standbys[i].Address)
			atItsAddress := !host.IsLoopback() && host == peer.Sampler.identity.own.Addr()
			if !standbys[i].Logical && !standbys[i].Archiver && sender.feeds(*receiver, atItsAddress) {
				pairings = append(pairings, pairing{i, peer.Name, sender.started.Sub(receiver.started).Abs()})
			}
		}
	}
	slices.SortStableFunc(pairings, func(a, b pairing) int { return cmp.Compare(a.apart, b.apart) })
	named := map[string]bool{}
	for _, p := range pairings {
		if standbys[p.standby].Node == "" && !named[p.peer] {
			standbys[p.standby].Node, named[p.peer] = p.peer, true
		}
	}
}

// feeds reports whether the receiver may be the other end of this sender.
func (s stream) feeds(receiver stream, atItsAddress bool) bool {
	switch {
	case receiver.application == "": // all is hidden from the role
		return true
	case receiver.application != s.application || receiver.slot != s.slot:
		return false
	case s.slot != "" || atItsAddress || s.started.IsZero() || receiver.started.IsZero():
		return true
	}
	return s.started.Sub(receiver.started).Abs() < streamSkew
}
