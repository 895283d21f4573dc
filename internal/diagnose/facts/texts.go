package facts

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// maxOrigins bounds the places in the code that are kept of one statement.
const maxOrigins = 8

// Texts are the statements of a run, which mean the same on every server.
type Texts struct {
	Statements map[record.StatementID]Statement
	origins    map[record.StatementID][]record.Origin
}

// Statement is a statement's text and what that text says it does.
type Statement struct {
	Text string
	sqltext.Shape
	// Partial is set when only the start of the text is known, so that Shape may lack its end.
	Partial bool
}

func (t *Texts) addStatement(s *record.Statement) {
	if was, known := t.Statements[s.ID]; !known || was.Partial && !s.Cut {
		keep(&t.Statements, s.ID, Statement{s.Text, sqltext.Describe(s.Text), s.Cut})
	}
}

func (t *Texts) addOrigin(o record.Origin) {
	all := t.origins[o.Statement]
	if i := slices.IndexFunc(all, func(have record.Origin) bool { return have.Code == o.Code }); i >= 0 {
		all[i].Count += o.Count
	} else if len(all) < maxOrigins {
		keep(&t.origins, o.Statement, append(all, o))
	}
}

// Origin returns the place in the code from which a statement came most; zero if it has no tags.
func (t *Texts) Origin(id record.StatementID) record.Code {
	var most record.Origin
	for _, o := range t.origins[id] {
		if o.Count > most.Count {
			most = o
		}
	}
	return most.Code
}

// complete makes a cut statement the whole one, in the samples so far and in those to come.
func (r *Run) complete(c record.Completion) {
	if _, known := r.Statements[c.Whole]; !known || c.Cut == c.Whole || r.wholes[c.Cut] != 0 {
		return
	}
	keep(&r.wholes, c.Cut, c.Whole)
	for _, o := range r.origins[c.Cut] {
		o.Statement = c.Whole
		r.addOrigin(o)
	}
	for _, step := range r.Steps {
		for i := range step.Samples.List {
			r.completeSample(&step.Samples.List[i].Activity)
		}
	}
}

// completeSample leaves the record as it was, since others may still read it.
func (r *Run) completeSample(a *record.Activity) {
	if !slices.ContainsFunc(a.Backends, func(b record.Backend) bool { return r.wholes[b.Statement] != 0 }) {
		return
	}
	a.Backends = slices.Clone(a.Backends)
	for i, b := range a.Backends {
		a.Backends[i].Statement = r.whole(b.Statement)
	}
}

func (r *Run) whole(id record.StatementID) record.StatementID {
	if whole := r.wholes[id]; whole != 0 {
		return whole
	}
	return id
}
