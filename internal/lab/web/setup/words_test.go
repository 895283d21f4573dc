package setup

import "testing"

func TestAdviceNamesFieldsAndNoFlag(t *testing.T) {
	for _, test := range []struct {
		experiment *Experiment
		text, want string
	}{
		{Tours, "too few for a p95; give it a longer --duration", "too few for a p95; give it more “Seconds a step”"},
		{Pool, "it drifted; give it a longer --warmup or --duration", "it drifted; give it more “Seconds”"},
		{Pool, "No ceiling.\nTo find the ceiling, raise the load, or leave out --users and --rate to ramp.", "No ceiling.\nTo find the ceiling, raise “Rate, req/s”."},
		{Files, "No ceiling.\nTo find the ceiling, raise the load, or leave out --users and --rate to ramp.", "No ceiling."},
		{Files, "It makes 2.5 round trips; --tap counts them. Batch them.", "It makes 2.5 round trips. Batch them."},
		{Files, "locks behind the first (use --tap)", "locks behind the first"},
		{Files, "once --pooler has shown that no client waits, cut the hold", "cut the hold"},
		{Files, "give its console with --pooler: clients wait there", ""},
		{Tours, "SELECT 1 -- a comment; 1 - -2", "SELECT 1 -- a comment; 1 - -2"},
	} {
		if got := test.experiment.Reword(test.text); got != test.want {
			t.Errorf("%q became %q, want %q", test.text, got, test.want)
		}
	}
}
