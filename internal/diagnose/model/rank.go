package model

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Ranked is a resource with the case against it.
type Ranked struct {
	Resource
	// Queue is its share of the waiting, with what its symptoms pass on.
	Queue float64
	// Symptom is how far another resource explains that it is full.
	Symptom float64
	// Score weighs all that, from 0 to 1.
	Score float64
}

// Rank orders the resources by how surely they are full and by their share of
// the queue. Resources nest: one whose holders wait for something else that is
// full is a symptom, and passes its queue on to that.
func (m *Model) Rank() []Ranked {
	ranked := make([]Ranked, len(m.Resources))
	var gate float64
	for i, r := range m.Resources {
		ranked[i].Resource = r
		if r.Is(Gate) {
			gate = max(gate, r.Sure)
		}
	}
	own := make([]float64, len(ranked))
	for i, r := range ranked {
		for _, place := range r.Claims {
			share := facts.Ratio(m.Queue[place], m.Queue.Sum())
			if place == Door && !r.Is(Gate) {
				share *= 1 - gate
			}
			own[i] += share
		}
	}
	passes := make([][]float64, len(ranked))
	for i := range ranked {
		ranked[i].Symptom, passes[i] = symptom(i, ranked)
	}
	// A queue goes at most from the pool to a pooler, a lock, and from that to the cores.
	const depth = 4
	for range depth {
		for i := range ranked {
			queue := own[i]
			for from := range ranked {
				queue += ranked[from].Queue * ranked[from].Sure * passes[from][i]
			}
			ranked[i].Queue = min(queue, 1)
		}
	}
	score(ranked)
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(b.Score, a.Score) })
	return ranked
}

// symptom says how far others explain that one resource is full, and what part
// of its queue goes to each of them.
func symptom(of int, all []Ranked) (degree float64, passes []float64) {
	r := all[of]
	passes = make([]float64, len(all))
	var owed, surest float64
	for _, place := range facts.Keys(r.Owes) {
		var taken float64
		for i, other := range all {
			if i != of && slices.Contains(other.Claims, place) {
				takes := min(other.Sure/marks.Explains, 1)
				passes[i] += r.Owes[place] * takes
				taken = max(taken, takes)
			}
		}
		if owed += r.Owes[place] * taken; r.Owes[place] >= marks.Minor {
			surest = max(surest, taken)
		}
	}
	degree = min(marks.Symptom.At(owed), surest)
	most := slices.Max(passes)
	for i := range passes {
		passes[i] = degree * facts.Ratio(passes[i], most)
	}
	return degree, passes
}

func score(ranked []Ranked) {
	var seen float64
	for i, r := range ranked {
		ranked[i].Score = r.Sure * (marks.WithoutQueue + (1-marks.WithoutQueue)*r.Queue) * (1 - r.Symptom)
		if r.Is(Gate) && r.Symptom < marks.Half {
			// Full only at a hold that load stretched, for no reason in sight.
			ranked[i].Score *= 1 - marks.Half*marks.Stretched.At(r.Stretch)
		}
		if r.Is(Guard) {
			ranked[i].Score = 1 + r.Sure
		}
		if !r.Is(Hidden) {
			seen = max(seen, min(ranked[i].Score, 1))
		}
	}
	for i, r := range ranked {
		if r.Is(Hidden) {
			ranked[i].Score *= 1 - seen
		}
	}
}

// names reports whether the case against a resource is enough for a verdict.
func (m *Model) names(r Ranked) bool {
	switch m.Short {
	case None:
		return r.Is(Starves) && r.Score >= marks.Named
	case Certain:
		return r.Score >= marks.Named
	}
	return r.Score >= marks.NamedInDoubt
}
