package investigate

import (
	"cmp"
	"maps"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// maxLoginCounts bounds what logins keeps.
const maxLoginCounts = 50_000

// logins finds the role and the database of a service whose DSN is not known:
// those that the load made busier than they are at rest.
type logins struct {
	clients map[nodeClient]record.Client
	watched map[string]string // each node's database
	// loaded and resting count the samples in which a client had a statement.
	loaded, resting tallyOfSamples
	current         *tallyOfSamples
}

type nodeClient struct {
	node   string
	client int
}

type clientStatement struct {
	nodeClient
	statement record.StatementID
}

type tallyOfSamples struct {
	samples map[string]float64 // by node
	busy    map[clientStatement]float64
}

func newLogins() *logins {
	tally := func() tallyOfSamples { return tallyOfSamples{map[string]float64{}, map[clientStatement]float64{}} }
	return &logins{clients: map[nodeClient]record.Client{}, watched: map[string]string{}, loaded: tally(), resting: tally()}
}

func (l *logins) add(r record.Record) {
	node := record.NodeDatabase
	if r.On != nil {
		node, r = r.On.Node, r.On.Record
	}
	switch {
	case r.Server != nil:
		l.watched[node] = r.Server.Database
	case r.Step != nil:
		l.current = map[record.Purpose]*tallyOfSamples{record.PurposeLoad: &l.loaded, record.PurposeRest: &l.resting}[r.Step.Purpose]
	case r.Client != nil && r.Client.Type == "" && len(l.clients) < maxLoginCounts:
		l.clients[nodeClient{node, r.Client.ID}] = *r.Client
	case r.Activity != nil && l.current != nil:
		l.current.samples[node]++
		for _, b := range r.Activity.Backends {
			key := clientStatement{nodeClient{node, b.Client}, b.Statement}
			if _, known := l.current.busy[key]; b.State != record.StateIdle && (known || len(l.current.busy) < maxLoginCounts) {
				l.current.busy[key]++
			}
		}
	}
}

// of returns the login that the load made run a statement or, if that was never
// sampled whole, any. The watched database comes first: another copy of the service
// may run the same statements in another. Both are empty if there is none.
func (l *logins) of(node, statement string) (role, database string) {
	id := record.StatementID(sqltext.ID(statement))
	own, all := map[[2]string]float64{}, map[[2]string]float64{}
	for key, count := range l.loaded.busy {
		if client, known := l.clients[key.nodeClient]; known && key.node == node {
			login := [2]string{client.Role, client.Database}
			more := count/l.loaded.samples[node] - l.resting.busy[key]/max(l.resting.samples[node], 1)
			if all[login] += more; key.statement == id {
				own[login] += more
			}
		}
	}
	inWatched := func(counts map[[2]string]float64) map[[2]string]float64 {
		counts = maps.Clone(counts)
		maps.DeleteFunc(counts, func(login [2]string, _ float64) bool { return login[1] != l.watched[node] })
		return counts
	}
	login := cmp.Or(busiest(inWatched(own)), busiest(inWatched(all)), busiest(own), busiest(all))
	return login[0], login[1]
}

func busiest(counts map[[2]string]float64) (login [2]string) {
	var most float64
	for candidate, count := range counts {
		if count > most {
			login, most = candidate, count
		}
	}
	return login
}
