package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// tapFlags override a scenario's tap.
type tapFlags struct {
	listen, upstream string
	tlsCert, tlsKey  string
	delay            time.Duration
}

func (f *tapFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "tap", "", "see inside transactions through a tap at this `address`, such as :6433")
	flags.StringVar(&f.upstream, "tap-upstream", "", "`address` or DSN to which the tap passes connections, such as a pooler's (default --db)")
	flags.DurationVar(&f.delay, "tap-delay", 0, "latency that the tap adds to each round trip, such as 1ms")
	flags.StringVar(&f.tlsCert, "tap-tls-cert", "", "PEM `file` of a certificate for the taps to show clients (default one that each makes)")
	flags.StringVar(&f.tlsKey, "tap-tls-key", "", "PEM `file` of that certificate's key")
}

func (f *tapFlags) apply(cmd *cobra.Command, sc *scenario.Scenario) (err error) {
	given := cmd.Flags().Changed
	if sc.Tap == nil && (f.listen != "" || sc.Service != nil && (given("tap-delay") || f.upstream != "")) {
		sc.Tap = &scenario.Tap{}
	}
	taps := sc.Taps()
	for _, name := range []string{"tap-delay", "tap-upstream", "tap-tls-cert", "tap-tls-key"} {
		mainOnly := slices.Contains([]string{"tap-delay", "tap-upstream"}, name)
		if given(name) && (taps == nil || mainOnly && sc.Tap == nil) {
			return fmt.Errorf("--%s needs --tap, at the address that the service connects to", name)
		}
	}
	for _, tap := range taps {
		tap.TLSCert, tap.TLSKey = cmp.Or(f.tlsCert, tap.TLSCert), cmp.Or(f.tlsKey, tap.TLSKey)
	}
	if f.delay < 0 {
		return fmt.Errorf("--tap-delay cannot be negative, as %v is", f.delay)
	}
	if given("tap-delay") {
		sc.Tap.Delay = f.delay
	}
	if f.listen != "" {
		if sc.Tap.Listen, err = scenario.ListenAddress(f.listen); err != nil {
			return fmt.Errorf("--tap: %w", err)
		}
	}
	if f.upstream != "" {
		if sc.Tap.Upstream, err = scenario.UpstreamDSN(f.upstream); err != nil {
			return fmt.Errorf("--tap-upstream: %w", err)
		}
	}
	return nil
}
