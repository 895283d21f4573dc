package view

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// BackgroundFinding returns the finding that says more of a source of background work.
func BackgroundFinding(r *result.Result, b result.Background) (result.Finding, bool) {
	if i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return isAbout(f, b) }); i >= 0 {
		return r.Findings[i], true
	}
	return result.Finding{}, false
}

func isAbout(f result.Finding, b result.Background) bool {
	return f.Kind == result.BackgroundWork && f.Object == b.Name && f.Node == b.Node
}

// BackgroundLine is Background, or its finding's fuller sentence.
func BackgroundLine(r *result.Result, b result.Background) string {
	if f, found := BackgroundFinding(r, b); found {
		return Lead(f) + inBrackets(On(f.Node))
	}
	return Background(b)
}

// distinctFindings leaves out those that the list of background work gives.
func distinctFindings(r *result.Result) []result.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f result.Finding) bool {
		return slices.ContainsFunc(r.Background, func(b result.Background) bool { return isAbout(f, b) })
	})
}

// Series is findings that differ only in their figures, such as a run's stalls.
type Series struct {
	result.Finding
	// Again has the later ones.
	Again []result.Finding
}

// InSeries merges the findings of one kind, request, statement and advice.
func InSeries(findings []result.Finding) (all []Series) {
	for _, f := range findings {
		i := slices.IndexFunc(all, func(s Series) bool {
			return s.Kind == f.Kind && s.Suspected == f.Suspected && s.Request == f.Request && s.Node == f.Node &&
				s.Statement == f.Statement && s.Advice == f.Advice && s.SQL == f.SQL
		})
		if i < 0 {
			all = append(all, Series{Finding: f})
		} else {
			all[i].Again = append(all[i].Again, f)
		}
	}
	return all
}

// Again is a later finding of a series, in one line.
func Again(f result.Finding) string { return Join(": ", Join(" ", "also", When(f)), Lead(f)) }

// Unquoted is a statement, unless one of the sentences beside it quotes it whole.
func Unquoted(statement string, sentences ...string) string {
	return when(!strings.Contains(strings.Join(sentences, "\n"), "`"+statement+"`"), statement)
}

// Queues is the edges that read the same, with the waiters of each.
type Queues struct {
	result.Blocking
	Each []float64
}

// MergedBlocking sums the edges that differ only in their waiters.
func MergedBlocking(r *result.Result) (all []Queues) {
	for _, edge := range r.Blocking {
		i := slices.IndexFunc(all, func(q Queues) bool {
			q.Waiters = edge.Waiters
			return q.Blocking == edge
		})
		if i < 0 {
			all = append(all, Queues{edge, []float64{edge.Waiters}})
		} else {
			all[i].Waiters, all[i].Each = all[i].Waiters+edge.Waiters, append(all[i].Each, edge.Waiters)
		}
	}
	return all
}

// distinctStatements sums those that differ only in the case of their letters, as drivers' COMMITs do.
func distinctStatements(statements []result.Statement) (all []result.Statement) {
	for _, st := range statements {
		i := slices.IndexFunc(all, func(have result.Statement) bool {
			same := have.Text == st.Text || !strings.Contains(st.Text, `"`) && strings.EqualFold(have.Text, st.Text)
			return same && have.Node == st.Node && have.Code == st.Code && have.Request == st.Request && have.Source == st.Source
		})
		if i < 0 {
			all = append(all, st)
			continue
		}
		all[i].MSPerRequest += st.MSPerRequest
		all[i].LockMSPerRequest += st.LockMSPerRequest
		all[i].CallsPerRequest += st.CallsPerRequest
	}
	return all
}
