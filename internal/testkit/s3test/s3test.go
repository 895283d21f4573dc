// Package s3test gives tests an S3 server on loopback: SeaweedFS, or an
// imitation inside the process. The product never imports it.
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
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// Credentials are the keys that the server accepts.
var Credentials = volume.Credentials{AccessKey: "test-access", SecretKey: "test-secret"}

const (
	startTimeout = 2 * time.Minute
	probeTimeout = 2 * time.Second
)

// Imitation starts a server inside the process, which ends with the test, and
// returns the URL of a bucket in it.
func Imitation(t testing.TB) string {
	server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	t.Cleanup(server.Close)
	return server.URL + "/cache"
}

// SeaweedFS does the same with a real server, and skips the test where that is
// not installed. It takes a quarter of a minute, so share it by adding prefixes.
func SeaweedFS(t testing.TB) string {
	t.Helper()
	weed := testtools.Optional(t, "weed")
	args := []string{
		weed, "server", "-s3", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024",
		"-volume.max=8", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0", "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		// SeaweedFS leaves this behind when it is killed.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}
	log := &proc.Tail{}
	server, err := proc.Start(proc.Command{
		Args: args, Dir: t.TempDir(), Stdout: log, Stderr: log,
		Env: []string{
			"AWS_ACCESS_KEY_ID=" + Credentials.AccessKey,
			"AWS_SECRET_ACCESS_KEY=" + Credentials.SecretKey,
			"WEED_MASTER_VOLUME_GROWTH_COPY_1=1", // one volume is enough
		},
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

// awaitWritable writes twice. The port opens before a volume server has joined,
// and after its first write a new master stalls all others until it is 15 s old.
func awaitWritable(ctx context.Context, address string, server *proc.Process) error {
	bucket, err := volume.OpenBucket(address, Credentials)
	if err != nil {
		return err
	}
	defer bucket.Close()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	write := func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		return bucket.Put(ctx, "probe", strings.NewReader("x"), 1)
	}
	for {
		if err = write(); err == nil {
			if err = write(); err == nil {
				return nil
			}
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
