package wire

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"
)

// trickle is a stream that gives out a reply a few bytes at a time.
type trickle struct {
	reply []byte
	step  int
}

func (*trickle) setDeadline(time.Time) {}

func (s *trickle) exchange(_ []byte, _ []string, buf []byte) (int, bool, error) {
	n, err := s.read(buf)
	return n, true, err
}

func (s *trickle) read(buf []byte) (int, error) {
	if len(s.reply) == 0 {
		return 0, io.EOF
	}
	n := copy(buf, s.reply[:min(s.step, len(s.reply))])
	s.reply = s.reply[n:]
	return n, nil
}

func (s *trickle) discard(limit int64) (int, error) {
	return s.read(make([]byte, min(limit, int64(s.step))))
}

func parse(reply []byte, step int, keep bool) (*Response, error) {
	in, req, resp := newReader(&trickle{reply, step}), &Request{KeepHeader: keep, KeepBody: keep}, &Response{}
	_, err := in.send(req)
	if err == nil {
		_, err = in.readReply(req, resp)
	}
	return resp, err
}

// FuzzReply holds that the way a reply is split changes nothing, and that what
// both this parser and net/http accept, they read alike.
func FuzzReply(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 5\r\nA: b\r\n\r\nhello"), uint8(0))
	f.Add([]byte("HTTP/1.1 404\nTransfer-Encoding: chunked\n\nA;x\r\n0123456789\r\n0\r\nT: 1\r\n\r\n"), uint8(2))
	f.Add([]byte("HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end"), uint8(6))
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999\r\n\r\n"), uint8(1))
	f.Fuzz(func(t *testing.T, reply []byte, step uint8) {
		whole, err := parse(reply, len(reply), true)
		split, splitErr := parse(reply, int(step)+1, false)
		if (err == nil) != (splitErr == nil) || err == nil && (whole.Status != split.Status || whole.Bytes != split.Bytes) {
			t.Fatalf("whole: %+v, %v; split: %+v, %v", whole, err, split, splitErr)
		}
		theirs, theirErr := http.ReadResponse(bufio.NewReader(bytes.NewReader(reply)), nil)
		// The two differ on folded lines, and on chunks in HTTP/1.0.
		if err != nil || theirErr != nil || theirs.StatusCode < 200 || theirs.ProtoMinor == 0 ||
			bytes.Contains(reply, []byte("\n ")) || bytes.Contains(reply, []byte("\n\t")) {
			return
		}
		if body, err := io.ReadAll(theirs.Body); err == nil && (theirs.StatusCode != whole.Status || !bytes.Equal(body, whole.Body)) {
			t.Fatalf("got %d %q; net/http got %d %q", whole.Status, whole.Body, theirs.StatusCode, body)
		}
	})
}
