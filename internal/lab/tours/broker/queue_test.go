package broker

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func monitoredDepth(t *testing.T, s *Server) int64 {
	t.Helper()
	response, err := http.Get(s.MonitorURL())
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	depth := gjson.GetBytes(body, "messages")
	if !depth.Exists() {
		t.Fatalf("no depth in %s", body)
	}
	return depth.Int()
}

func TestTheDepthCountsWhatIsNotYetHandled(t *testing.T) {
	server, err := Listen(AnyPort, AnyPort)
	check(t, err)
	defer server.Close()
	release := make(chan struct{})
	queue, err := Open(t.Context(), server.URL(), func([]byte) { <-release })
	check(t, err)
	defer queue.Close()

	for range 3 {
		check(t, queue.Publish(t.Context(), []byte("{}")))
	}
	counts, err := queue.Counts(t.Context())
	if depth := monitoredDepth(t, server); err != nil || counts != (Counts{Depth: 3, Published: 3}) || depth != 3 {
		t.Errorf("got %+v, %v and a monitored depth of %d, want 3 of each", counts, err, depth)
	}
	close(release)
	for deadline := time.Now().Add(time.Minute); monitoredDepth(t, server) != 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the queue never drained")
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	_, err = Listen(taken.Addr().(*net.TCPAddr).Port, AnyPort)
	if err == nil || !strings.Contains(err.Error(), taken.Addr().String()) {
		t.Errorf("got %v, want an error that names %s", err, taken.Addr())
	}
}

func TestAMalformedAddressKeepsItsPassword(t *testing.T) {
	_, err := Open(t.Context(), "nats://user:hunter2@127.0.0.1:port", nil)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error without the password", err)
	}
}
