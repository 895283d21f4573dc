//go:build unix

package distribute_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// controlPlane is etcd, an API server and the Job controller on loopback. With
// no node, pods are made and admitted, and never run.
type controlPlane struct {
	t               *testing.T
	dir, url, token string
	client          *http.Client
	running         map[string]*proc.Process
}

func startControlPlane(t *testing.T) *controlPlane {
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "etcd"} {
		testtools.Optional(t, program)
	}
	port := func() string {
		n, err := proc.FreePort()
		must(t, err)
		return strconv.Itoa(n)
	}
	apiPort, etcd, peer := port(), "http://127.0.0.1:"+port(), "http://127.0.0.1:"+port()
	c := &controlPlane{t: t, url: "https://127.0.0.1:" + apiPort, token: rand.Text(), running: map[string]*proc.Process{}}
	c.dir = filepath.Dir(folder(t, names{
		"tokens.csv": c.token + ",admin,1,system:masters\n",
		"kubeconfig": fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: %q, certificate-authority: apiserver.crt}}], users: [{name: a, user: {token: %q}}]}`, c.url, c.token),
	}))
	c.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	// The key that it makes for its certificate signs the accounts' tokens too.
	c.start("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=.", "--bind-address=127.0.0.1", "--secure-port="+apiPort,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-account-issuer="+c.url,
		"--service-account-key-file=apiserver.key", "--service-account-signing-key-file=apiserver.key")
	c.await("the API server", func() bool {
		roots := x509.NewCertPool()
		certificate, _ := os.ReadFile(filepath.Join(c.dir, "apiserver.crt")) // until it is there, the request fails
		roots.AppendCertsFromPEM(certificate)
		c.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		status, _ := c.call(http.MethodGet, "/readyz", "")
		return status == http.StatusOK
	})
	c.start("kube-controller-manager", "--kubeconfig=kubeconfig", "--controllers=job,serviceaccount", "--leader-elect=false", "--secure-port=0")
	return c
}

func (c *controlPlane) start(name string, args ...string) {
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	must(c.t, err)
	process, err := proc.Start(proc.Command{Args: append([]string{testtools.Program(c.t, name)}, args...), Dir: c.dir, Stdout: log, Stderr: log})
	must(c.t, err)
	c.running[name] = process
	c.t.Cleanup(func() {
		process.Stop(100 * time.Millisecond)
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("%s said:\n%s", name, text[max(len(text)-1500, 0):])
		}
	})
}

func (c *controlPlane) await(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		for name, process := range c.running {
			select {
			case <-process.Done():
				c.t.Fatalf("%s exited: %v", name, process.Err())
			default:
			}
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *controlPlane) call(method, path, body string) (status int, reply string) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header.Get("Warning") + string(text)
}

// create fails on an unknown field, and on a warning.
func (c *controlPlane) create(path, object string) string {
	c.t.Helper()
	status, reply := c.call(http.MethodPost, path+"?fieldValidation=Strict", object)
	if status != http.StatusCreated || !strings.HasPrefix(reply, "{") {
		c.t.Fatalf("%s: %d %s", path, status, reply)
	}
	return reply
}
