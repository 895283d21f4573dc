package cli

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/experiment"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const disposableDataUsage = "let the tap act out changes to statements, which can lose writes and give the service wrong rows"

// tryFlags say whether the fixes are tried, and what may be done for that.
type tryFlags struct {
	try, allowChanges, disposableData bool
}

func (f *tryFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.try, "try", false, "measure the best fixes, as far as the next two flags permit")
	cmd.Flags().BoolVar(&f.allowChanges, "allow-changes", false, "let --try build indexes, change settings and restart the service; all is undone")
	cmd.Flags().BoolVar(&f.disposableData, "disposable-data", false, disposableDataUsage)
}

// options returns nil without --try. path is the scenario's file, if it has one.
func (f *tryFlags) options(ctx context.Context, env *Env, sc *scenario.Scenario, path string, yes bool) (*investigate.Try, error) {
	if !f.try {
		if f.allowChanges || f.disposableData {
			return nil, usagef("--allow-changes and --disposable-data say what --try may do; add --try")
		}
		return nil, nil
	}
	try := &investigate.Try{
		AllowChanges: f.allowChanges, DisposableData: f.disposableData, StateDir: experiment.StateDir(env.getenv), ScenarioPath: path,
	}
	if (f.allowChanges || f.disposableData) && !yes {
		if try.Withheld = confirmChanges(ctx, env, sc, f.allowChanges, f.disposableData); try.Withheld != "" {
			fmt.Fprintln(env.Stderr, try.Withheld)
		}
	}
	return try, ctx.Err()
}

// confirmChanges asks before anything is changed on another host. It returns why
// nothing may be, in a sentence, or "".
func confirmChanges(ctx context.Context, env *Env, sc *scenario.Scenario, changed, rehearsed bool) string {
	hosts := strings.Join(otherHosts(ctx, sc), " and ")
	if hosts == "" {
		return ""
	}
	if in, ok := env.Stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) {
		return fmt.Sprintf("Nothing is changed: %s is not this host, and there is no terminal to ask at; give --yes to permit it.", hosts)
	}
	var risks []string
	if changed {
		risks = append(risks, "Indexes and settings will be changed there, and put back.")
	}
	if rehearsed {
		risks = append(risks, "The service's writes may be lost for good.")
	}
	if agreed(ctx, env, hosts+" is not this host. "+strings.Join(risks, " ")) {
		return ""
	}
	return fmt.Sprintf("Nothing is changed: %s is not this host, and that was declined.", hosts)
}

// agreed asks whether to go on. No answer is no.
func agreed(ctx context.Context, env *Env, warning string) bool {
	fmt.Fprint(env.Stderr, warning, " Go on? [y/N] ")
	line, _ := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(env.Stdin).ReadString('\n') })
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// otherHosts lists those of the target and the databases that are not this one.
func otherHosts(ctx context.Context, sc *scenario.Scenario) []string {
	var names, logins []string
	if target, err := url.Parse(sc.Target); err == nil && sc.Service == nil {
		names = append(names, target.Hostname())
	}
	for other := range len(sc.OtherDatabases) + 1 {
		watcher, service := sc.Login(other)
		logins = append(logins, watcher, service)
	}
	for _, tap := range sc.Taps() {
		logins = append(logins, tap.Upstream)
	}
	for _, login := range logins {
		if config, err := dsn.Config(login); login != "" && err == nil {
			names = append(names, config.Host)
			for _, fallback := range config.Fallbacks {
				names = append(names, fallback.Host)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.HasPrefix(name, "/") || host.IsLocal(ctx, name) })
}
