package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
)

const (
	// readBufferBytes is small because every connection has one. It grows for
	// a longer header line, and large bodies go around it.
	readBufferBytes = 4 << 10
	// untilClose is the length of a body that ends with its connection.
	untilClose = math.MaxInt64
)

// reader parses HTTP/1.1 replies from a stream.
type reader struct {
	stream   stream
	buf      []byte
	from, to int // the unread part of buf
	budget   int // header bytes that this reply may still use
}

// framing is what a reply's head says about its body and its connection.
type framing struct {
	length  int64
	chunked bool
	closing bool
}

func newReader(s stream) reader {
	return reader{stream: s, buf: make([]byte, readBufferBytes)}
}

func malformed(what string) error { return fmt.Errorf("%w: %s", ErrProtocol, what) }

// send writes a request and waits for the first bytes of its reply.
func (r *reader) send(req *Request) (sent bool, err error) {
	r.from = 0
	r.to, sent, err = r.stream.exchange(req.Message, req.Rest, r.buf)
	if r.to > 0 {
		return true, nil
	}
	return sent, err
}

// readReply reads one final reply, and says whether another may follow it.
func (r *reader) readReply(req *Request, resp *Response) (reusable bool, err error) {
	const prefix = "HTTP/"
	if first := r.buf[r.from:min(r.to, r.from+len(prefix))]; string(first) != prefix[:len(first)] && first[0] > ' ' {
		return false, malformed("it has no status line")
	}
	r.budget = maxHeadBytes
	var f framing
	for resp.Status < http.StatusOK && resp.Status != http.StatusSwitchingProtocols {
		resp.Reset()
		if f, err = r.readHead(req, resp); err != nil {
			return false, err
		}
	}
	switch {
	case resp.Status == http.StatusSwitchingProtocols:
		return false, nil
	case req.Method == http.MethodHead, resp.Status == http.StatusNoContent, resp.Status == http.StatusNotModified:
	case f.chunked:
		err = r.readChunks(req, resp)
	case f.length == untilClose:
		if err = r.readBody(untilClose, req, resp); errors.Is(err, io.EOF) {
			return false, nil
		}
	default:
		err = r.readBody(f.length, req, resp)
	}
	// Bytes past the end would be taken for the next request's reply.
	return !f.closing && r.from == r.to, err
}

func (r *reader) readHead(req *Request, resp *Response) (framing, error) {
	f := framing{length: untilClose}
	var line []byte
	for len(line) == 0 {
		var err error
		if line, err = r.readLine(); err != nil {
			return f, err
		}
	}
	const codeAt, codeEnd = len("HTTP/1.1 "), len("HTTP/1.1 200")
	if len(line) < codeEnd || string(line[:codeAt-2]) != "HTTP/1." || line[codeAt-1] != ' ' || len(line) > codeEnd && line[codeEnd] != ' ' {
		return f, malformed("it has no status line")
	}
	status, ok := parseNumber(line[codeAt:codeEnd], 10)
	if !ok || status < http.StatusContinue {
		return f, malformed("its status is not a number from 100 to 999")
	}
	resp.Status = int(status)
	f.closing = line[codeAt-2] == '0'
	err := r.readFields(&f, req, resp)
	return f, err
}

// readFields reads headers or trailers, to the empty line.
func (r *reader) readFields(f *framing, req *Request, resp *Response) error {
	for {
		line, err := r.readLine()
		if err != nil || len(line) == 0 {
			return err
		}
		if line[0] == ' ' || line[0] == '\t' {
			continue // an obsolete folded line
		}
		colon := bytes.IndexByte(line, ':')
		if colon <= 0 {
			return malformed("a header has no name")
		}
		name, value := line[:colon], bytes.TrimSpace(line[colon+1:])
		if err := f.note(name, value); err != nil {
			return err
		}
		resp.addField(name, value, req.KeepHeader)
	}
}

func (f *framing) note(name, value []byte) error {
	switch {
	case Named(name, "content-length"):
		length, ok := parseNumber(value, 10)
		if !ok || f.length != untilClose && f.length != length {
			return malformed("its Content-Length is not one number")
		}
		f.length = length
	case Named(name, "transfer-encoding"):
		f.chunked = hasToken(value, "chunked")
	case Named(name, "connection"):
		f.closing = hasToken(value, "close") || f.closing && !hasToken(value, "keep-alive")
	}
	return nil
}

func (r *reader) readChunks(req *Request, resp *Response) error {
	for {
		r.budget = maxHeadBytes
		line, err := r.readLine()
		if err != nil {
			return err
		}
		digits, _, _ := bytes.Cut(line, []byte{';'})
		size, ok := parseNumber(bytes.TrimSpace(digits), 16)
		if !ok {
			return malformed("a chunk has no size")
		}
		if size == 0 {
			return r.readFields(&framing{length: untilClose}, req, resp)
		}
		if err := r.readBody(size, req, resp); err != nil {
			return err
		}
		if line, err = r.readLine(); err != nil {
			return err
		}
		if len(line) > 0 {
			return malformed("a chunk is longer than its size")
		}
	}
}

func (r *reader) readBody(size int64, req *Request, resp *Response) error {
	for size > 0 {
		keep := req.KeepBody && len(resp.Body) < MaxKeptBytes
		if r.from == r.to && !keep && size >= int64(len(r.buf)) {
			n, err := r.stream.discard(size)
			resp.Bytes += int64(n)
			size -= int64(n)
			if n == 0 {
				return err
			}
			continue
		}
		if r.from == r.to {
			if err := r.fill(); err != nil {
				return err
			}
		}
		n := int(min(size, int64(r.to-r.from)))
		resp.addBody(r.buf[r.from:r.from+n], keep)
		r.from += n
		size -= int64(n)
	}
	return nil
}

// readLine returns a line without its end, valid until the next read.
func (r *reader) readLine() ([]byte, error) {
	for searched := 0; ; {
		unread := r.buf[r.from:r.to]
		end := bytes.IndexByte(unread[searched:], '\n')
		if end >= 0 && searched+end < r.budget {
			end += searched
			r.from += end + 1
			r.budget -= end + 1
			if end > 0 && unread[end-1] == '\r' {
				end--
			}
			return unread[:end], nil
		}
		if searched = len(unread); searched >= r.budget {
			return nil, malformed(fmt.Sprintf("its headers pass %d KB", maxHeadBytes>>10))
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// fill reads at least one more byte.
func (r *reader) fill() error {
	r.from, r.to = 0, copy(r.buf, r.buf[r.from:r.to])
	if r.to == len(r.buf) {
		r.buf = append(r.buf, make([]byte, len(r.buf))...)
	}
	n, err := r.stream.read(r.buf[r.to:])
	if r.to += n; n > 0 {
		return nil
	}
	return err
}

func hasToken(list []byte, token string) bool {
	for item := range bytes.SplitSeq(list, []byte{','}) {
		if Named(bytes.TrimSpace(item), token) {
			return true
		}
	}
	return false
}

// parseNumber takes digits alone, where strconv would take a sign too.
func parseNumber(digits []byte, base int64) (n int64, ok bool) {
	for _, c := range digits {
		digit := base
		if '0' <= c && c <= '9' {
			digit = int64(c - '0')
		} else if lower := c | 0x20; 'a' <= lower && lower <= 'f' {
			digit = int64(lower-'a') + 10
		}
		if digit >= base || n > math.MaxInt64>>5 {
			return 0, false
		}
		n = n*base + digit
	}
	return n, len(digits) > 0
}
