package report

import (
	"io"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The terminal shows only the head of these lists, so that the answer stays on
// the screen. The HTML report and the JSON have the rest.
const (
	textStatements   = 3
	textTransactions = 2
	textAnatomySteps = 15
	textRequests     = 10
)

// Text writes a result for a terminal: the steps, the answer, then its evidence.
func Text(w io.Writer, r *result.Result, t Terminal) error {
	s := &screen{Terminal: t}
	for _, section := range []func(*screen, *result.Result){
		textSteps, textVerdict, textAdvice, textFindings, textLadder, textProof,
		textAnatomy, textStatementList, textGauges, textThresholds, textCoverage,
	} {
		section(s, r)
		s.gap()
	}
	return s.writeTo(w)
}

func textVerdict(s *screen, r *result.Result) {
	summary := view.Summary(r)
	s.paragraph(bold, summary[0])
	for _, line := range summary[1:] {
		s.paragraph(plain, line)
	}
	s.paragraph(yellow, view.Ending(r))
}

func textAdvice(s *screen, r *result.Result) {
	s.block(green, "Would help", func(s *screen) {
		for _, fix := range r.Fixes {
			s.item(plain, fix.Advice)
			s.note(bold, view.Outlook(r, fix))
		}
	})
	s.list(red, "Would not help", commaList(r.WouldNot)...)
	s.list(yellow, "Check first", r.Warnings...)
}

func textFindings(s *screen, r *result.Result) {
	s.list(bold, "Evidence", r.Verdict.Evidence...)
	s.block(bold, "Findings", func(s *screen) {
		for _, f := range r.Findings {
			s.item(plain, view.Join(": ", string(f.Kind), view.Lead(f)))
			if f.Advice != "" {
				s.note(faint, "try: "+f.Advice)
			}
		}
	})
}

func textLadder(s *screen, r *result.Result) {
	s.block(bold, "Ceilings", func(s *screen) { s.table(view.Ladder(r)) })
}

func textProof(s *screen, r *result.Result) {
	if r.Proof == nil {
		return
	}
	s.block(bold, "Proof", func(s *screen) {
		s.paragraph(plain, view.ProofSummary(r.Proof))
		s.table(view.Proof(r))
	})
}

func textAnatomy(s *screen, r *result.Result) {
	if r.Tap == nil {
		return
	}
	s.block(bold, "Anatomy", func(s *screen) {
		s.paragraph(plain, view.TapSummary(r))
		for _, tx := range view.First(r.Tap.Transactions, textTransactions) {
			s.gap()
			s.paragraph(plain, view.TransactionTitle(r, tx)+":")
			s.tableHead(view.Anatomy(tx), textAnatomySteps)
			for _, lock := range tx.Locks {
				s.item(red, view.Held(lock))
			}
		}
	})
}

func textStatementList(s *screen, r *result.Result) {
	s.block(bold, "Per "+view.Work(r), func(s *screen) { s.table(view.Statements(r, textStatements)) })
}

func textGauges(s *screen, r *result.Result) {
	s.block(bold, "Gauges", func(s *screen) { s.table(view.Gauges(r)) })
}

func textThresholds(s *screen, r *result.Result) {
	s.block(bold, "Thresholds", func(s *screen) {
		for _, t := range r.Thresholds {
			st := red
			if t.Passed {
				st = green
			}
			s.item(st, view.Outcome(t)+" "+view.Join(": ", t.Text, t.Detail))
		}
	})
}

func textCoverage(s *screen, r *result.Result) {
	s.list(bold, "Ruled out", commaList(r.RuledOut)...)
	s.list(bold, "Not checked", r.NotChecked...)
	s.list(bold, "Sampling", view.SamplerCost(r))
}

// commaList runs short items together, unless their own punctuation would blur
// where one ends.
func commaList(items []string) []string {
	for _, item := range items {
		if outside, _, _ := strings.Cut(item, "("); strings.ContainsAny(outside, ",:;") || strings.HasSuffix(item, ".") {
			return items
		}
	}
	return []string{strings.Join(items, ", ")}
}

// ExperimentText writes an experiment or a comparison for a terminal.
func ExperimentText(w io.Writer, e *result.Experiment, t Terminal) error {
	s := &screen{Terminal: t}
	s.table(view.Variants(e))
	if view.HasNoise(e) {
		s.paragraph(faint, view.NoiseKey)
	}
	s.gap()
	for i, line := range view.ExperimentSummary(e) {
		switch {
		case i > 0:
			s.paragraph(plain, line)
		case e.Regression:
			s.paragraph(bold+";"+red, line)
		default:
			s.paragraph(bold, line)
		}
	}
	s.gap()
	s.list(red, "Not measured", view.Unmeasured(e)...)
	s.list(yellow, "Check first", e.Warnings...)
	s.list(bold, "Within noise", view.Unsettled(e)...)
	s.list(bold, "Predicted", view.Predictions(e)...)
	s.list(red, "Thresholds", view.FailedThresholds(e)...)
	return s.writeTo(w)
}
