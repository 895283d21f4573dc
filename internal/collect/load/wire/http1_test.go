package wire

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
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

func TestOnlyARequestsOwnDeadlineEndsIt(t *testing.T) {
	const first = 20 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang" {
			<-r.Context().Done()
		}
		time.Sleep(2 * first)
	}))
	defer server.Close()
	tcp, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn := newHTTP1(tcp, tcp, &patience{})
	defer conn.Close()
	get := func(path string, timeout time.Duration) error {
		now := time.Now()
		return conn.Do(&Request{Message: []byte("GET " + path + " HTTP/1.1\r\nHost: test\r\n\r\n")}, &Response{}, now, now.Add(timeout))
	}
	conn.in.stream.setDeadline(time.Now().Add(first))
	if err := get("/", time.Hour); err != nil {
		t.Errorf("past an earlier request's deadline: %v", err)
	}
	if err := get("/hang", first); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("with a deadline before the last one: %v", err)
	}
}
