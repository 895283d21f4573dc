//go:build unix

package distribute_test

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/distribute"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// namespace is one test's part of the control plane. It enforces `restricted`.
type namespace struct {
	controlPlane
	name, path string
}

func (c controlPlane) namespace(t *testing.T, name string) *namespace {
	c.t = t
	c.create("/api/v1/namespaces", `
metadata:
  name: `+name+`
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}`)
	n := &namespace{c, name, "/api/v1/namespaces/" + name}
	c.await("the namespace's account", func() bool {
		status, _ := c.call(http.MethodGet, n.path+"/serviceaccounts/default", "")
		return status == http.StatusOK
	})
	return n
}

// submit creates a Job of three pods, and returns its manifest as sent and as stored.
func (n *namespace) submit(flags ...string) (sent, stored string) {
	sent = manifest(n.t, folder(n.t, awkwardFiles), nil, append(flags, "--namespace", n.name)...)
	config, job, _ := strings.Cut(sent, "\n---\n")
	return sent, n.create(n.path+"/configmaps", config+"\n") + "\n---\n" + n.create("/apis/batch/v1/namespaces/"+n.name+"/jobs", job)
}

type pod struct {
	Metadata struct{ Name string }
	Spec     struct{ Containers []container }
}

func (n *namespace) awaitPods(job string) []pod {
	var pods struct{ Items []pod }
	n.await("three pods", func() bool {
		_, reply := n.call(http.MethodGet, n.path+"/pods?labelSelector=job-name%3D"+job, "")
		return yaml.Unmarshal([]byte(reply), &pods) == nil && len(pods.Items) == 3
	})
	return pods.Items
}

// report does a kubelet's work of giving pods a status.
func (n *namespace) report(status string, pods ...pod) {
	for _, p := range pods {
		if code, reply := n.call(http.MethodPatch, n.path+"/pods/"+p.Metadata.Name+"/status", `{"status": `+status+`}`); code != http.StatusOK {
			n.t.Fatalf("%d %s", code, reply)
		}
	}
}

// follow starts the shell command that waits for the Job, and returns a reader
// of what it has printed, and whether it has ended.
func (n *namespace) follow(startIn time.Duration) func() (output string, ended bool) {
	kubectl := testtools.Optional(n.t, "kubectl")
	home := n.t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	must(n.t, err)
	shell, err := proc.Start(proc.Command{
		Shell: distribute.Job{Name: "chokepoint", Namespace: n.name, Workers: 3}.Await(startIn), Stdout: log, Stderr: log,
		Env: []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(n.dir, "kubeconfig"), "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")},
	})
	must(n.t, err)
	n.t.Cleanup(func() {
		shell.Stop(0)
		_ = log.Close()
	})
	return func() (output string, ended bool) {
		select {
		case <-shell.Done():
			ended = true
		default:
		}
		text, _ := os.ReadFile(log.Name())
		return string(text), ended
	}
}

func (n *namespace) awaitEnd(progress func() (string, bool)) (output string) {
	n.await("kubectl to end", func() (ended bool) {
		output, ended = progress()
		return ended
	})
	return output
}

func TestOnARealControlPlane(t *testing.T) {
	t.Parallel()
	c := startControlPlane(t)

	t.Run("the manifest makes restricted pods", func(t *testing.T) {
		n := c.namespace(t, "load")
		sent, stored := n.submit()
		wantFiles, wantPod := unpack(t, sent)
		if files, _ := unpack(t, stored); !reflect.DeepEqual(files, wantFiles) {
			t.Errorf("the server stored %q, not %q", files, wantFiles)
		}
		for _, p := range n.awaitPods("chokepoint") {
			got := p.Spec.Containers[0]
			index := got.Env[len(got.Env)-1]
			if got.Command != nil || !reflect.DeepEqual(got.Args, wantPod.Args) ||
				index.Name != "JOB_COMPLETION_INDEX" || !strings.Contains(index.ValueFrom.Field.Path, "job-completion-index") {
				t.Errorf("a pod's container is %+v", got)
			}
		}
	})

	t.Run("a LimitRange's refusal is shown, and the flags meet it", func(t *testing.T) {
		n := c.namespace(t, "limited")
		n.create(n.path+"/limitranges", `
metadata: {name: small}
spec: {limits: [{type: Container, max: {cpu: 500m, memory: 128Mi}}]}`)
		n.submit("--name=smaller", "--pod-cpu=250m", "--pod-memory=128Mi")
		n.awaitPods("smaller")
		n.submit("--name=unset", "--pod-cpu=none", "--pod-memory=none", "--pod-user=none")
		n.awaitPods("unset")

		n.submit()
		n.await("the refusal", func() bool {
			_, events := n.call(http.MethodGet, n.path+"/events", "")
			return strings.Contains(events, "FailedCreate")
		})
		if output := n.awaitEnd(n.follow(time.Second)); !strings.Contains(output, "cpu limit") {
			t.Errorf("it does not say why there are no pods:\n%s", output)
		}
	})

	for phase, count := range map[string]int{"Succeeded": 3, "Failed": 1} {
		t.Run("the wait ends once the Job has "+phase, func(t *testing.T) {
			n := c.namespace(t, strings.ToLower(phase))
			n.submit()
			pods, progress := n.awaitPods("chokepoint"), n.follow(time.Hour)
			n.report(`{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`, pods...)
			n.await("the pods to be seen running", func() bool {
				output, ended := progress()
				if ended {
					t.Fatalf("it ended before the Job:\n%s", output)
				}
				return strings.Contains(output, "condition met")
			})
			n.report(`{"phase": "`+phase+`", "conditions": null}`, pods[:count]...)
			if output := n.awaitEnd(progress); strings.Count(output, "condition met") != 2 {
				t.Errorf("it printed:\n%s", output)
			}
		})
	}
}
