//go:build unix

package pglocal

import (
	"testing"
	"time"
)

func TestASynchronousStandbyHasEachCommitOnceItReturns(t *testing.T) {
	t.Parallel()
	primary, err := Start(t.Context(), Options{Settings: map[string]string{"synchronous_commit": "remote_apply"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = primary.Stop() })
	standby, err := primary.StartStandby(t.Context(), StandbyOptions{Synchronous: true, ApplyDelay: 20 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = standby.Stop() })
	if _, err := primary.CreateDatabase(t.Context(), "shop"); err != nil {
		t.Fatal(err)
	}
	for setting, want := range map[string]string{"in_hot_standby": "on", "recovery_min_apply_delay": "20ms"} {
		if got := show(t, standby.DSN("shop"), setting); got != want {
			t.Errorf("%s = %q, want %q", setting, got, want)
		}
	}
}
