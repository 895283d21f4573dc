// Package s3test gives tests an S3 server on loopback: SeaweedFS, or one inside
// the process where that is not installed. The product never imports it.
package s3test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testtools"
)

// Credentials are the keys that the server accepts.
var Credentials = volume.Credentials{AccessKey: "test-access", SecretKey: "test-secret"}

const startTimeout = 2 * time.Minute

// Bucket starts a server that ends with the test, and returns the URL of a
// bucket in it. Tests that share it should each add a prefix.
func Bucket(t testing.TB) string {
	t.Helper()
	weed, installed := testtools.Find("weed")
	if !installed {
		fmt.Fprintln(os.Stderr, "WARNING: SeaweedFS is not installed, so S3 is tested against an imitation; `make test` installs it")
		server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
		t.Cleanup(server.Close)
		return server.URL + "/cache"
	}

	args := []string{
		weed, "server", "-s3", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
		"-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0", "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	log := &proc.Tail{}
	server, err := proc.Start(proc.Command{
		Args: args, Dir: t.TempDir(), Stdout: log, Stderr: log,
		Env: []string{"AWS_ACCESS_KEY_ID=" + Credentials.AccessKey, "AWS_SECRET_ACCESS_KEY=" + Credentials.SecretKey},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Stop(0)
		if t.Failed() {
			t.Logf("the end of SeaweedFS's log:%s", log)
		}
	})

	address := fmt.Sprintf("http://127.0.0.1:%d/cache", ports[0])
	if err := awaitWritable(t.Context(), address, server); err != nil {
		t.Fatalf("SeaweedFS did not come up: %v", err)
	}
	return address
}

func freePorts(t testing.TB, count int) []int {
	var ports []int
	for taken := map[int]bool{}; len(ports) < count; {
		port, err := proc.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		if !taken[port] {
			taken[port], ports = true, append(ports, port)
		}
	}
	return ports
}

// awaitWritable writes, since the port opens before a volume server has joined.
func awaitWritable(ctx context.Context, address string, server *proc.Process) error {
	bucket, err := volume.OpenBucket(address, Credentials)
	if err != nil {
		return err
	}
	defer bucket.Close()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if err = bucket.Put(ctx, "probe", strings.NewReader("x"), 1); err == nil {
			return nil
		}
		select {
		case <-server.Done():
			return fmt.Errorf("it ended: %w", server.Err())
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
