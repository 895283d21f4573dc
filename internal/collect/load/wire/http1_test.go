package wire

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"
)

// resetting is a stream whose server resets the connection on each request.
type resetting struct {
	trickle
	requests int
}

func (s *resetting) exchange([]byte, []string, []byte) (int, bool, error) {
	s.requests++
	return 0, true, syscall.ECONNRESET
}

func TestAResetAfterIdlingIsRetriedOnlyWhenThatIsSafe(t *testing.T) {
	var shared patience
	for _, c := range []struct {
		what, method string
		waited       time.Duration
		want         error
		requests     int
	}{
		{"a GET on a busy connection fails", "GET", 0, syscall.ECONNRESET, 1},
		{"a GET after idling may go again", "GET", time.Second, ErrStale, 1},
		{"a POST may not", "POST", time.Second, syscall.ECONNRESET, 1},
		{"the next that idled as long is not risked", "POST", 990 * time.Millisecond, ErrStale, 0},
		{"one that idled less is", "POST", 100 * time.Millisecond, syscall.ECONNRESET, 1},
	} {
		client, server := net.Pipe()
		now, stream := time.Now(), &resetting{}
		conn := &http1{tcp: client, in: newReader(stream), patience: &shared, replies: 5, lastReply: now.Add(-c.waited)}
		err := conn.Do(&Request{Method: c.method}, &Response{}, now, now.Add(time.Minute))
		if !errors.Is(err, c.want) || stream.requests != c.requests {
			t.Errorf("%s: got %v after %d requests", c.what, err, stream.requests)
		}
		if _, err := server.Read(nil); !errors.Is(err, io.EOF) {
			t.Errorf("%s: the connection is still open", c.what)
		}
	}
}
