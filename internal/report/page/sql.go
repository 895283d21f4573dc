package page

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	// maxSQLChars is the room for a statement in a chart or a sentence.
	maxSQLChars = 240
	// maxWholeStatements bounds the page's size. The JSON has them all.
	maxWholeStatements = 60
	summaryChars       = 120
)

func shortSQL(sql string) string { return view.ShortSQL(sql, maxSQLChars) }

// pasteable is the text of SQL that is offered as a fix.
func pasteable(sql string) string { return strings.Join(view.SQLLines(sql), "\n") }

type wholeStatement struct{ Summary, Note, Text string }

// WholeStatements has all the text of each statement that the other sections name, to copy.
func WholeStatements(r *result.Result) Section {
	s := Section{ID: "sql", Link: "SQL", Title: "The statements in full"}
	var all []wholeStatement
	add := func(st result.Statement) {
		// One word, such as COMMIT, is nothing to copy.
		if len(all) < maxWholeStatements && strings.Contains(st.Text, " ") &&
			!slices.ContainsFunc(all, func(w wholeStatement) bool { return w.Text == st.Text }) {
			all = append(all, wholeStatement{view.ShortSQL(st.Text, summaryChars), view.Whereabouts(st), st.Text})
		}
	}
	for _, st := range view.First(r.Statements, maxStatements) {
		add(st)
	}
	add(result.Statement{Text: r.Verdict.Statement, Code: r.Verdict.Code})
	for _, f := range r.Findings {
		add(result.Statement{Text: f.Statement, Node: f.Node, Code: f.Code})
	}
	for _, b := range view.First(r.Blocking, maxEdges) {
		add(result.Statement{Text: b.WaitingStatement, Node: b.Node})
		add(result.Statement{Text: b.HolderStatement, Node: b.Node})
	}
	for _, b := range view.First(r.Background, maxBackground) {
		add(result.Statement{Text: b.Statement})
	}
	if r.Tap != nil {
		for _, tx := range view.First(r.Tap.Transactions, maxTransactions) {
			for _, step := range view.First(tx.Steps, maxAnatomySteps) {
				add(result.Statement{Text: step.Text, Node: tx.Node, Code: step.Code})
			}
		}
	}
	if len(all) > 0 {
		s.add(block{"whole", all})
	}
	return s
}
