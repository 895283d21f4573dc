package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/distribute"
	"github.com/chokepoint/chokepoint/internal/investigate"
)

// distributeFlags describe the Job, and the timetable of its pods.
type distributeFlags struct {
	job            distribute.Job
	plan           loadFlags
	startAt        string
	startIn, drain time.Duration
}

func newDistribute(env *Env) *cobra.Command {
	var f distributeFlags
	cmd := &cobra.Command{
		Use:   "distribute SCENARIO --workers N --image IMAGE",
		Short: "Print the Kubernetes manifest that runs the load from several pods",
		Long: `distribute prints an Indexed Job, and a ConfigMap with the scenario and its files.
Each pod sends its part of the load and writes its recording to its log, which
report reads. The start time is in the manifest, so apply it at once.

The pods read each ${VARIABLE} of the scenario from a Secret that you make. No
value of one is printed, and a scenario with a credential written out is refused.`,
		Example: `  chokepoint distribute scenario.yaml --workers 4 --image registry.example.com/chokepoint:1.0 | kubectl create -f -
  ` + distribute.Job{Name: "chokepoint", Workers: 4}.Await(time.Minute) + `
  kubectl logs -l job-name=chokepoint --tail=-1 | chokepoint report -`,
		Args: exactlyOne("a scenario file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := f.pack(cmd, env, args[0])
			if err != nil {
				return usage(err)
			}
			if err := distribute.Write(env.Stdout, bundle, f.job); err != nil {
				return err
			}
			f.advise(env, bundle)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.job.Workers, "workers", 0, "pods that share the load")
	flags.StringVar(&f.job.Image, "image", "", "container `image` whose entrypoint is chokepoint")
	flags.StringVar(&f.job.Name, "name", "chokepoint", "`name` of the Job and its ConfigMap")
	flags.StringVarP(&f.job.Namespace, "namespace", "n", "", "their `namespace` (default kubectl's)")
	flags.StringVar(&f.job.Secret, "secret", "", "`name` of the Secret that holds the scenario's variables (default the Job's)")
	flags.StringVar(&f.job.Pod.User, "pod-user", distribute.DefaultPod.User, "the pods' user and group `id`; none lets the cluster choose, as OpenShift must")
	flags.StringVar(&f.job.Pod.CPU, "pod-cpu", distribute.DefaultPod.CPU, "`cores` that each pod requests, like 500m, or none")
	flags.StringVar(&f.job.Pod.Memory, "pod-memory", distribute.DefaultPod.Memory, "`memory` that each pod requests, or none")
	flags.DurationVar(&f.startIn, "start-in", time.Minute, "time for all pods to be running, before the load starts")
	flags.StringVar(&f.startAt, "start-at", "", "start the load at this `time` instead, in RFC 3339 or Unix seconds")
	flags.DurationVar(&f.drain, "drain", 0, drainUsage)
	f.plan.register(cmd)
	flags.Lookup("max-users").Hidden = true // shards do not ramp
	flags.Lookup("duration").Usage = fmt.Sprintf("of each step, after its warm-up (default %v)", investigate.DefaultDuration)
	return cmd
}

// pack completes the Job, and refuses now whatever its pods would refuse later.
func (f *distributeFlags) pack(cmd *cobra.Command, env *Env, path string) (bundle *distribute.Bundle, err error) {
	f.job.Secret = cmp.Or(f.job.Secret, f.job.Name)
	f.job.StartAt = time.Now().Add(f.startIn).Round(time.Second)
	switch given := cmd.Flags().Changed; {
	case f.job.Workers < 1 || f.job.Workers > maxShards:
		err = fmt.Errorf("give --workers, the number of pods, from 1 to %d", maxShards)
	case given("start-at") && given("start-in"):
		err = errors.New("give either --start-at or --start-in")
	case f.startIn <= 0:
		err = fmt.Errorf("--start-in must be above zero, not %v: the pods need time to start", f.startIn)
	case given("start-at"):
		f.job.StartAt, err = parseStart(f.startAt)
	}
	if err := cmp.Or(err, f.job.Check()); err != nil {
		return nil, err
	}
	for _, name := range []string{"users", "rate", "arrivals", "duration", "warmup", "requests", "connections", "sessions", "timeout", "drain"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			f.job.Flags = append(f.job.Flags, "--"+name, strings.Trim(flag.Value.String(), "[]"))
		}
	}
	if bundle, err = distribute.Pack(path, env.LookupEnv); err != nil {
		return nil, err
	}
	sc, shard := bundle.Scenario, investigate.Shard{Count: f.job.Workers, StartAt: f.job.StartAt, Drain: f.drain}
	return bundle, cmp.Or(f.plan.apply(cmd, &sc.Load), shard.Check(sc), sc.Validate())
}

// advise says what the manifest needs that it cannot hold.
func (f *distributeFlags) advise(env *Env, bundle *distribute.Bundle) {
	warnOfData(env, bundle.Scenario)
	kubectl := f.job.Kubectl()
	var keys string
	for _, v := range bundle.Variables {
		if !v.Optional {
			keys += fmt.Sprintf(` --from-literal=%s="$%[1]s"`, v.Name)
		}
	}
	if keys != "" {
		fmt.Fprintf(env.Stderr, "The pods need a Secret:\n  %s create secret generic %s%s\n", kubectl, f.job.Secret, keys)
	}
	if bundle.Scenario.Database == "" {
		fmt.Fprintln(env.Stderr, "The scenario has no `database`, so the pods will only make load.")
	}
	if bundle.Scenario.Taps() != nil {
		fmt.Fprintln(env.Stderr, "The tap listens in the first pod, and sees nothing unless the service connects to it there.")
	}
	fmt.Fprintf(env.Stderr, "The load starts at %s, and all pods must be running by then. To wait for them:\n  %s\n"+
		"Once they have ended:\n  %s logs -l job-name=%s --tail=-1 | chokepoint report -\n",
		f.job.StartAt.UTC().Format(time.RFC3339), f.job.Await(time.Until(f.job.StartAt)), kubectl, f.job.Name)
}
