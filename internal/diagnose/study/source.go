package study

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Source is a source of background work in the database.
type Source struct {
	// Name is its application's, or else its role's, or the kind of server process.
	Name   string
	Client record.Client
	// InPool is set when it works on the service's own connections.
	InPool bool
	// Busy is the mean number of backends that it keeps busy at the top level.
	// Parts and Statements split that, and OnCore is the part that shows no wait.
	Busy               float64
	Parts              facts.Tally[string]
	Statements, OnCore facts.Tally[record.StatementID]
}

const parallelWorker = "parallel worker"

// sourceOf names the background that a backend works for, or "" for requests.
func (s *Study) sourceOf(b record.Backend) string {
	client := s.Run.Clients[b.Client]
	switch client.Type {
	case "":
		if s.Ours(b) {
			return ""
		}
	case parallelWorker: // it has its leader's names and, once it has started, its statement
		leads := func(c record.Client) bool { return c.Application == client.Application && c.Role == client.Role }
		if slices.ContainsFunc(s.Clients(), leads) && (b.Statement == 0 || !s.cast.chores[b.Statement] && !s.strangersRun(b.Statement)) {
			return ""
		}
	case "autovacuum worker":
		return "autovacuum"
	default:
		return "" // the server's own writers work for whoever writes
	}
	return cmp.Or(client.Application, client.Role, "?")
}

// runsInParallel reports whether parallel workers were seen to help a level's requests.
func (s *Study) runsInParallel(l *Level) (helped bool) {
	s.eachBackend(l, func(b record.Backend) {
		helped = helped || s.Run.Clients[b.Client].Type == parallelWorker && s.sourceOf(b) == ""
	})
	return helped
}

// strangersRun reports whether a statement ran during the rest step.
func (s *Study) strangersRun(id record.StatementID) bool {
	return s.Rest != nil && slices.ContainsFunc(s.Rest.Samples.List, func(sample facts.Sample) bool {
		return slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return b.Statement == id && facts.Busy(b) })
	})
}

func (s *Study) findSources() {
	each := facts.Ratio(1, float64(len(s.Top.Samples.List)))
	s.eachBackend(s.Top, func(b record.Backend) {
		name := s.sourceOf(b)
		if name == "" || !atWork(b) {
			return
		}
		source := s.Source(name)
		if source == nil {
			source = &Source{
				Name: name, Client: s.Run.Clients[b.Client],
				Parts: facts.Tally[string]{}, Statements: facts.Tally[record.StatementID]{}, OnCore: facts.Tally[record.StatementID]{},
			}
			s.Sources = append(s.Sources, source)
		}
		weight := each * marks.Trace
		if facts.Busy(b) {
			weight = each
			source.Busy += each
			source.Parts[facts.Part(b)] += each
			source.InPool = source.InPool || s.cast.pooled(b)
		}
		if s.isControl(b.Statement) {
			weight *= marks.Trace
		}
		if source.Statements[b.Statement] += weight; facts.Part(b) == result.PartCPU {
			source.OnCore[b.Statement] += weight
		}
	})
	slices.SortStableFunc(s.Sources, func(a, b *Source) int { return cmp.Compare(b.Busy, a.Busy) })
}

// Source returns the background work of a name, or nil.
func (s *Study) Source(name string) *Source {
	if i := slices.IndexFunc(s.Sources, func(source *Source) bool { return source.Name == name }); i >= 0 {
		return s.Sources[i]
	}
	return nil
}

// Notable reports whether a source does enough to be worth naming.
func (s *Study) Notable(source *Source) bool {
	return source.Busy >= marks.AtWork || s.Top.CPU != nil && s.Top.CPU.Background[source.Name] >= marks.AtWork/2
}
