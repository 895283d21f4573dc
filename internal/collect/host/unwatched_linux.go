package host

import (
	"maps"
	"slices"
)

// findUnwatched marks the PostgreSQL servers that the run does not watch, and
// those of them and of the poolers to which the service connects. list returns
// the machine's sockets, with the given ones if they can be seen.
func (l *lookout) findUnwatched(c *census, service []int, list func([]uint32) map[uint32]socket) {
	maps.DeleteFunc(l.listening, func(p *program, _ []socket) bool { return len(p.members) == 0 })
	var uncalled []*program
	for _, p := range c.programs {
		isServer := isPostgres(process{name: p.name})
		if p.called || len(p.members) == 0 || !isServer && !hasPrefixAmong(p.name, poolers) {
			continue
		}
		if held := l.newSocketsOfRoot(p); len(held) > 0 {
			sockets := list(held)
			for _, inode := range held {
				if sockets[inode].listens {
					l.listening[p] = append(l.listening[p], sockets[inode])
				}
			}
		}
		// A watched server is a program here only if its backend could not be told.
		p.server = isServer && !slices.Contains(c.maybeWatched, p.pid) && !slices.ContainsFunc(l.listening[p], l.leadsIn)
		if len(l.listening[p]) > 0 && (p.server || !isServer) {
			uncalled = append(uncalled, p)
		}
	}
	if len(uncalled) == 0 {
		return
	}
	held := l.newSockets(c, service)
	sockets := list(held)
	for _, inode := range held {
		if s := sockets[inode]; !s.listens {
			l.noteCall(s)
		}
	}
	for _, p := range uncalled {
		if p.called = slices.ContainsFunc(l.listening[p], l.calls.leadsIn); p.called && !p.server {
			p.relay = true // also when what it relays to is not watched
		}
	}
}

// countCalls counts the connections that the service has now to each pooler that it calls.
func (l *lookout) countCalls(service []int, list func([]uint32) map[uint32]socket) {
	for p, listeners := range l.listening {
		if !p.called || p.server {
			continue
		}
		in := waysTo()
		for _, s := range listeners {
			in.add(s)
		}
		held := socketsOfAll(service)
		sockets := list(held)
		p.calls = len(slices.DeleteFunc(held, func(inode uint32) bool { return sockets[inode].listens || !in.leadsIn(sockets[inode]) }))
	}
}

// newSocketsOfRoot returns the sockets of a program that is not yet known to
// listen. It gives up on one whose listeners are in another network namespace.
func (l *lookout) newSocketsOfRoot(p *program) []uint32 {
	if len(l.listening[p]) > 0 || p.searches == maxSearches {
		return nil
	}
	p.searches++
	return socketsOf(p.pid)
}

// maxSearches allows for a program that was found as it started.
const maxSearches = 10

func (l *lookout) noteCall(s socket) {
	l.calls.add(s)
	if s.local {
		maps.Copy(l.calls.ports, l.taps[s.address.Port()].ports)
	}
}
