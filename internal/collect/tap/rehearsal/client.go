package rehearsal

import (
	"hash/maphash"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// The bounds of the names kept for one connection.
const (
	maxStatements = 4096
	maxPortals    = 64
)

// What Describe and Close can be about.
const (
	aStatement = 'S'
	aPortal    = 'P'
)

var (
	unnamed = []byte{0}
	seed    = maphash.MakeSeed()
)

// clientState is what the client believes of the connection.
type clientState struct {
	catalog    catalog
	inherited  func(name []byte) (string, bool)
	statements map[string]*prepared
	portals    map[string]*prepared

	call       *call     // begun, and not yet sent
	unsent     *prepared // the unnamed statement, if the server never got it
	fakePortal bool      // the server never got the unnamed portal
	midFlight  bool      // it has sent an Execute since the last Sync
	answered   bool      // from memory, since the last Sync
	owesTrip   bool      // and by a cheap rehearsal
}

// prepared is a statement as the client sent it.
type prepared struct {
	*statement
	name       string
	literals   uint64 // a hash of its text
	definition []byte // what follows the name in its Parse; kept only if it was in a rehearsal then
}

func (c *clientState) find(name []byte) *prepared {
	p := c.statements[string(name)]
	if p == nil {
		p = &prepared{statement: unknown, name: string(name)}
		if text, known := c.inherited(name); known {
			p.statement = describe(text)
		}
		c.define(p)
	}
	return p
}

func (c *clientState) define(p *prepared) {
	if len(c.statements) >= maxStatements { // what is then unknown is learned again on the next stage
		clear(c.statements)
		c.inherited = func([]byte) (string, bool) { return "", false }
	}
	if c.statements[p.name] = p; p.name == "" {
		c.unsent = nil
	}
}

// restore sends the unnamed statement, if it is p and the server never got it.
func (s *Stage) restore(p *prepared) {
	if s.client.unsent == p && !s.left {
		s.ask(owed{kind: wire.Parse}, unnamed, p.definition)
		if s.catchUp(); !s.server.skipping {
			s.client.unsent = nil
		}
	}
}

// disown keeps an older portal from standing in for one that was answered from memory.
func (s *Stage) disown(portal []byte) {
	if len(portal) == 0 && s.client.fakePortal {
		s.ask(owed{kind: wire.Close}, []byte{aPortal}, unnamed)
	}
}
