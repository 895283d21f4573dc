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
	textBackground   = 3
	textSharedRungs  = 4
)

// Text writes a result for a terminal: the steps, the answer, then its evidence.
func Text(w io.Writer, r *result.Result, t Terminal) error {
	s := &screen{Terminal: t}
	for _, section := range []func(*screen, *result.Result){
		textCapacity, textAlerts, textSteps, textVerdict, textAdvice, textFindings, textSystem, textLadder, textProof,
		textUses, textRequestSteps, textAnatomy, textStatementList, textGauges, textCourse, textThresholds, textCoverage,
	} {
		section(s, r)
		s.gap()
	}
	return s.writeTo(w)
}

func textAlerts(s *screen, r *result.Result) { s.alerts(view.Alerts(r)) }

func (s *screen) alerts(alerts []view.Alert) {
	for _, a := range alerts {
		s.block(bold+";"+red, strings.ToUpper(a.Tag), func(s *screen) { s.item(plain, a.Text) })
	}
}

func textVerdict(s *screen, r *result.Result) {
	summary := view.Summary(r)
	s.paragraph(bold, summary[0])
	if r.Verdict.Confidence == result.High {
		s.aside(faint, view.Confidence(r))
	} else {
		s.aside(yellow, view.Confidence(r))
	}
	for _, line := range summary[1:] {
		s.paragraph(plain, line)
	}
	if r.Capacity == nil {
		s.paragraph(yellow, view.Ending(r))
	}
}

func textAdvice(s *screen, r *result.Result) {
	if culprit := view.Culprit(r); culprit != "" {
		s.block(bold, "Used up by", func(s *screen) {
			s.item(plain, culprit)
			s.code(r.Verdict.Statement)
		})
	}
	s.list(yellow, "Could also be", view.Alternatives(r)...)
	s.block(green, "Would help", func(s *screen) {
		for _, fix := range r.Fixes {
			s.item(plain, fix.Advice)
			s.pasteable(fix.SQL)
			s.note(bold, view.Outlook(r, fix))
			s.tried(r, fix)
			s.note(faint, view.TrialNote(r, fix))
		}
	})
	textTriedSteps(s, r)
	s.list(red, "Would not help", commaList(r.WouldNot)...)
	s.block(bold, "Background", func(s *screen) {
		for _, b := range view.First(r.Background, textBackground) {
			s.item(plain, view.BackgroundLine(r, b))
			s.code(b.Statement)
		}
		s.more(len(r.Background) - textBackground)
	})
	s.list(yellow, "Check first", r.Warnings...)
}

func textFindings(s *screen, r *result.Result) {
	s.list(bold, "Evidence", r.Verdict.Evidence...)
	s.block(bold, "Findings", func(s *screen) {
		for _, g := range view.FindingGroups(r) {
			s.under(g.Request, func(s *screen) {
				for _, f := range g.Items {
					s.item(plain, view.Finding(f.Finding))
					for _, again := range f.Again {
						s.note(plain, view.Again(again))
					}
					s.code(view.Unquoted(f.Statement, view.Lead(f.Finding)))
					if f.Advice != "" {
						s.note(faint, "try: "+view.Try(f.Finding))
					}
					s.pasteable(f.SQL)
				}
			})
		}
		s.paragraph(faint, view.FindingsSource(r))
	})
}

func textSystem(s *screen, r *result.Result) {
	s.block(bold, "System", func(s *screen) {
		for _, line := range view.System(r) {
			if line.Limit {
				s.item(red, line.Text)
			} else {
				s.item(plain, line.Text)
			}
			s.note(yellow, line.Detail)
		}
	})
}

func textLadder(s *screen, r *result.Result) {
	s.block(bold, "Ceilings", func(s *screen) { s.table(view.Ladder(r)) })
	s.list(bold, "Who uses them", view.First(view.RungUsers(r), textSharedRungs)...)
	s.list(bold, "Host CPU", view.StrayCPU(r))
}

func textUses(s *screen, r *result.Result) {
	s.block(bold, "One request", func(s *screen) {
		s.tableHead(view.Uses(r), textRequests)
		s.paragraph(faint, view.UsesKey(r))
	})
}

func textRequestSteps(s *screen, r *result.Result) {
	s.block(bold, "Under load", func(s *screen) {
		table, more := view.Requests(r, textRequests)
		s.table(table)
		s.more(more)
	})
}

// headLength doubles the head of a list for a mix, whose requests share it.
func headLength(r *result.Result, n int) int {
	if view.IsMix(r) {
		return 2 * n
	}
	return n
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
		s.paragraph(faint, view.AnatomySource(r))
		for _, g := range view.TransactionGroups(r, headLength(r, textTransactions)) {
			s.gap()
			s.under(g.Request, func(s *screen) {
				for _, tx := range g.Items {
					s.gap()
					s.paragraph(plain, view.TransactionTitle(r, tx)+":")
					s.tableHead(view.Anatomy(tx), textAnatomySteps)
					for _, lock := range tx.Locks {
						s.item(red, view.Held(lock))
					}
				}
			})
		}
	})
}

func textStatementList(s *screen, r *result.Result) {
	s.block(bold, "Per "+view.Work(r), func(s *screen) {
		if len(r.Statements) > 0 {
			s.paragraph(faint, view.StatementsSource(r))
		}
		for _, g := range view.StatementGroups(r, headLength(r, textStatements)) {
			s.under(g.Request, func(s *screen) { s.table(view.Statements(g.Items)) })
		}
	})
}

func textGauges(s *screen, r *result.Result) {
	s.block(bold, "Gauges", func(s *screen) { s.table(view.Gauges(r)) })
}

func textCourse(s *screen, r *result.Result) {
	s.list(yellow, "Drift", view.Drift(r)...)
	s.list(bold, "Worst moments", view.WorstMoments(r)...)
}

func textThresholds(s *screen, r *result.Result) {
	if r.Capacity == nil {
		s.thresholds(r.Thresholds)
	}
}

func (s *screen) thresholds(thresholds []result.Threshold) {
	s.block(bold, "Thresholds", func(s *screen) {
		for _, t := range thresholds {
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

// maxChangedRequests is how many requests of a comparison a terminal shows.
const maxChangedRequests = 15

// ExperimentText writes an experiment or a comparison for a terminal.
func ExperimentText(w io.Writer, e *result.Experiment, t Terminal) error {
	s := &screen{Terminal: t}
	alerts := view.ExperimentAlerts(e)
	s.alerts(alerts)
	s.gap()
	s.table(view.Variants(e))
	s.paragraph(faint, view.ExperimentSource(e))
	if view.HasNoise(e) {
		s.paragraph(faint, view.NoiseKey)
	}
	s.gap()
	if requests := view.RequestChanges(e); len(requests.Rows) > 0 {
		s.tableHead(requests, maxChangedRequests)
		s.paragraph(faint, view.RequestChangesKey)
		s.gap()
	}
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
	s.list(red, "Not measured", view.Untold(view.Unmeasured(e), alerts)...)
	s.list(yellow, "Check first", e.Warnings...)
	s.list(bold, "Not compared", e.NotCompared...)
	s.list(bold, "Within noise", view.Unsettled(e)...)
	s.list(bold, "Predicted", view.Predictions(e)...)
	s.list(red, "Thresholds fail", view.Untold(view.FailedThresholds(e), alerts)...)
	return s.writeTo(w)
}
